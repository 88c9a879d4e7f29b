"""Removing all the data of a deleted store."""

from collections.abc import Iterator

from dreamstore.core.deadline import Deadline
from dreamstore.core.scope import ScopePattern
from dreamstore.core.time import MINUTE_MS
from dreamstore.features.audit.rows import SHARDS, audit_partition
from dreamstore.features.audit.trail import Trail
from dreamstore.features.dreams.purging import delete_some_dreams
from dreamstore.features.erasure.purge import Batch, past
from dreamstore.features.erasure.rows import upkeep_partition
from dreamstore.features.erasure.scrubber import LOOK_AGAIN_MS, Scrubber
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest.budget import budget_partition
from dreamstore.features.stores.rows import RECEIPT_SHARDS, RetentionTimer, StorePurge, receipt_partition
from dreamstore.jobs.workflow import STAGE_SECONDS, Outcome
from dreamstore.ports.table import Key, Range
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import Marker, Rebuilding
from dreamstore.storage.keys import join
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import DirectoryEntry, Head, TenantTransaction
from dreamstore.storage.transaction import Transaction

_SECOND_PASS_MS = MINUTE_MS
"""No write waits on the store's row, so requests that began before the deletion may land for this long."""


def purge_store(
    job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer, trail: Trail, scrubber: Scrubber
) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)
    purge = db.transact(lambda tx: _renew(tx, key, job)) if key else None
    if key is None or purge is None:
        return Outcome.STOP
    shift = deadline.at_most(STAGE_SECONDS / 2)
    for _ in _batches(job.store, db, indexer, trail, deadline):
        if not shift.remaining:
            return Outcome.AGAIN
    # The audit table names tenants but holds no text, so it is rewritten just once.
    scrubbed = scrubber.scrub(join(purge.id, purge.passes)) is None and (not purge.passes or trail.db.table.scrub())
    db.transact(lambda tx: _end_pass(tx, key, job, scrubbed=scrubbed))
    return Outcome.STOP


def _batches(store: str, db: Database, indexer: Indexer, trail: Trail, deadline: Deadline) -> Iterator[None]:
    """Delete, and yield after each batch. What is deleted is the only cursor. Jobs go first, which stops them."""
    yield from _cleared(db, RetentionTimer.key_for(store).partition)
    yield from _cleared(db, upkeep_partition(store))
    while db.transact(lambda tx: delete_some_dreams(tx, store)):
        yield
    for tenant in tenants_in(db, store, ScopePattern()):
        while indexer.commit(tenant, _delete_some_of_tenant, deadline):
            yield
    yield from _cleared(db, budget_partition(store))
    for shard in range(RECEIPT_SHARDS):
        yield from _cleared(db, receipt_partition(store, shard))
    for shard in range(SHARDS):
        yield from _cleared(trail.db, audit_partition(store, shard))


def _delete_some_of_tenant(tx: TenantTransaction) -> bool:
    """Markers stay until the index has caught up. The head goes last, and with it the way to find the tenant.

    A write may land just before the head goes, so only a look after that can find the tenant empty.
    """
    batch, tenant = Batch(tx), tx.tenant

    def delete(record: Record) -> bool:
        return isinstance(record, Head | Marker) or batch.remove([record.key])

    for after in ("", past(join(Marker.kind))):
        batch.walk(Range(tenant.partition), after, delete)
        if batch.removed:
            return True
    batch.remove([Head.key_for(tenant), Rebuilding(tenant=tenant).key, DirectoryEntry(tenant=tenant).key])
    return bool(batch.removed)


def _cleared(db: Database, partition: str) -> Iterator[None]:
    while db.transact(lambda tx: Batch(tx).clear(Range(partition))):
        yield


def _renew(tx: Transaction, key: Key, job: JobRef) -> StorePurge | None:
    purge = StorePurge.held(tx, key, job)
    if purge is None:
        return None
    tx.put(purge.changed(claim=purge.claim.advanced(tx.now_ms)))
    return purge


def _end_pass(tx: Transaction, key: Key, job: JobRef, *, scrubbed: bool) -> None:
    purge = StorePurge.held(tx, key, job)
    if purge is None:
        return
    if not scrubbed:
        tx.put(purge.changed(claim=purge.claim.resting_until(tx.now_ms + LOOK_AGAIN_MS)))
    elif purge.passes:
        tx.delete(key)
    else:
        tx.put(purge.changed(passes=1, claim=purge.claim.resting_until(tx.now_ms + _SECOND_PASS_MS)))
