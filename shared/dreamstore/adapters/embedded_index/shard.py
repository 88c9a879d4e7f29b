"""One tenant's documents of one kind, ready to search."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dreamstore.adapters.embedded_index.entries import Entry, hashes, label_hashes
from dreamstore.adapters.embedded_index.segment import MAX_ROWS, Segment
from dreamstore.core import bm25
from dreamstore.ports.search_index import Matches, Query, TermStatistics

_Scored = tuple[Segment, NDArray[np.intp], NDArray[np.floating[Any]]]
"""Rows of a segment, and their scores."""


class Shard:
    """A snapshot. A write makes a new one that shares the segments of the old, and adds a small one of its own."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        self._segments = _merge_similar(segments)
        self._documents = sum(map(len, self._segments))
        self._total_terms = int(sum(segment.lengths[segment.live].sum() for segment in self._segments))
        self.nbytes = sum(segment.nbytes for segment in self._segments)

    def changed(self, removed: Sequence[int], added: Mapping[int, Entry]) -> "Shard":
        segments = [segment.without(removed) if removed else segment for segment in self._segments]
        entries = list(added.items())
        segments += [Segment.of(dict(entries[start : start + MAX_ROWS])) for start in range(0, len(added), MAX_ROWS)]
        return Shard(segments)

    def search(self, query: Query) -> Matches:
        if not self._documents:
            return Matches([], [], TermStatistics())
        selection = query.selection
        labels = label_hashes(selection.agent, selection.run, selection.metadata)
        selected = [(part, part.select(labels, selection.min_at_ms, selection.max_at_ms)) for part in self._segments]
        by_vector = _best([(part, rows, part.cosines(rows, query.vector)) for part, rows in selected], query.limit)
        if not query.terms:
            return Matches(by_vector, [], TermStatistics())

        terms = hashes(query.terms)
        counts: list[int] = np.sum([part.documents_with(terms) for part in self._segments], axis=0).tolist()
        idfs = np.array([bm25.idf(self._documents, count) for count in counts])
        scored: list[_Scored] = []
        for part, rows in selected:
            scores = part.term_scores(terms, idfs, self._total_terms / self._documents)
            holding = rows[scores[rows] > 0]
            scored.append((part, holding, scores[holding]))
        documents_with = {term: count for term, count in zip(query.terms, counts, strict=True) if count}
        statistics = TermStatistics(self._documents, self._total_terms, documents_with)
        return Matches(by_vector, _best(scored, query.limit), statistics)


def _merge_similar(segments: Iterable[Segment]) -> list[Segment]:
    """Merging only segments of like size keeps them few, and copies each row a logarithmic number of times."""
    kept: list[Segment] = []
    for segment in sorted(filter(len, segments), key=len, reverse=True):
        while kept and len(kept[-1]) <= min(2 * len(segment), MAX_ROWS - len(segment)):
            segment = Segment.merged(kept.pop(), segment)
        kept.append(segment)
    return kept


def _best(scored: Sequence[_Scored], limit: int) -> list[str]:
    """The refs with the highest scores. Of two that tie, the one written later comes first."""
    scores = np.concatenate([scores for _, _, scores in scored])
    cutoff = np.partition(scores, -limit)[-limit] if len(scores) > limit else -np.inf
    finalists = [(part, rows[scores >= cutoff]) for part, rows, scores in scored]
    ids = np.concatenate([part.ids[rows] for part, rows in finalists])
    refs = np.concatenate([part.refs[rows] for part, rows in finalists])
    return list(refs[np.lexsort((-ids, -scores[scores >= cutoff]))[:limit]])
