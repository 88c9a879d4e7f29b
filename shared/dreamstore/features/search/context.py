"""What a conversation adds to a match. An answer often shares no word with the question that it follows."""

from collections.abc import Sequence

import numpy as np

from dreamstore.features.search.matching import Scores
from dreamstore.features.search.places import DISTANCES, Place
from dreamstore.features.search.weights import Weights


def in_context(places: Sequence[Place], own: Scores, asking: Sequence[bool], weights: Weights) -> Scores:
    """Each memory's match once its neighbours have lent their credits, raised if its session matches well.

    A memory takes the best offer for each credit and not their sum, so only what it lacks can raise it.
    """
    rows = {place: row for row, place in enumerate(places)}
    offered = np.vstack([own, np.zeros(own.shape[1])])  # Row -1 stands for every absent neighbour.
    share_with_next = np.where([*asking, False], weights.asked, weights.earlier)[:, None]
    best = own
    for distance in DISTANCES:
        lenders = np.array([rows.get((scope, number + distance), -1) for scope, number in places])
        share = share_with_next[lenders] if distance == -1 else weights.earlier if distance < 0 else weights.later
        best = np.maximum(best, share * offered[lenders])
    matches: Scores = best.sum(axis=1)
    raised: Scores = matches * (1 + weights.session * _session_best(places, matches) / (matches.max() or 1))
    return raised


def _session_best(places: Sequence[Place], matches: Scores) -> Scores:
    numbers: dict[str, int] = {}
    sessions = np.array([numbers.setdefault(scope, len(numbers)) for scope, _ in places])
    best: Scores = np.zeros(len(numbers))
    np.maximum.at(best, sessions, matches)
    return best.take(sessions)
