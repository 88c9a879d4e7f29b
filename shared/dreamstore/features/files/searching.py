"""SearchItems. Stored files are in the index themselves, and a view is found through the memories that it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from dreamstore.core import bm25
from dreamstore.core.deadline import Deadline
from dreamstore.core.scope import Confinement
from dreamstore.core.wire_scope import ScopeView
from dreamstore.core.words import query_terms, terms
from dreamstore.features.files import wire
from dreamstore.features.files.digests import summary
from dreamstore.features.files.markdown import INDEX, spoken
from dreamstore.features.files.reach import check_readable, range_of
from dreamstore.features.files.rows import Digest, version_id
from dreamstore.features.files.views import MAX_MEMORIES, Views
from dreamstore.features.indexing.finder import BEHIND_WARNING, Finder, Proposal, selected
from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.selecting import condition_of
from dreamstore.features.search.wire import Thresholds
from dreamstore.features.stores.rows import Store
from dreamstore.ports.models import Embedder, EmbeddingSpace
from dreamstore.ports.search_index import Query, Selection, TermStatistics
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

R = TypeVar("R", Digest, Memory)

_PER_ARM = 50
_MAX_VIEW_ROWS = 3 * MAX_MEMORIES


@dataclass(frozen=True, slots=True)
class _Match(Generic[R]):
    record: R
    similarity: float
    score: float


def search_items(
    request: wire.SearchItemsRequest,
    *,
    store: Store,
    confinement: Confinement,
    deadline: Deadline,
    db: Database,
    finder: Finder,
    embedder: Embedder,
) -> wire.SearchItemsReply:
    """Find one tenant's files by meaning and by keyword, best first."""
    check_readable(store)
    pattern = range_of(request, store, confinement)
    view = db.view_of(Tenant.of(store.id, pattern))
    kind = Memory.kind if store.holds_memories else Digest.kind
    scopes = condition_of(request.filter, view.tenant) if request.filter else None
    selection = Selection(view.tenant.partition, kind, pattern.agent, pattern.run, scopes=scopes)
    query = Query(selection, embedder.embed_query(request.query, deadline), query_terms(request.query), _PER_ARM)
    [proposal] = finder.propose(view.tenant, [query], deadline)
    warnings = []
    if proposal.behind:
        warnings.append(BEHIND_WARNING)

    if store.holds_memories:
        hits = _view_hits(
            Views(view), _ranked(view, Memory, request.thresholds, query, proposal, embedder.space), warnings
        )
    else:
        hits = map(_file_hit, _ranked(view, Digest, request.thresholds, query, proposal, embedder.space))
    items = list(islice(hits, request.top_k))
    return wire.SearchItemsReply(
        memory_store_name=store.name, scope=ScopeView.of(pattern), items=items, warnings=warnings or None
    )


def _ranked(
    view: TenantTransaction,
    kind: type[R],
    least: Thresholds,
    query: Query,
    proposal: Proposal,
    space: EmbeddingSpace,
) -> list[_Match[R]]:
    """Keywords close a part of the gap between the similarity and 1."""
    refs = [*proposal.matches.by_vector, *proposal.matches.by_terms, *proposal.pending]
    view.load(Key(view.tenant.partition, ref) for ref in refs)
    matches = []
    for record in selected(view, kind, query.selection, refs):
        similarity = min(max(float(record.vector.values(space) @ query.vector), 0.0), 1.0)
        if similarity >= least.min_similarity:
            share = _keyword_share(query.terms, record.search_text, proposal.matches.statistics)
            matches.append(_Match(record, similarity, similarity + (1 - similarity) * share))
    return sorted((match for match in matches if match.score >= least.min_score), key=lambda m: -m.score)


def _keyword_share(wanted: Sequence[str], text: str, counts: TermStatistics) -> float:
    """BM25 as a fraction of the most that the query could score."""
    most = sum(bm25.idf(counts.documents, counts.documents_with.get(term) or 1) for term in wanted)
    score = bm25.score(wanted, terms(text), counts.documents, counts.total_terms, counts.documents_with)
    return score / most if most else 0.0


def _file_hit(match: _Match[Digest]) -> wire.ItemHit:
    digest = match.record
    return wire.ItemHit(
        item_id=digest.id,
        scope=ScopeView.of(digest.scope),
        path=digest.path,
        summary=summary(digest.text),
        latest_version_id=version_id(digest.scope, digest.seq),
        latest_seq=digest.seq,
        score=match.score,
        similarity=match.similarity,
    )


def _view_hits(views: Views, matches: Sequence[_Match[Memory]], warnings: list[str]) -> Iterator[wire.ItemHit]:
    """A file scores as its best memory does, and that memory is its summary."""
    seen = set()
    for match in matches:
        memory = match.record
        if views.rows_read >= _MAX_VIEW_ROWS:
            warnings.append("The matches lie in too many large scopes, so only the best files are listed.")
            return
        topics = (sheet for sheet in views.sheets(memory.scope) if sheet.path != INDEX)
        sheet = next((sheet for sheet in topics if any(m.id == memory.id for m in sheet.memories)), None)
        if sheet and (memory.scope, sheet.path) not in seen:
            seen.add((memory.scope, sheet.path))
            file = views.file(memory.scope, sheet)
            yield wire.ItemHit(
                item_id=file.id,
                scope=ScopeView.of(file.scope),
                path=file.path,
                summary=summary(spoken(memory.fact)),
                latest_version_id=file.version_id,
                latest_seq=file.seq,
                score=match.score,
                similarity=match.similarity,
            )
