"""Large tenants, made quickly: through the library, and with no call to a model for each memory."""

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.calls import APP
from benchmarks.in_process import poster
from benchmarks.report import progress
from dreamstore.core.deadline import Deadline
from dreamstore.core.ids import derived_id, new_id
from dreamstore.core.scope import Scope
from dreamstore.core.settings import Settings
from dreamstore.features.memories import changes
from dreamstore.features.memories.facts import Cause, EffectiveTime, Fact
from dreamstore.features.stores.rows import Store, existing
from dreamstore.ports.models import Embedder, Vector
from dreamstore.runtime.local import LocalWiring
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import Source
from dreamstore.storage.tenants import TenantTransaction

STORE = "speed"
_PER_RUN = 40
"""As many as one transaction takes with ease."""


class Corpus:
    """Any number of distinct texts: the first half of one turn and the second of another, with their mean vector."""

    def __init__(self, turns: Sequence[str], embedder: Embedder) -> None:
        self.name = derived_id(embedder.space.model, *turns)
        self._words = [turn.split() for turn in turns]
        self._vectors = embedder.embed_documents(turns, Deadline.after(math.inf))

    def memories(self, count: int) -> Iterator[tuple[str, Vector]]:
        for number in range(count):
            lap, first = divmod(number, len(self._words))
            second = (first + 37 * lap) % len(self._words)
            head, tail = self._words[first], self._words[second]
            vector = self._vectors[first] + self._vectors[second]
            yield " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :]), vector / np.linalg.norm(vector)


def filled_folder(parent: Path, corpus: Corpus, **tenants: int) -> Path:
    """A data folder whose tenants hold so many memories. One that an earlier run finished is used again."""
    folder = parent / derived_id(corpus.name, tenants)
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        shutil.rmtree(draft, ignore_errors=True)
        with closing(LocalWiring(Settings(data_dir=draft))) as wiring:
            poster(wiring)("CreateMemoryStore", {"memoryStoreName": STORE})
            for tenant, count in tenants.items():
                progress(f"Filling a tenant with {count:,} memories")
                fill(wiring, STORE, tenant, corpus.memories(count))
        draft.rename(folder)
    return folder


def fill(wiring: LocalWiring, store_name: str, tenant: str, memories: Iterator[tuple[str, Vector]]) -> None:
    store = existing(wiring.db.view().get(Store, Store.key_for(store_name)))
    while batch := list(islice(memories, _PER_RUN)):
        scope = Scope(APP, tenant, "chat", new_id())
        stored = [(text, StoredVector.of(vector, wiring.embedder.space)) for text, vector in batch]
        wiring.indexer.commit(Tenant.of(store.id, scope), partial(_create, scope, stored), Deadline.after(60))


def _create(scope: Scope, memories: Sequence[tuple[str, StoredVector]], tx: TenantTransaction) -> None:
    cause = Cause(by="task", id=scope.run, action="ADD", at_ms=tx.now_ms)
    for number, (text, vector) in enumerate(memories, 1):
        fact = Fact(text=text, speaker="user", effective=EffectiveTime(at_ms=tx.now_ms))
        source = Source(agent=scope.agent, run=scope.run, message_id=new_id(), message=number, part=0, at_ms=tx.now_ms)
        draft = changes.Draft(id=new_id(), fact=fact, vector=vector, sources=(source,), memcell_id=scope.run)
        changes.create(tx, scope, draft, cause)
