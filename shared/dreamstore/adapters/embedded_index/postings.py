"""An inverted index in three parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dreamstore.adapters.embedded_index.entries import HASH

Found = tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.int32]]
"""For each posting of some hashes: the position of its hash among them, its row and its count."""


@dataclass(frozen=True, slots=True)
class Postings:
    """Row `rows[i]` holds the hash `keys[i]`, `counts[i]` times. The keys ascend."""

    keys: NDArray[np.uint64]
    rows: NDArray[np.int32]
    counts: NDArray[np.int32]

    @classmethod
    def of(cls, packed_rows: Sequence[bytes]) -> Self:
        keys = np.frombuffer(b"".join(packed_rows), HASH)
        rows = np.repeat(np.arange(len(packed_rows)), [len(packed) // HASH.itemsize for packed in packed_rows])
        order = np.argsort(keys, kind="stable")
        keys, rows = keys[order], rows[order]
        is_first = np.ones(len(keys), np.bool_)
        is_first[1:] = (keys[1:] != keys[:-1]) | (rows[1:] != rows[:-1])
        firsts = np.flatnonzero(is_first)
        return cls(keys[firsts], rows[firsts].astype(np.int32), np.diff(firsts, append=len(keys)).astype(np.int32))

    @classmethod
    def merged(cls, parts: Sequence[Self], live: Sequence[NDArray[np.bool_]]) -> Self:
        """The postings of the parts' live rows, which are numbered afresh in the order given."""
        offsets = np.cumsum([0, *map(len, live)])[:-1]
        rows = np.concatenate([part.rows + offset for part, offset in zip(parts, offsets, strict=True)])
        keys = np.concatenate([part.keys for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        is_live = np.concatenate(live)
        kept = np.flatnonzero(is_live[rows])
        kept = kept[np.argsort(keys[kept], kind="stable")]
        new_rows = np.cumsum(is_live, dtype=np.int32) - 1
        return cls(keys[kept], new_rows[rows[kept]], counts[kept])

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.rows.nbytes + self.counts.nbytes

    def find(self, packed: bytes) -> Found:
        wanted = np.frombuffer(packed, HASH)
        starts = np.searchsorted(self.keys, wanted, "left")
        sizes = np.searchsorted(self.keys, wanted, "right") - starts
        which = np.repeat(np.arange(len(wanted)), sizes)
        positions = np.arange(len(which)) + (starts - (np.cumsum(sizes) - sizes))[which]
        return which, self.rows[positions], self.counts[positions]
