"""A document as the index keeps it: words become 64-bit hashes, and the vector is halved in size.

These encodings are part of the stored format.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from dreamstore.ports.search_index import Document

HASH = np.dtype("<u8")
COMPONENT = np.dtype("<f2")


class Entry(NamedTuple):
    ref: str
    at_ms: int
    vector: bytes
    terms: bytes
    labels: bytes


def entry_of(document: Document) -> Entry:
    return Entry(
        ref=document.ref,
        at_ms=document.at_ms,
        vector=document.vector.astype(COMPONENT).tobytes(),
        # Sorted, because the hashes in their first order would spell out the sentence to anyone with a word list.
        terms=np.sort(np.frombuffer(hashes(document.terms), HASH)).tobytes(),
        labels=label_hashes(document.agent, document.run, document.metadata),
    )


def hashes(texts: Iterable[str]) -> bytes:
    return b"".join(hashlib.blake2b(text.encode(), digest_size=HASH.itemsize).digest() for text in texts)


def label_hashes(agent: str | None, run: str | None, metadata: Mapping[str, str]) -> bytes:
    """Everything that a selection can ask to match exactly."""
    labels = [("agent", agent), ("run", run), *(("metadata", key, value) for key, value in metadata.items())]
    return hashes(json.dumps(label) for label in labels if label[-1] is not None)
