"""One tenant's documents of one kind, ready to search."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dreamstore.adapters.embedded_index.entries import Entry, hashes
from dreamstore.adapters.embedded_index.segment import MAX_ROWS, Segment
from dreamstore.adapters.embedded_index.wanted import Wanted
from dreamstore.core import bm25
from dreamstore.ports.search_index import Matches, Query, TermStatistics

_Rows = NDArray[np.intp]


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
            return Matches({}, {}, TermStatistics())
        wanted = Wanted.of(query.selection)
        selected = [part.select(wanted) for part in self._segments]
        cosines = [part.cosines(rows, query.vector) for part, rows in zip(self._segments, selected, strict=True)]
        by_vector = {part.refs[row]: cosine for part, row, cosine in self._best(selected, cosines, query.limit)}
        if not query.terms:
            return Matches(by_vector, {}, TermStatistics())
        return Matches(by_vector, *self._by_terms(query, selected))

    def _by_terms(self, query: Query, selected: Sequence[_Rows]) -> tuple[dict[str, frozenset[str]], TermStatistics]:
        packed = hashes(query.terms)
        found = [part.find(packed) for part in self._segments]
        counts = np.bincount(np.concatenate([which for which, _, _ in found]), minlength=len(query.terms)).tolist()
        idfs = np.array([bm25.idf(self._documents, count) for count in counts])
        average_length = self._total_terms / self._documents
        holders, scores, term_bits = [], [], {}
        for part, rows, (which, holding, repeats) in zip(self._segments, selected, found, strict=True):
            weights = idfs[which] * bm25.term_weight(repeats.astype(np.float64), part.lengths[holding], average_length)
            of_every_row = np.bincount(holding, weights, minlength=len(part.live))
            holders.append(rows[of_every_row[rows] > 0])
            scores.append(of_every_row[holders[-1]])
            # A bit for each term that a row holds. A query has at most 64.
            bits = term_bits[id(part)] = np.zeros(len(part.live), np.uint64)
            np.add.at(bits, holding, np.uint64(1) << which.astype(np.uint64))

        named = cache(lambda bits: frozenset(term for at, term in enumerate(query.terms) if bits >> at & 1))
        by_terms = {
            part.refs[row]: named(term_bits[id(part)].item(row))
            for part, row, _ in self._best(holders, scores, query.limit)
        }
        documents_with = {term: count for term, count in zip(query.terms, counts, strict=True) if count}
        return by_terms, TermStatistics(self._documents, self._total_terms, documents_with)

    def _best(
        self, rows: Sequence[_Rows], scores: Sequence[NDArray[Any]], limit: int
    ) -> Iterator[tuple[Segment, int, float]]:
        """Of some rows of each segment, those with the highest scores. Of two that tie, the later write leads."""
        every_score = np.concatenate(scores)
        cutoff = np.partition(every_score, -limit)[-limit] if len(every_score) > limit else -np.inf
        finalists = [own[scored >= cutoff] for own, scored in zip(rows, scores, strict=True)]
        ids = np.concatenate([part.ids[own] for part, own in zip(self._segments, finalists, strict=True)])
        final_scores = every_score[every_score >= cutoff]
        order = np.lexsort((-ids, -final_scores))[:limit]
        parts = [self._segments[at] for at in np.repeat(range(len(rows)), list(map(len, finalists)))[order].tolist()]
        return zip(parts, np.concatenate(finalists)[order].tolist(), final_scores[order].tolist(), strict=True)


def _merge_similar(segments: Iterable[Segment]) -> list[Segment]:
    """Merging only segments of like size keeps them few, and copies each row a logarithmic number of times."""
    kept: list[Segment] = []
    for segment in sorted(filter(len, segments), key=len, reverse=True):
        while kept and len(kept[-1]) <= min(2 * len(segment), MAX_ROWS - len(segment)):
            segment = Segment.merged(kept.pop(), segment)
        kept.append(segment)
    return kept
