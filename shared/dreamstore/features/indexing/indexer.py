"""Copies committed changes to the index, and drops each marker once that is safe."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError
from dreamstore.core.ids import shard_of
from dreamstore.core.time import SECOND_MS
from dreamstore.core.words import terms
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document, SearchIndex
from dreamstore.ports.table import MAX_WRITE_ACTIONS, Delete, Key, WriteConflict
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import IndexedRecord, Marker
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

log = logging.getLogger(__name__)
T = TypeVar("T")

PUSH_SECONDS = 30
SETTLE_MS = 3 * PUSH_SECONDS * SECOND_MS
"""By this age of a marker, no push that read an older state of its rows can still be under way."""
_TIDIED_AT_ONCE = 20


class Indexer:
    def __init__(self, db: Database, index: SearchIndex, space: EmbeddingSpace, metrics: Metrics) -> None:
        self._db = db
        self._index = index
        self._space = space
        self._metrics = metrics
        self._locks = [threading.Lock() for _ in range(64)]

    def commit(self, tenant: Tenant, work: Callable[[TenantTransaction], T], deadline: Deadline) -> T:
        """As `Database.change`, then index what changed. If the index is down, the marker keeps the work for later."""
        result, tx = self._db.change(tenant, lambda tx: (work(tx), tx))
        if tx.marker:
            with self._failure_counted():
                self.push(tenant, tx.marker.refs, deadline)
                if not self._index.lag_seconds:
                    self._drop([tx.marker])
        return result

    def push(self, tenant: Tenant, refs: Collection[str], deadline: Deadline) -> None:
        """Make the index hold these rows as they are now."""
        with self._locks[shard_of(tenant.partition, len(self._locks))]:
            deadline = deadline.at_most(PUSH_SECONDS)
            view = self._db.view()
            view.load(Key(tenant.partition, ref) for ref in refs)
            puts, deletes = [], []
            for ref in refs:
                key = Key(tenant.partition, ref)
                if (record := view.get(IndexedRecord, key)) and (revision := view.revision(key)):
                    puts.append(self._document(record, revision))
                else:
                    deletes.append(ref)
            self._index.write(tenant.partition, puts, deletes, deadline)

    def settle(self, markers: Sequence[Marker], deadline: Deadline) -> None:
        """Redo the work of markers that the index does not show, and drop the others."""
        by_tenant = defaultdict(list)
        for marker in markers:
            by_tenant[marker.tenant].append(marker)
        for tenant, own in by_tenant.items():
            if deadline.remaining:
                with self._failure_counted():
                    self._settle(tenant, own, deadline)

    def tidy(self, tenant: Tenant, deadline: Deadline) -> None:
        """Settle a busy tenant's oldest markers between sweeps, as each of its searches has to read them."""
        if self._index.lag_seconds:
            view = self._db.view()
            oldest = islice(view.each(Marker, tenant.rows(Marker.kind), _TIDIED_AT_ONCE), _TIDIED_AT_ONCE)
            shown_by_ms = view.now_ms - 2 * self._index.lag_seconds * SECOND_MS
            with self._failure_counted():
                self.settle([marker for marker in oldest if marker.made_ms < shown_by_ms], deadline)

    def _settle(self, tenant: Tenant, markers: Sequence[Marker], deadline: Deadline) -> None:
        if not self._index.lag_seconds:
            self.push(tenant, _refs(markers), deadline)
            self._drop(markers)
            return
        view = self._db.view()
        view.load(Key(tenant.partition, ref) for ref in _refs(markers))
        shown = self._index.revisions(tenant.partition, _refs(markers), deadline)
        behind = {ref for ref in _refs(markers) if shown.get(ref) != view.revision(Key(tenant.partition, ref))}
        calm = [marker for marker in markers if marker.fresh or view.now_ms - marker.made_ms >= SETTLE_MS]
        # An older write may have landed last and not show yet, so rows that were replaced are pushed once more.
        if again := behind | _refs([marker for marker in calm if not marker.fresh]):
            self.push(tenant, again, deadline)
        self._drop([marker for marker in calm if behind.isdisjoint(marker.refs)])

    def _drop(self, markers: Sequence[Marker]) -> None:
        for start in range(0, len(markers), MAX_WRITE_ACTIONS):
            self._db.table.write([Delete(marker.key) for marker in markers[start : start + MAX_WRITE_ACTIONS]])

    def _document(self, record: IndexedRecord, revision: str) -> Document:
        return Document(
            ref=record.key.sort,
            revision=revision,
            kind=record.kind,
            agent=record.scope.agent,
            run=record.scope.run,
            metadata=record.labels,
            at_ms=record.at_ms,
            vector=record.vector.values(self._space),
            terms=terms(record.search_text),
        )

    @contextmanager
    def _failure_counted(self) -> Iterator[None]:
        try:
            yield
        except (DreamstoreError, WriteConflict) as error:
            log.warning("Index work was left for the next sweep: %s", error)
            self._metrics.add(Metric.INDEX_FAILURES)


def _refs(markers: Sequence[Marker]) -> set[str]:
    return {ref for marker in markers for ref in marker.refs}
