"""The messages behind the results, and those that match on their own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dreamstore.features.indexing.finder import selected
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.features.search.pool import Candidate
from dreamstore.ports.search_index import Selection
from dreamstore.ports.table import Key
from dreamstore.storage.tenants import TenantTransaction

MAX_EVIDENCE = 8
_KEPT_FOR_OWN_MATCHES = 3


def sources_of(
    results: Sequence[Candidate[Memory]],
    view: TenantTransaction,
    selection: Selection,
    measure: Callable[[Turn], Candidate[Turn]],
) -> list[Candidate[Turn]]:
    """Each carries the score of the best result that it supports."""
    scores: dict[Key, float] = {}
    for result in results[:MAX_EVIDENCE]:
        for source in result.record.sources[:MAX_EVIDENCE]:
            scores.setdefault(Turn.key_for(view.tenant, source), result.score)
    view.load(scores)
    turns = selected(view, Turn, selection, (key.sort for key in scores))
    return [replace(measure(turn), score=scores[turn.key]) for turn in turns]


def choose(
    results: Sequence[Candidate[Memory]], sources: Sequence[Candidate[Turn]], matches: Sequence[Candidate[Turn]]
) -> list[Candidate[Turn]]:
    """One passage a message. Sources lead, and leave some room for good matches that no result cites."""
    cited = {(s.agent, s.run, s.message) for result in results for s in result.record.sources}
    uncited = [match for match in matches if _message(match) not in cited]
    strong = [match for match in uncited if match in matches[:MAX_EVIDENCE]][:_KEPT_FOR_OWN_MATCHES]
    chosen: dict[tuple[str, str, int], Candidate[Turn]] = {}
    for candidate in [*sources[: MAX_EVIDENCE - len(strong)], *strong, *sources, *uncited]:
        chosen.setdefault(_message(candidate), candidate)
    return list(chosen.values())[:MAX_EVIDENCE]


def _message(candidate: Candidate[Turn]) -> tuple[str, str, int]:
    source = candidate.record.source
    return source.agent, source.run, source.message
