"""Short ways for a test to do an operator's work in its own process."""

import io
from collections import Counter

import numpy as np

from dreamstore.features.maintenance import exporting, importing, repair, walks
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.storage.keys import Tenant
from tests.support.api import STORE


class OtherEmbedder:
    """Another model, as far as any vector can tell: it keeps some of the components, in reverse."""

    def __init__(self, embedder, dimension):
        self._embedder = embedder
        self.space = EmbeddingSpace("test/other", dimension)
        self.embedded = []

    def embed_documents(self, texts, deadline):
        self.embedded += texts
        return [self._turned(vector) for vector in self._embedder.embed_documents(texts, deadline)]

    def embed_query(self, text, deadline):
        return self._turned(self._embedder.embed_query(text, deadline))

    def _turned(self, vector):
        kept = vector[::-1][: self.space.dimension]
        return kept / np.linalg.norm(kept)


def quietly(*_):
    pass


def exported(service, store=STORE, tenant=None, advance=quietly):
    [found] = walks.stores(service.wiring.db, store)
    file = io.BytesIO()
    exporting.export(service.wiring.db, found, tenant and Tenant(found.id, "app", tenant), file, advance)
    return file.getvalue()


def load(service, content, store=None, advance=quietly):
    wiring, file = service.wiring, io.BufferedReader(io.BytesIO(content))
    checked = importing.check(wiring.db, file, store, quietly)
    importing.load(checked, file, wiring.db, wiring.indexer, wiring.embedder, advance)
    return checked


def repairing(wiring, advance=quietly):
    return repair.Repair(wiring.db, wiring.index, wiring.indexer, wiring.embedder, advance)


def faults(wiring, mend=False):
    return sum((repairing(wiring).verify(tenant, mend=mend) for tenant in walks.tenants(wiring.db)), Counter())
