"""BM25 in Lucene's form and with its default constants, so that every index and the shared scorer agree.

`term_weight` is plain arithmetic, and so works on arrays as it does on floats.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

K1 = 1.2
B = 0.75

Amount = TypeVar("Amount", float, "NDArray[np.float64]")


def idf(documents: int, documents_with: int) -> float:
    """How rare a term is. Always positive, even where the counts lag behind the documents."""
    without = max(documents - documents_with, 0)
    return math.log(1 + (without + 0.5) / (documents_with + 0.5))


def term_weight(frequency: Amount, length: Amount, average_length: float) -> Amount:
    """How much a document of `length` terms is about a term that it holds `frequency` times, from 0 to 1."""
    return frequency / (frequency + K1 * (1 - B + B * length / average_length))


def score(
    query_terms: Iterable[str],
    document_terms: Sequence[str],
    documents: int,
    total_terms: int,
    documents_with: Mapping[str, int],
) -> float:
    """The document's score, which is zero unless it holds a term of the query. A repeated query term counts once.

    The document may be one that the statistics do not count yet.
    """
    frequencies = Counter(document_terms)
    length = len(document_terms)
    average_length = total_terms / documents if documents and total_terms else length
    return math.fsum(
        idf(documents, documents_with.get(term) or 1) * term_weight(frequencies[term], length, average_length)
        for term in set(query_terms)
        if term in frequencies
    )
