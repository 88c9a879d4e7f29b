"""What a conversation adds to a match. An answer often shares no word with the question that it follows."""

from collections.abc import Sequence

import numpy as np

from dreamstore.core.words import terms
from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.cues import questions_in
from dreamstore.features.search.matching import Scores
from dreamstore.features.search.places import DISTANCES, Place
from dreamstore.features.search.pool import Candidate
from dreamstore.features.search.weights import Weights


def in_context(
    places: Sequence[Place],
    own: Scores,
    weights: Weights,
    read: Sequence[Candidate[Memory]] = (),
    query_terms: Sequence[str] = (),
) -> Scores:
    """Each memory's match once its neighbours have lent their credits, raised if its session matches well.

    A memory takes the best offer for each credit and not their sum, so only what it lacks can raise it.
    `read` are the memories at the places, or none if they have not been read yet.
    """
    rows = {place: row for row, place in enumerate(places)}
    offered = np.vstack([own, np.zeros(own.shape[1])])  # Row -1 stands for every absent neighbour.
    best = own
    vectors = np.array([candidate.vector for candidate in read])
    for distance in DISTANCES:
        lenders = [rows.get((scope, number + distance), -1) for scope, number in places]
        shares = np.full((len(places), 1), weights.earlier if distance < 0 else weights.later, np.float64)
        if read and weights.same_subject:
            shares[:, 0] *= np.clip(np.vecdot(vectors, vectors[lenders]) / weights.same_subject, 0, 1) ** 2
        if read and distance == -1:
            texts = [read[row].record.fact.text if row >= 0 else "" for row in lenders]
            shares = shares + (1 - shares) * weights.asked * np.array([_asked(text, query_terms) for text in texts])
        best = np.maximum(best, shares * offered[lenders])
    matches: Scores = best.sum(axis=1)
    raised: Scores = matches * (1 + weights.session * _session_best(places, matches) / (matches.max() or 1))
    return raised


def _asked(text: str, query_terms: Sequence[str]) -> list[float]:
    """How far each of a text's credits comes from its questions. A reply answers those, and not the rest."""
    if not (questions := questions_in(text)):
        return [0] * (len(query_terms) + 1)
    held = set(terms(questions))
    return [*(term in held for term in query_terms), len(questions) / len(text)]


def _session_best(places: Sequence[Place], matches: Scores) -> Scores:
    numbers: dict[str, int] = {}
    sessions = np.array([numbers.setdefault(scope, len(numbers)) for scope, _ in places])
    best: Scores = np.zeros(len(numbers))
    np.maximum.at(best, sessions, matches)
    return best.take(sessions)
