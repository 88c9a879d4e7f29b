"""What a conversation adds to a match. An answer often shares no word with the question that it follows."""

from collections.abc import Sequence

import numpy as np

from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.cues import asks
from dreamstore.features.search.matching import Scores
from dreamstore.features.search.places import DISTANCES, Place
from dreamstore.features.search.pool import Candidate
from dreamstore.features.search.weights import Weights


def in_context(places: Sequence[Place], own: Scores, read: Sequence[Candidate[Memory]], weights: Weights) -> Scores:
    """Each memory's match once its neighbours have lent their credits, raised if its session matches well.

    A memory takes the best offer for each credit and not their sum, so only what it lacks can raise it.
    `read` are the memories at the places, or none if they have not been read yet.
    """
    rows = {place: row for row, place in enumerate(places)}
    offered = np.vstack([own, np.zeros(own.shape[1])])  # Row -1 stands for every absent neighbour.
    best = own
    asking = np.array([*(asks(candidate.record.fact.text) for candidate in read), False])
    vectors = np.array([candidate.vector for candidate in read])
    for distance in DISTANCES:
        lenders = np.array([rows.get((scope, number + distance), -1) for scope, number in places])
        shares = np.full(len(places), weights.earlier if distance < 0 else weights.later, np.float64)
        if read and weights.same_subject:
            shares *= np.clip(np.vecdot(vectors, vectors[lenders]) / weights.same_subject, 0, 1) ** 2
        if read and distance == -1:
            shares[asking[lenders]] = weights.asked
        best = np.maximum(best, shares[:, None] * offered[lenders])
    matches: Scores = best.sum(axis=1)
    raised: Scores = matches * (1 + weights.session * _session_best(places, matches) / (matches.max() or 1))
    return raised


def _session_best(places: Sequence[Place], matches: Scores) -> Scores:
    numbers: dict[str, int] = {}
    sessions = np.array([numbers.setdefault(scope, len(numbers)) for scope, _ in places])
    best: Scores = np.zeros(len(numbers))
    np.maximum.at(best, sessions, matches)
    return best.take(sessions)
