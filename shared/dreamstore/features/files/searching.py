"""SearchItems. Stored files are in the index themselves, and a view is found through the memories that it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, TypeVar

from dreamstore.core import bm25
from dreamstore.core.deadline import Deadline
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.core.scope_filter import ScopeFilter, admitted
from dreamstore.core.wire_scope import ScopeView
from dreamstore.core.words import query_terms, terms
from dreamstore.features.files import wire
from dreamstore.features.files.digests import summary
from dreamstore.features.files.markdown import INDEX
from dreamstore.features.files.reach import check_readable, range_of
from dreamstore.features.files.rows import Digest, version_id
from dreamstore.features.files.views import MAX_MEMORIES, Views
from dreamstore.features.indexing.finder import MAX_PENDING, Finder, Proposal, selected
from dreamstore.features.memories.rows import Memory
from dreamstore.features.stores.rows import ScopeRecord, Store
from dreamstore.ports.models import Embedder, EmbeddingSpace
from dreamstore.ports.search_index import Query, Selection, TermStatistics
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

R = TypeVar("R", Digest, Memory)

_PER_ARM = 50
_MAX_QUERIES = 8
_MAX_SCOPES_READ = 2000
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
    warnings: list[str] = []
    kind = Memory.kind if store.holds_memories else Digest.kind
    everything = Selection(view.tenant.partition, kind, pattern.agent, pattern.run)
    query = Query(everything, embedder.embed_query(request.query, deadline), query_terms(request.query), _PER_ARM)
    queries = [replace(query, selection=part) for part in _parts(view, everything, pattern, request.filter, warnings)]
    proposals = finder.propose(view.tenant, queries, deadline) if queries else []
    if any(proposal.behind for proposal in proposals):
        warnings.append(f"The index is behind: only the newest {MAX_PENDING} changes are sure to have been searched.")

    if store.holds_memories:
        hits = _view_hits(Views(view), _ranked(view, Memory, request, query, proposals, embedder.space), warnings)
    else:
        hits = map(_file_hit, _ranked(view, Digest, request, query, proposals, embedder.space))
    items = list(islice(hits, request.top_k))
    return wire.SearchItemsReply(
        memory_store_name=store.name, scope=ScopeView.of(pattern), items=items, warnings=warnings or None
    )


def _parts(
    view: TenantTransaction, whole: Selection, pattern: ScopePattern, wanted: ScopeFilter | None, warnings: list[str]
) -> list[Selection]:
    """The scopes that a filter admits get a query each, so that those it rejects cannot crowd them out."""
    if wanted is None:
        return [whole]
    rows = view.tenant.rows(ScopeRecord.kind, pattern.agent, pattern.run)
    scopes = [record.scope for record in islice(view.each(ScopeRecord, rows, batch=500), _MAX_SCOPES_READ)]
    kept = [scope for scope in scopes if wanted.admits(scope)]
    mixed = {scope.agent for scope in set(scopes).difference(kept)}
    parts = dict.fromkeys((scope.agent, scope.run if scope.agent in mixed else pattern.run) for scope in kept)
    if len(scopes) < _MAX_SCOPES_READ:
        if len(kept) == len(scopes):
            return [whole]
        if len(parts) <= _MAX_QUERIES:
            return [replace(whole, agent=agent, run=run) for agent, run in parts]
    warnings.append("The filter spans many scopes, so it was applied to the best matches only: narrow the scope.")
    return [whole]


def _ranked(
    view: TenantTransaction,
    kind: type[R],
    request: wire.SearchItemsRequest,
    query: Query,
    proposals: Sequence[Proposal],
    space: EmbeddingSpace,
) -> list[_Match[R]]:
    """Keywords close a part of the gap between the similarity and 1."""
    refs = [ref for proposal in proposals for ref in _refs(proposal)]
    view.load(Key(view.tenant.partition, ref) for ref in refs)
    matches = []
    for record in selected(view, kind, query.selection, refs):
        similarity = min(max(float(record.vector.values(space) @ query.vector), 0.0), 1.0)
        if admitted(request.filter, record.scope) and similarity >= request.thresholds.min_similarity:
            share = _keyword_share(query.terms, record.search_text, proposals[0].matches.statistics)
            matches.append(_Match(record, similarity, similarity + (1 - similarity) * share))
    return sorted((match for match in matches if match.score >= request.thresholds.min_score), key=lambda m: -m.score)


def _refs(proposal: Proposal) -> list[str]:
    return [*proposal.matches.by_vector, *proposal.matches.by_terms, *proposal.pending]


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
        latest_version_id=version_id(digest.store, digest.scope, digest.seq),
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
                summary=summary(memory.fact.text),
                latest_version_id=file.version_id,
                latest_seq=file.seq,
                score=match.score,
                similarity=match.similarity,
            )
