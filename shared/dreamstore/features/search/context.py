"""What a conversation adds to a match. An answer often shares no word with the question that it follows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.cues import asks
from dreamstore.features.search.matching import Scores
from dreamstore.features.search.places import DISTANCES, Place
from dreamstore.features.search.pool import Candidate
from dreamstore.features.search.weights import Weights


def in_context(places: Sequence[Place], own: Scores, read: Sequence[Candidate[Memory]], weights: Weights) -> Scores:
    """Each memory's match once its neighbours have lent their credits, raised if its session matches well.

    A memory takes the best offer for each credit and not their sum, so only what it lacks can raise it.
    `read` are the memories at the first places.
    """
    rows = {place: row for row, place in enumerate(places)}
    offered = np.vstack([own, np.zeros(own.shape[1])])  # Row -1 stands for every absent neighbour.
    asking = np.zeros(len(offered), np.bool_)
    asking[: len(read)] = [asks(candidate.record.fact.text) for candidate in read]
    vectors = np.array([candidate.vector for candidate in read])
    best = own
    for distance in DISTANCES:
        lenders = np.array([rows.get((scope, number + distance), -1) for scope, number in places])
        shares = (weights.earlier if distance < 0 else weights.later) * _continuity(vectors, lenders, weights)
        if distance == -1:
            shares[asking[lenders]] = weights.asked
        best = np.maximum(best, shares[:, None] * offered[lenders])
    matches: Scores = best.sum(axis=1)
    raised: Scores = matches * (1 + weights.session * _session_best(places, matches) / (matches.max() or 1))
    return raised


def _continuity(vectors: NDArray[np.float32], lenders: NDArray[np.intp], weights: Weights) -> Scores:
    """From 1 down to 0 where the subject changes, as in a list of unrelated facts. Unread memories count as 1."""
    continuity = np.ones(len(lenders))
    if len(vectors) and weights.same_subject:
        pairs = np.flatnonzero((lenders[: len(vectors)] >= 0) & (lenders[: len(vectors)] < len(vectors)))
        cosines = (vectors[pairs] * vectors[lenders[pairs]]).sum(axis=1)
        continuity[pairs] = np.clip(cosines / weights.same_subject, 0, 1)
    return continuity


def _session_best(places: Sequence[Place], matches: Scores) -> Scores:
    numbers: dict[str, int] = {}
    sessions = np.array([numbers.setdefault(scope, len(numbers)) for scope, _ in places])
    best: Scores = np.zeros(len(numbers))
    np.maximum.at(best, sessions, matches)
    return best.take(sessions)
