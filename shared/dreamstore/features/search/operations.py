"""SearchMemories, from the request to the reply."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Throttled, Unavailable
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.core.wire_scope import ScopeView
from dreamstore.core.words import query_terms
from dreamstore.features.indexing.finder import MAX_PENDING, Finder
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.features.memories.units import Unit
from dreamstore.features.search import evidence, pool
from dreamstore.features.search.affinity import session_of, with_affinity
from dreamstore.features.search.dedup import deduplicate
from dreamstore.features.search.fusion import fuse
from dreamstore.features.search.rerank import rerank
from dreamstore.features.search.wire import Hit, SearchMemoriesReply, SearchMemoriesRequest
from dreamstore.features.stores.rows import Store
from dreamstore.features.stores.scopes import wildcard_hint
from dreamstore.ports.models import Embedder, Reranker
from dreamstore.ports.search_index import Query, Selection
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant

_MAX_REPLY_BYTES = 2_500_000  # Lambda escapes the reply once more, and stops at 6 MB.


def search_memories(
    request: SearchMemoriesRequest,
    *,
    store: Store,
    confinement: Confinement,
    deadline: Deadline,
    db: Database,
    finder: Finder,
    embedder: Embedder,
    reranker: Reranker | None,
    settings: Settings,
) -> SearchMemoriesReply:
    """Find one tenant's memories by meaning and by keyword."""
    pattern = request.scope.in_one_tenant(confinement)
    session = session_of(request.context_scope, pattern, confinement)
    session = session if settings.session_affinity_mode == "on" else None
    tenant = Tenant.of(store.id, pattern)
    selection = Selection(tenant.partition, Memory.kind, pattern.agent, pattern.run, request.metadata)
    query = Query(selection, embedder.embed_query(request.query, deadline), query_terms(request.query), pool.PER_ARM)
    turn_query = replace(query, selection=replace(selection, kind=Turn.kind))

    proposals = finder.propose(tenant, [query, turn_query] if request.include_evidence else [query], deadline)
    view = db.view_of(tenant)
    view.load(Key(tenant.partition, ref) for proposal in proposals for ref in pool.refs_of(proposal))
    warnings = []
    if any(proposal.behind for proposal in proposals):
        warnings.append(f"The index is behind: only the newest {MAX_PENDING} changes are sure to have been searched.")

    ranked = fuse(pool.gather(view, Memory, query, proposals[0], embedder.space))
    if not ranked:
        warnings += wildcard_hint(view, request.scope, pattern)
    if settings.search_semantic_dedup_enabled:
        ranked = deduplicate(ranked, session)
    if request.enable_rerank and reranker:
        try:
            ranked = rerank(request.query, ranked, request.top_k, reranker, deadline)
        except (Unavailable, Throttled) as error:
            warnings.append(f"The results were not reranked: {error}")
    results = [candidate for candidate in ranked if candidate.score >= request.min_similarity][: request.top_k]

    turns = None
    if request.include_evidence:
        matches = fuse(pool.gather(view, Turn, turn_query, proposals[1], embedder.space))
        sources = evidence.sources_of(
            results, view, turn_query.selection, lambda turn: pool.measure(turn, query, proposals[1], embedder.space)
        )
        turns = evidence.choose(results, sources, [m for m in matches if m.score >= request.min_similarity])

    hits = _fitting([_hit(Unit.of(result.record), result) for result in results])
    if len(hits) < len(results):
        warnings.append(f"Only the best {len(hits)} results fit in the reply.")
    return SearchMemoriesReply(
        memory_store_name=store.name,
        results=with_affinity(hits, session, settings.session_affinity_weight) if session else hits,
        evidence=None if turns is None else [_hit(Unit.of_turn(turn.record), turn) for turn in turns],
        scope=ScopeView.of(pattern),
        warnings=warnings or None,
    )


def _hit(unit: Unit, found: pool.Candidate[pool.R]) -> Hit:
    return Hit(unit=unit, score=found.score, similarity=found.similarity, source=found.source)


def _fitting(hits: Sequence[Hit]) -> list[Hit]:
    sizes = accumulate(len(hit.model_dump_json().encode()) for hit in hits)
    return [hit for hit, size in zip(hits, sizes, strict=True) if size <= _MAX_REPLY_BYTES]
