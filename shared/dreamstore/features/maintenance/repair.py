"""Comparing the index with the table, mending it, and building it again. The table is always right."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Unavailable
from dreamstore.features.files.rows import Digest
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.maintenance.vectors import embedded_anew, foreign_texts
from dreamstore.features.maintenance.walks import CALL_SECONDS, pages, records, tenants
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.ports.models import Embedder
from dreamstore.ports.search_index import SearchIndex
from dreamstore.ports.table import Key, Range
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import IndexedRecord, Marker, Rebuilding
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

Fault = Literal["missing", "outdated", "stray", "otherModel", "unfinishedRebuild"]
INDEXED_KINDS = (Memory.kind, Turn.kind, Digest.kind)

_ROWS_AT_ONCE = 80  # One transaction may rewrite them all.
_REFS_AT_ONCE = 500
_LOOKS = 12


def close_searches(db: Database) -> None:
    """Every tenant's searches answer 503 from now until its documents are back."""
    for tenant in tenants(db):
        db.transact(lambda tx: _flag(tx, Rebuilding(tenant=tenant)))  # noqa: B023  Called at once.


def _flag(tx: Transaction, flag: Rebuilding) -> None:
    if tx.stored(flag.key) is None:
        tx.put(flag)


@dataclass(frozen=True, slots=True)
class Repair:
    db: Database
    index: SearchIndex
    indexer: Indexer
    embedder: Embedder
    advance: Callable[[int], None]
    """Told of each page of rows."""

    def verify(self, tenant: Tenant, *, mend: bool) -> Counter[Fault]:
        faults = self._compare(tenant, mend=mend)
        if self.db.view().stored(Rebuilding(tenant=tenant).key):
            faults["unfinishedRebuild"] += 1
            if mend:
                self._reopen(tenant)
        return faults

    def rebuild(self) -> None:
        """Fill an empty index, after `close_searches`. Vectors that were moved by an earlier try are not made again."""
        close_searches(self.db)  # Those that were first written to while the old index was being dropped.
        for tenant in tenants(self.db):
            for view, keys in pages(self.db, Range(tenant.partition), _ROWS_AT_ONCE):
                self._move(tenant, self._foreign(view, keys))
                self._push(tenant, [key.sort for key in keys if view.get(IndexedRecord, key)])
                self.advance(len(keys))
        for tenant in tenants(self.db):
            self._reopen(tenant)

    def _reopen(self, tenant: Tenant) -> None:
        """Let searches in once the index is seen to hold all."""
        began_ms = self.db.now_ms()
        for _ in range(_LOOKS):
            if not self._compare(tenant, mend=True, since_ms=began_ms):
                self.db.transact(lambda tx: tx.delete(Rebuilding(tenant=tenant).key))
                return
            time.sleep(self.index.lag_seconds)
        raise Unavailable("the search index does not show what was written to it: run `dreamstore verify --mend`")

    def _compare(self, tenant: Tenant, *, mend: bool, since_ms: int = 0) -> Counter[Fault]:
        """Changes from `since_ms` on may still be on their way to the index."""
        faults: Counter[Fault] = Counter()
        for view, keys in pages(self.db, Range(tenant.partition), _ROWS_AT_ONCE):
            foreign = self._foreign(view, keys)
            wrong = self._wrong(tenant, view, [key for key in keys if view.get(IndexedRecord, key)], since_ms)
            faults["otherModel"] += len(foreign)
            faults.update(wrong.values())
            if mend:
                self._move(tenant, foreign)
                self._push(tenant, wrong)
            self.advance(len(keys))
        for keys in self._documents(tenant):
            view = self.db.view()
            view.load(keys)
            wrong = self._wrong(tenant, view, [key for key in keys if view.revision(key) is None], since_ms)
            faults.update(wrong.values())
            if mend:
                self._push(tenant, wrong)
        return +faults

    def _documents(self, tenant: Tenant) -> Iterator[list[Key]]:
        for kind in INDEXED_KINDS:
            after = ""
            while refs := self.index.refs(tenant.partition, kind, after, _REFS_AT_ONCE, Deadline.after(CALL_SECONDS)):
                yield [Key(tenant.partition, ref) for ref in refs]
                after = refs[-1]

    def _wrong(self, tenant: Tenant, view: Transaction, keys: Sequence[Key], since_ms: int) -> dict[str, Fault]:
        """A change that is on its way to the index, or that was made since `view` read its row, is no fault."""
        suspects = set(self._differing(tenant, view, keys))
        for marker in records(self.db, Marker, tenant.rows(Marker.kind)) if suspects else ():
            suspects.difference_update(marker.refs if marker.made_ms >= since_ms else ())
        keys = [key for key in keys if key.sort in suspects]
        wrong, later = self._differing(tenant, view, keys), self.db.view()
        later.load(keys)
        unchanged = {key.sort for key in keys if later.revision(key) == view.revision(key)}
        return {ref: fault for ref, fault in wrong.items() if ref in unchanged}

    def _differing(self, tenant: Tenant, view: Transaction, keys: Sequence[Key]) -> dict[str, Fault]:
        refs = [key.sort for key in keys]
        shown = self.index.revisions(tenant.partition, refs, Deadline.after(CALL_SECONDS)) if refs else {}
        return {
            key.sort: "missing" if key.sort not in shown else "outdated" if view.revision(key) else "stray"
            for key in keys
            if shown.get(key.sort) != view.revision(key)
        }

    def _foreign(self, view: Transaction, keys: Sequence[Key]) -> list[Record]:
        return [each for key in keys if (each := view.stored(key)) and foreign_texts(each, self.embedder.space)]

    def _move(self, tenant: Tenant, foreign: Sequence[Record]) -> None:
        """A row that changes while it is being embedded is read again."""
        while foreign:
            moved = dict(zip((record.key for record in foreign), embedded_anew(foreign, self.embedder), strict=True))
            deadline = Deadline.after(CALL_SECONDS)
            foreign = self.indexer.commit(tenant, lambda tx: self._replace(tx, foreign, moved), deadline)  # noqa: B023

    def _replace(self, tx: TenantTransaction, before: Sequence[Record], moved: Mapping[Key, Record]) -> list[Record]:
        tx.load(moved)
        changed = []
        for record in before:
            if tx.stored(record.key) == record:
                tx.put(moved[record.key])
            else:
                changed.append(record.key)
        return self._foreign(tx, changed)

    def _push(self, tenant: Tenant, refs: Collection[str]) -> None:
        if refs:
            self.indexer.push(tenant, refs, Deadline.after(CALL_SECONDS))
