"""Documents and queries for the tests of search indexes."""

import math
import time

import numpy as np

from dreamstore.core.deadline import Deadline
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document, Query, Selection

SPACE = EmbeddingSpace("test/compass", 8)


def soon():
    return Deadline.after(60)


def heading(degrees):
    """A unit vector. The closer two headings are, the greater their cosine."""
    vector = np.zeros(SPACE.dimension, np.float32)
    vector[:2] = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return vector


def document(ref, text="kiln", degrees=0, **fields):
    defaults = {"revision": "1", "kind": "memory", "agent": "a", "run": "r", "metadata": {}, "at_ms": 0}
    return Document(ref=ref, terms=text.split(), **{**defaults, "vector": heading(degrees), **fields})


def query(tenant, text="kiln", degrees=0, limit=10, kind="memory", **selection):
    return Query(Selection(tenant, kind, **selection), heading(degrees), text.split(), limit)


def write(index, tenant, puts=(), deletes=()):
    """Write, and wait until it shows."""
    index.write(tenant, puts, deletes, soon())
    expected = {put.ref: put.revision for put in puts}
    patience = soon()
    while index.revisions(tenant, [*expected, *deletes], soon()) != expected:
        assert index.lag_seconds, "an index without lag shows a write at once"
        patience.check("waiting for a write to show")
        time.sleep(0.05)


def search(index, *args, **kwargs):
    (matches,) = index.search([query(*args, **kwargs)], soon())
    return matches


def found(index, *args, **kwargs):
    """The refs that a query finds, on which both arms must agree."""
    matches = search(index, *args, **kwargs)
    assert sorted(matches.by_vector) == sorted(matches.by_terms)
    return sorted(matches.by_vector)
