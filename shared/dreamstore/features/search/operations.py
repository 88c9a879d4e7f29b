"""SearchMemories, from the request to the reply."""

import math
from collections.abc import Iterable, Iterator

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Throttled, Unavailable
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.core.wire_scope import ScopeView
from dreamstore.core.words import query_terms
from dreamstore.features.indexing.finder import BEHIND_WARNING, Finder
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.features.memories.units import Unit
from dreamstore.features.search import evidence, fusion
from dreamstore.features.search.affinity import session_of, with_affinity
from dreamstore.features.search.cues import Cues
from dreamstore.features.search.dedup import deduplicate
from dreamstore.features.search.pool import Candidate, Pool
from dreamstore.features.search.rerank import RERANK_DEPTH, rerank
from dreamstore.features.search.room import Room
from dreamstore.features.search.selecting import selection_of
from dreamstore.features.search.weights import WEIGHTS
from dreamstore.features.search.wire import Hit, SearchMemoriesReply, SearchMemoriesRequest
from dreamstore.features.stores.rows import Store
from dreamstore.features.stores.scopes import wildcard_hint
from dreamstore.ports.models import Embedder, Reranker
from dreamstore.ports.search_index import Query
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant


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
    reranker = reranker if request.enable_rerank else None
    least = request.least

    vector = embedder.embed_query(request.query, deadline)
    query = Query(selection_of(request, tenant, pattern), vector, query_terms(request.query), fusion.PER_ARM)
    queries = [query, evidence.query_for(query)] if request.include_evidence else [query]
    proposals = finder.propose(tenant, queries, deadline)
    pool, *turn_pools = (Pool(*pair, embedder.space) for pair in zip(queries, proposals, strict=True))
    warnings = []
    if any(proposal.behind for proposal in proposals):
        warnings.append(BEHIND_WARNING)

    least_similarity = least.min_similarity if reranker else max(least.min_similarity, least.min_score)
    refs = fusion.shortlist(pool, request.top_k, WEIGHTS, by_similarity=least_similarity > 0, to_rerank=bool(reranker))
    turn_refs = evidence.shortlist(turn_pools[0], WEIGHTS) if turn_pools else []
    view = db.view_of(tenant)
    view.load(Key(query.selection.tenant, ref) for ref in (*refs, *turn_refs))

    ranked = fusion.fuse(pool, pool.gather(view, Memory, refs), Cues.of(request.query), WEIGHTS)
    if not ranked:
        warnings += wildcard_hint(view, request.scope, pattern)
    ranked = [candidate for candidate in ranked if candidate.similarity >= least_similarity]
    depth = max(request.top_k, RERANK_DEPTH) if reranker else request.top_k
    if settings.search_semantic_dedup_enabled:
        ranked = deduplicate(ranked, session, depth)
    if reranker and ranked:
        try:
            ranked = rerank(request.query, ranked[:depth], reranker, deadline)
        except (Unavailable, Throttled) as error:
            warnings.append(f"The results were not reranked: {error}")
    results = [candidate for candidate in ranked if candidate.score >= least.min_score][: request.top_k]

    room = Room(request.max_tokens or math.inf)
    hits = room.take(_hits(results))
    if len(hits) < len(results) and not (request.max_tokens and hits):
        warnings.append(f"Only {len(hits)} of {len(results)} results fit in maxTokens and the size of a reply.")
    shown = results[: len(hits)]

    turns = None
    if turn_pools:
        matches = evidence.own_matches(turn_pools[0], view, turn_refs, WEIGHTS)
        good = [match for match in matches if match.similarity >= max(least.min_similarity, least.min_score)]
        turns = room.take(_hits(evidence.choose(shown, evidence.sources_of(turn_pools[0], view, shown), good)))

    return SearchMemoriesReply(
        memory_store_name=store.name,
        results=with_affinity(hits, session, settings.session_affinity_weight) if session else hits,
        evidence=turns,
        scope=ScopeView.of(pattern),
        warnings=warnings or None,
    )


def _hits(candidates: Iterable[Candidate[Memory] | Candidate[Turn]]) -> Iterator[Hit]:
    for found in candidates:
        unit = Unit.of(found.record) if isinstance(found.record, Memory) else Unit.of_turn(found.record)
        yield Hit(unit=unit, score=found.score, similarity=found.similarity, source=found.source)
