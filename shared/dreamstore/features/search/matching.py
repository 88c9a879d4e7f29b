"""How well each document matches the query on its own, word by word and in meaning."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dreamstore.core import bm25
from dreamstore.ports.search_index import Matches, TermStatistics

Scores = NDArray[np.float64]

_RARITY_POWER = 1.5
"""Above BM25's 1, because a question is mostly common words around the one or two that name its subject."""


class Clue(NamedTuple):
    cosine: float
    terms: frozenset[str] = frozenset()
    """Those of the query that the document holds."""


def clues_of(matches: Matches) -> dict[str, Clue]:
    """What the index tells of each ref. One that only its terms found is no closer than the last of the nearest."""
    farthest = min(matches.by_vector.values(), default=0)
    return {
        ref: Clue(matches.by_vector.get(ref, farthest), matches.by_terms.get(ref, frozenset()))
        for ref in {**matches.by_vector, **matches.by_terms}
    }


def credits_of(clues: Mapping[str, Clue], terms: Sequence[str], counts: TermStatistics, meaning: float) -> Scores:
    """A row for each document, whose sum is its match: a column for each term of the query, and one for meaning.

    A term's credit is its share of the whole query's rarity, so one common word of many counts for little, even if
    no document holds more.
    """
    cosines, held = zip(*clues.values(), strict=True)
    patterns = {found: row for row, found in enumerate(set(held))}
    holds = np.array([[term in found for term in terms] for found in patterns], np.float64)
    rarity = (
        np.array([bm25.idf(counts.documents, counts.documents_with.get(term, 0)) for term in terms]) ** _RARITY_POWER
    )
    keywords = (holds * rarity / rarity.sum())[[patterns[found] for found in held]]
    closeness = np.maximum(cosines, 0) / (max(*cosines, 0) or 1)
    return np.column_stack([(1 - meaning) * keywords, meaning * closeness])
