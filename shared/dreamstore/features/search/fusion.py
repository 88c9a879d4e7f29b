"""One order from keywords, meaning, context and cues.

It is worked out twice: roughly, from what the index tells, to choose the rows worth reading; then from those rows.
"""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.context import in_context
from dreamstore.features.search.cues import Cues, stated_share
from dreamstore.features.search.matching import Clue, Scores, clues_of, credits_of
from dreamstore.features.search.places import neighbours, place_of
from dreamstore.features.search.pool import Candidate, Pool
from dreamstore.features.search.weights import Weights

PER_ARM = 150
_SHORTLIST = 50
_SHORTLIST_FOR_RERANK = 120
"""More rows find a little more. Reading them is most of a plain search's time, but little beside a reranker's."""
_SPARE = 10
"""Rows read beyond those asked for, since some may be duplicates, or be gone."""
_WITH_NEIGHBOURS = 10
_ALWAYS_NEAREST = 5


def shortlist(pool: Pool, top_k: int, weights: Weights, *, by_similarity: bool, to_rerank: bool) -> list[str]:
    """The refs to read. `by_similarity` says that only close ones will be shown, so the closest must be among them."""
    matches = pool.proposal.matches
    clues = clues_of(matches)
    if not clues:
        return list(pool.proposal.pending)
    listed = len(clues)
    unseen = Clue(min(matches.by_vector.values(), default=0))
    leaders = [*islice(matches.by_vector, _WITH_NEIGHBOURS), *islice(matches.by_terms, _WITH_NEIGHBOURS)]
    # An arm that is not full has listed every memory that there is.
    if len(matches.by_vector) >= pool.query.limit:
        clues |= {near: unseen for ref in leaders for near in neighbours(ref) if near not in clues}
    refs = list(clues)
    scores = in_context(list(map(place_of, refs)), own_credits(pool, clues, weights), weights)
    order = np.argsort(-scores, kind="stable")
    # A neighbour that the index did not list may not exist, or not pass the filters, so enough others are read too.
    size = _SHORTLIST_FOR_RERANK if to_rerank else _SHORTLIST
    best = [refs[row] for row in (*order[:size], *order[order < listed][: top_k + _SPARE])]
    nearest = islice(matches.by_vector, top_k + _SPARE if by_similarity else _ALWAYS_NEAREST)
    return [*best, *nearest, *pool.proposal.pending]


def fuse(pool: Pool, found: Sequence[Candidate[Memory]], cues: Cues, weights: Weights) -> list[Candidate[Memory]]:
    """Best first. Only what was found in the table counts here, so a deleted memory lends nothing."""
    if not found:
        return []
    clues = {candidate.ref: candidate.clue for candidate in found}
    own = own_credits(pool, clues, weights)
    factors = np.array([cues.factor(candidate.record.fact, weights) for candidate in found])
    scores = in_context(list(map(place_of, clues)), own, weights, found, pool.query.terms) * factors
    _keep_ahead_of_neighbours(found, int(np.argmax(own.sum(axis=1))), scores)
    fused = [c._replace(fused=score) for c, score in zip(found, (scores / (scores.max() or 1)).tolist(), strict=True)]
    return sorted(fused, key=lambda c: (-c.fused, -c.record.at_ms, c.ref))


def own_credits(pool: Pool, clues: Mapping[str, Clue], weights: Weights) -> Scores:
    return credits_of(clues, pool.query.terms, pool.proposal.matches.statistics, weights.meaning)


def _keep_ahead_of_neighbours(found: Sequence[Candidate[Memory]], leader: int, scores: Scores) -> None:
    """The best match is not passed by those that borrow from it, unless it only asks what they answer."""
    if stated_share(found[leader].record.fact.text):
        borrowers = neighbours(found[leader].ref)
        rivals = [scores[row] for row, candidate in enumerate(found) if candidate.ref in borrowers]
        scores[leader] = max(scores[leader], 1.01 * max(rivals, default=0))
