"""The messages behind the results, and those that match on their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dreamstore.features.indexing.finder import selected_by_ref
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.features.search.fusion import own_credits
from dreamstore.features.search.matching import Clue, clues_of
from dreamstore.features.search.pool import Candidate, Pool
from dreamstore.features.search.weights import Weights
from dreamstore.ports.search_index import Query
from dreamstore.ports.table import Key
from dreamstore.storage.tenants import TenantTransaction

MAX_EVIDENCE = 8
_PER_ARM = 30
_SHORTLIST = 2 * MAX_EVIDENCE
_KEPT_FOR_OWN_MATCHES = 3


def query_for(memories: Query) -> Query:
    return replace(memories, selection=replace(memories.selection, kind=Turn.kind), limit=_PER_ARM)


def shortlist(pool: Pool, weights: Weights) -> list[str]:
    return [*_best_first(pool, clues_of(pool.proposal.matches), weights)[:_SHORTLIST], *pool.proposal.pending]


def own_matches(pool: Pool, view: TenantTransaction, refs: Sequence[str], weights: Weights) -> list[Candidate[Turn]]:
    found = {candidate.ref: candidate for candidate in pool.gather(view, Turn, refs)}
    return [found[ref] for ref in _best_first(pool, {ref: found[ref].clue for ref in found}, weights)]


def sources_of(pool: Pool, view: TenantTransaction, results: Sequence[Candidate[Memory]]) -> list[Candidate[Turn]]:
    """Each carries the score of the best result that it supports."""
    scores: dict[Key, float] = {}
    for result in results[:MAX_EVIDENCE]:
        for source in result.record.sources[:MAX_EVIDENCE]:
            scores.setdefault(Turn.key_for(view.tenant, source), result.score)
    view.load(scores)
    # A memory may tell of another time than that of its message.
    whenever = replace(pool.query.selection, min_at_ms=None, max_at_ms=None)
    turns = selected_by_ref(view, Turn, whenever, (key.sort for key in scores))
    return [pool.measure(ref, turn)._replace(score=scores[turn.key]) for ref, turn in turns.items()]


def choose(
    results: Sequence[Candidate[Memory]], sources: Sequence[Candidate[Turn]], matches: Sequence[Candidate[Turn]]
) -> list[Candidate[Turn]]:
    """One passage a message. Sources lead, and leave some room for good matches that no result cites."""
    cited = {(s.agent, s.run, s.message) for result in results for s in result.record.sources}
    uncited = [match for match in matches if _message(match) not in cited]
    strong = [match for match in matches[:MAX_EVIDENCE] if _message(match) not in cited][:_KEPT_FOR_OWN_MATCHES]
    chosen: dict[tuple[str, str, int], Candidate[Turn]] = {}
    for candidate in [*sources[: MAX_EVIDENCE - len(strong)], *strong, *sources, *uncited]:
        chosen.setdefault(_message(candidate), candidate)
    return list(chosen.values())[:MAX_EVIDENCE]


def _best_first(pool: Pool, clues: Mapping[str, Clue], weights: Weights) -> list[str]:
    matches = own_credits(pool, clues, weights).sum(axis=1).tolist() if clues else []
    return [ref for _, ref in sorted(zip(matches, clues, strict=True), reverse=True)]


def _message(candidate: Candidate[Turn]) -> tuple[str, str, int]:
    source = candidate.record.source
    return source.agent, source.run, source.message
