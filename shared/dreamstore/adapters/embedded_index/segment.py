"""Some thousands of documents, column by column."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dreamstore.adapters.embedded_index.entries import COMPONENT, HASH, Entry
from dreamstore.adapters.embedded_index.postings import Found, Postings
from dreamstore.adapters.embedded_index.wanted import LabelCondition, Wanted
from dreamstore.ports.models import Vector

MAX_ROWS = 8192
"""Bounds what one merge copies."""

_OBJECT_BYTES = 2048
"""What a segment's Python objects take before they hold anything, which is most of a tiny tenant's cost."""


@dataclass(frozen=True, slots=True)
class Segment:
    """Never changed once made, so a search needs no lock. Removing a row only clears it in a copy of `live`."""

    ids: NDArray[np.int64]
    refs: NDArray[np.object_]
    at_ms: NDArray[np.int64]
    lengths: NDArray[np.float64]
    vectors: NDArray[np.float32]
    ref_bytes: NDArray[np.int32]
    terms: Postings
    labels: Postings
    live: NDArray[np.bool_]

    @classmethod
    def of(cls, entries: Mapping[int, Entry]) -> Self:
        refs, at_ms, vectors, terms, labels = zip(*entries.values(), strict=True)
        return cls(
            ids=np.array(list(entries), np.int64),
            refs=np.array(refs, np.object_),
            at_ms=np.array(at_ms, np.int64),
            lengths=np.array([len(packed) // HASH.itemsize for packed in terms], np.float64),
            # Processors multiply half-precision numbers many times more slowly.
            vectors=np.frombuffer(b"".join(vectors), COMPONENT).reshape(len(refs), -1).astype(np.float32),
            ref_bytes=np.array([sys.getsizeof(ref) for ref in refs], np.int32),
            terms=Postings.of(terms),
            labels=Postings.of(labels),
            live=np.ones(len(refs), np.bool_),
        )

    @classmethod
    def merged(cls, *parts: Self) -> Self:
        """One segment of the parts' live rows."""
        live = [part.live for part in parts]
        return cls(
            ids=np.concatenate([part.ids[part.live] for part in parts]),
            refs=np.concatenate([part.refs[part.live] for part in parts]),
            at_ms=np.concatenate([part.at_ms[part.live] for part in parts]),
            lengths=np.concatenate([part.lengths[part.live] for part in parts]),
            vectors=np.concatenate([part.vectors[part.live] for part in parts]),
            ref_bytes=np.concatenate([part.ref_bytes[part.live] for part in parts]),
            terms=Postings.merged([part.terms for part in parts], live),
            labels=Postings.merged([part.labels for part in parts], live),
            live=np.ones(sum(map(len, parts)), np.bool_),
        )

    def __len__(self) -> int:
        return int(np.count_nonzero(self.live))

    @property
    def nbytes(self) -> int:
        columns = (self.ids, self.refs, self.at_ms, self.lengths, self.vectors, self.ref_bytes, self.live)
        arrays = sum(column.nbytes for column in columns) + self.terms.nbytes + self.labels.nbytes
        return arrays + int(self.ref_bytes.sum()) + _OBJECT_BYTES

    def without(self, ids: Sequence[int]) -> Self:
        rest = replace(self, live=self.live & ~np.isin(self.ids, ids))
        return self.merged(rest) if len(rest) < 0.75 * len(rest.live) else rest

    def select(self, wanted: Wanted) -> NDArray[np.intp]:
        chosen = self.live & self._meeting(wanted.labels)
        if wanted.min_at_ms is not None:
            chosen &= self.at_ms >= wanted.min_at_ms
        if wanted.max_at_ms is not None:
            chosen &= self.at_ms <= wanted.max_at_ms
        return np.flatnonzero(chosen)

    def _meeting(self, condition: LabelCondition) -> NDArray[np.bool_]:
        if isinstance(condition, bytes):
            met = np.zeros(len(self.live), np.bool_)
            met[self.labels.find(condition)[1]] = True
            return met
        of, parts = condition
        met = np.full(len(self.live), of == "all")
        for part in parts:
            met = met & self._meeting(part) if of == "all" else met | self._meeting(part)
        return ~met if of == "none" else met

    def cosines(self, rows: NDArray[np.intp], vector: Vector) -> NDArray[np.float32]:
        """Row by row: a matrix product wakes a pool of BLAS threads, which spin and wait on a busy machine."""
        # Gathering a row costs about as much as multiplying three where they lie.
        if 4 * len(rows) < len(self.live):
            return np.asarray(np.vecdot(self.vectors[rows], vector))
        return np.asarray(np.vecdot(self.vectors, vector)[rows])

    def find(self, terms: bytes) -> Found:
        which, rows, counts = self.terms.find(terms)
        live = self.live[rows]
        return which[live], rows[live], counts[live]
