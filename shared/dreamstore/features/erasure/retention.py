"""A round of retention: remove a store's expired audit records, and then each tenant's expired data.

The table's own TTL is not used. It would leave documents in the index, and could not follow a changed setting.
"""

from collections.abc import Iterator, Mapping
from itertools import chain

from dreamstore.core.deadline import Deadline
from dreamstore.core.scope import ScopePattern
from dreamstore.core.settings import Settings
from dreamstore.core.time import DAY_MS, MINUTE_MS
from dreamstore.features.audit.rows import END_OF_TIME_MS, SHARDS, audit_partition
from dreamstore.features.audit.trail import Trail
from dreamstore.features.erasure.purge import Batch, keys_in, past, tied_to
from dreamstore.features.erasure.rows import Oldest
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest.rows import SeenMessage, Task
from dreamstore.features.memories.rows import Memory, MemoryState, Message, PastMemory, RejectedText, Turn
from dreamstore.features.stores.operations import RETENTION_ROUND_MS, find_store
from dreamstore.features.stores.rows import RetentionTimer
from dreamstore.jobs.workflow import STAGE_SECONDS, Outcome
from dreamstore.ports.table import Key, Range
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant, join, split
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

_KINDS = {"messages": [Message.kind], "memories": [Memory.kind, PastMemory.kind], "tasks": [Task.kind]}
_CLASSES = {kind: name for name, kinds in _KINDS.items() for kind in kinds}
_LATE_WRITE_MS = 10 * MINUTE_MS
"""A row that lands behind the cursor may be stamped this much before the walk began."""


def expire_data(
    job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer, trail: Trail, settings: Settings
) -> Outcome:
    timer = _held(db.view(), job)
    if timer is None:
        return Outcome.STOP
    store = find_store(db, timer.store_name, job.store)
    if store is None:
        db.transact(lambda tx: tx.delete(timer.key))
        return Outcome.STOP
    now_ms, shift = db.now_ms(), deadline.at_most(STAGE_SECONDS / 2)
    days = {"messages": store.message_ttl_days, "memories": store.memory_ttl_days}
    days["tasks"] = settings.task_retention_days
    cutoffs = {name: now_ms - kept * DAY_MS for name, kept in days.items() if kept}

    if settings.audit_retention_days and not timer.tenant:
        audit_cutoff_ms = now_ms - settings.audit_retention_days * DAY_MS
        for reached in _expire_audit(trail.db, store.id, audit_cutoff_ms, timer.after or ""):
            if not shift.remaining:
                return _pause(db, job, after=reached)
    for tenant in tenants_in(db, store.id, ScopePattern(), timer.tenant) if cutoffs else ():
        while indexer.commit(tenant, lambda tx: _step(tx, job, cutoffs), deadline) and shift.remaining:
            pass
        if not shift.remaining:
            return _pause(db, job, tenant=join(tenant.app, tenant.name))
    db.transact(lambda tx: _rest(tx, job, now_ms + RETENTION_ROUND_MS))
    return Outcome.STOP


def _rest(tx: Transaction, job: JobRef, until_ms: int) -> None:
    if timer := _held(tx, job):
        claim = timer.claim.resting_until(until_ms).changed(error=None)
        tx.put(timer.changed(claim=claim, tenant="", after=None, oldest_ms={}))


def _held(tx: Transaction, job: JobRef) -> RetentionTimer | None:
    return RetentionTimer.held(tx, RetentionTimer.key_for(job.store), job)


def _pause(db: Database, job: JobRef, **cursor: str) -> Outcome:
    def note(tx: Transaction) -> None:
        if timer := _held(tx, job):
            tx.put(timer.changed(claim=timer.claim.advanced(tx.now_ms), **cursor))

    db.transact(note)
    return Outcome.AGAIN


def _step(tx: TenantTransaction, job: JobRef, cutoffs: Mapping[str, int]) -> bool:
    """Commit one batch of a tenant with its cursor. Returns whether there is more to do."""
    blank, name = Oldest(tenant=tx.tenant), join(tx.tenant.app, tx.tenant.name)
    tx.load([blank.key, RetentionTimer.key_for(job.store)])
    timer, known = _held(tx, job), tx.get(Oldest, blank.key) or blank
    if timer is None:
        return False
    after, oldest = timer.after or "", {each: at_ms for each, at_ms in timer.oldest_ms.items() if each in cutoffs}
    if timer.tenant != name or not oldest:
        due = [each for each, cutoff_ms in cutoffs.items() if known.at_ms.get(each, 0) <= cutoff_ms]
        after, oldest = "", dict.fromkeys(due, tx.now_ms - _LATE_WRITE_MS)
    if not oldest:
        return False
    batch = Batch(tx)

    def expire(record: Record) -> bool:
        if not isinstance(record, Message | MemoryState | Task) or not tx.shows(record):  # That is an erasure's.
            return True
        each = _CLASSES[record.kind]
        if record.created_ms <= cutoffs[each] and not (isinstance(record, Task) and record.ended_ms is None):
            return batch.remove(chain(_traces(tx, record), [record.key]))
        oldest[each] = min(oldest[each], record.created_ms)
        return True

    reached = batch.walk_kinds(tx.tenant, [kind for each in oldest for kind in _KINDS[each]], after, expire)
    if reached is None:
        tx.put(known.changed(at_ms=known.at_ms | oldest))
    claim = timer.claim.advanced(tx.now_ms)
    tx.put(timer.changed(claim=claim, tenant=name, after=reached, oldest_ms={} if reached is None else oldest))
    return reached is not None


def _traces(tx: TenantTransaction, record: Record) -> Iterator[Key]:
    """What goes with a record. A memory takes its evidence, or a Dream would find the fact in it again."""
    if isinstance(record, Message):
        for kind in (Turn.kind, RejectedText.kind):
            yield from keys_in(tx, _of_message(tx.tenant, kind, record))
        yield SeenMessage.of(record, task=0).key
    elif isinstance(record, MemoryState) and record.locators():
        yield from tied_to(tx, record)
        for source in () if isinstance(record, PastMemory) and record.end.action == "MERGE" else record.sources:
            yield from keys_in(tx, RejectedText.range_for(tx.tenant, source))
            yield Turn.key_for(tx.tenant, source)


def _of_message(tenant: Tenant, kind: str, message: Message) -> Range:
    return Range(tenant.partition, join(kind, message.scope.agent, message.scope.run, message.number))


def _expire_audit(db: Database, store: str, cutoff_ms: int, start: str) -> Iterator[str]:
    """Step from tenant to tenant, whose records lie newest first. Yields a cursor after each batch."""
    for shard in range(SHARDS):
        if start >= past(join(shard)):
            continue
        partition = audit_partition(store, shard)
        after = start.removeprefix(join(shard)) if start.startswith(join(shard)) else ""
        while rows := db.table.query(Range(partition, after=after or None), 1).rows:
            tenant = join(*split(rows[0].key.sort)[:2])
            expired = Range(partition, tenant, tenant + join(END_OF_TIME_MS - cutoff_ms))
            if not db.transact(lambda tx: Batch(tx).clear(expired)):  # noqa: B023  Called at once.
                after = past(tenant)
            yield join(shard) + after
