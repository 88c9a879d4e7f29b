"""Loading an export. The whole file is checked before anything is written, and a load that is cut short goes on."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader
from typing import IO

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Conflict, InvalidRequest
from dreamstore.core.ids import new_id
from dreamstore.core.wire import STORE_NAME
from dreamstore.features.erasure.purge import past
from dreamstore.features.erasure.rows import Oldest
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.maintenance import lines
from dreamstore.features.maintenance.lines import Line
from dreamstore.features.maintenance.rows import ImportCursor
from dreamstore.features.maintenance.vectors import embedded_anew
from dreamstore.features.maintenance.walks import CALL_SECONDS
from dreamstore.features.stores.operations import RETENTION_ROUND_MS, time_retention
from dreamstore.features.stores.rows import DreamTimer, Store
from dreamstore.jobs.claims import Claim
from dreamstore.ports.models import Embedder
from dreamstore.ports.table import MAX_WRITE_BYTES, Range
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import Marker
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.records import Record, TenantRecord
from dreamstore.storage.tenants import Head, TenantTransaction
from dreamstore.storage.transaction import Transaction

_ROWS_AT_ONCE = 45  # Each may bring a locator, and a transaction holds 100 actions.
_BYTES_AT_ONCE = MAX_WRITE_BYTES // 2


@dataclass(frozen=True, slots=True)
class Checked:
    """A sound file, and where it will go."""

    store: Store
    is_new: bool
    cursor: ImportCursor
    records: int


def check(db: Database, file: BufferedReader, store_name: str | None, advance: Callable[[], None]) -> Checked:
    if store_name is not None and not STORE_NAME.fullmatch(store_name):
        raise InvalidRequest("a store's name is 1 to 32 letters, digits or underscores")
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    exported = next(lines.read(file, new_id(), "")).record
    assert isinstance(exported, Store)
    exported = exported.changed(name=store_name or exported.name)
    view = db.view()
    store = view.get(Store, exported.key) or exported
    if (store.storage_mode, store.has_input_type) != (exported.storage_mode, exported.has_input_type):
        raise Conflict(f"the store {store.name} exists, and is of another kind than the export: give another --store")
    fresh = ImportCursor(store=store.id, digest=digest)
    cursor = view.get(ImportCursor, fresh.key) or fresh
    file.seek(0)
    count = 0
    for number, record, _ in lines.read(file, store.id, store.name):
        if isinstance(record, Head) and store is not exported and number > cursor.line:
            _require_empty(db.view_of(record.tenant), number)
        count += 1
        advance()
    return Checked(store, store is exported, cursor, count)


def load(
    checked: Checked, file: IO[bytes], db: Database, indexer: Indexer, embedder: Embedder, advance: Callable[[], None]
) -> None:
    store, cursor = checked.store, checked.cursor
    if checked.is_new:
        db.transact(lambda tx: _create(tx, store))
    file.seek(0)

    def waiting() -> Iterator[Line]:
        for line in lines.read(file, store.id, store.name):
            advance()
            if line.number > checked.cursor.line and not isinstance(line.record, Store):
                yield line

    for batch in _batches(waiting()):
        records = embedded_anew([line.record for line in batch], embedder)
        moved = [line._replace(record=record) for line, record in zip(batch, records, strict=True)]
        cursor = _commit(moved, store, cursor, db, indexer)
    db.transact(lambda tx: _finish(tx, store, cursor))


def _batches(waiting: Iterable[Line]) -> Iterator[list[Line]]:
    batch: list[Line] = []
    for line in waiting:
        full = len(batch) == _ROWS_AT_ONCE or sum(each.size for each in batch) > _BYTES_AT_ONCE
        if batch and (full or isinstance(line.record, Head) or _tenant_of(line.record) != _tenant_of(batch[0].record)):
            yield batch
            batch = []
        batch.append(line)
    yield from filter(None, [batch])


def _tenant_of(record: Record) -> Tenant | None:
    return record.tenant if isinstance(record, Head | TenantRecord) else None


def _commit(batch: Sequence[Line], store: Store, before: ImportCursor, db: Database, indexer: Indexer) -> ImportCursor:
    def write(tx: Transaction, rest: Sequence[Line], epoch: int) -> ImportCursor:
        tx.load([store.key, before.key, *(key for _, each, _ in rest for key in (each.key, *each.locators()))])
        _require_store(tx, store)
        if (tx.get(ImportCursor, before.key) or before.changed(line=0)).line != before.line:
            raise Conflict("another import of this file is at work")
        for line in rest:
            _put(tx, line, epoch)
        after = before.changed(line=batch[-1].number, epoch=epoch)
        tx.put(after)
        return after

    def write_tenant(tx: TenantTransaction) -> ImportCursor:
        tx.delete(Oldest(tenant=tx.tenant).key)  # These rows may be older than any that retention has seen.
        number, first, _ = batch[0]
        if isinstance(first, Head):
            _require_empty(tx, number)
            # Numbers start from the epoch, so it may not fall below the one in which the records were numbered.
            tx.put(tx.head.changed(epoch=max(tx.head.epoch, first.epoch)))
            return write(tx, batch[1:], tx.head.epoch)
        if tx.head.epoch != before.epoch:
            raise Conflict(
                f"line {number}: an erasure has reached this tenant since its import began, and going on could bring"
                " back what was erased: import into another --store"
            )
        return write(tx, batch, before.epoch)

    if tenant := _tenant_of(batch[0].record):
        return indexer.commit(tenant, write_tenant, Deadline.after(CALL_SECONDS))
    return db.transact(lambda tx: write(tx, batch, before.epoch))


def _put(tx: Transaction, line: Line, epoch: int) -> None:
    record = line.record
    held = tx.get(Record, record.key)
    if isinstance(record, TenantRecord):
        if held or any(map(tx.stored, record.locators())):
            raise Conflict(f"line {line.number}: the store already holds this record, or another with its id")
        tx.put(record.changed(epoch=epoch))
    elif held is None:  # A Dream over several tenants outlasts their erasure, and may be there.
        tx.put(record)


def _require_empty(view: TenantTransaction, number: int) -> None:
    """Two histories of one tenant would number their records alike."""
    tenant = view.tenant
    starts = (None, past(join(Marker.kind)))
    first = [key for after in starts for key in view.keys(Range(tenant.partition, after=after), 2)[0]]
    if view.head.fences or any(isinstance(view.stored(key), TenantRecord) for key in first):
        raise Conflict(
            f"line {number}: the store already holds the tenant {tenant.name!r} of the app {tenant.app!r}:"
            " erase it first, or give another --store"
        )


def _require_store(tx: Transaction, store: Store) -> Store:
    current = tx.get(Store, store.key)
    if current is None or current.id != store.id:
        raise Conflict("the store was deleted during the import")
    return current


def _create(tx: Transaction, store: Store) -> None:
    if tx.get(Store, store.key):
        raise Conflict("memory store already exists")
    tx.put(store)
    time_retention(tx, store, tx.now_ms + RETENTION_ROUND_MS)


def _finish(tx: Transaction, store: Store, cursor: ImportCursor) -> None:
    """Only now does the store's schedule begin, so that no Dream reads half a tenant."""
    tx.delete(cursor.key)
    if _require_store(tx, store).dream_schedule and tx.stored(DreamTimer.key_for(store.id)) is None:
        claim = Claim(due_ms=tx.now_ms, resting=True)
        tx.put(DreamTimer(store=store.id, id=new_id(), claim=claim, store_name=store.name))
