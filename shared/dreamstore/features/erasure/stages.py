"""The work of an erasure: remove what its fence hides, lower the fence, and wait for the index and the disk.

A tenant's erasures run one at a time, oldest first, so that none removes a chain that another is still mending.
An erasure is never given up: it goes on until whatever was in its way is mended.
"""

from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile

from dreamstore.core.deadline import Deadline
from dreamstore.features.dreams.rows import Emission
from dreamstore.features.erasure.dreams import erase_from_dreams
from dreamstore.features.erasure.purge import Batch, tied_to
from dreamstore.features.erasure.relatives import Relatives
from dreamstore.features.erasure.rows import Erasure
from dreamstore.features.erasure.scrubber import LOOK_AGAIN_MS, Scrubber
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest.rows import Decision, Task
from dreamstore.features.memories.facts import Cause
from dreamstore.features.memories.rows import Memory, MemoryState, PastMemory, Turn
from dreamstore.jobs.claims import LEASE_MS
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.workflow import STAGE_SECONDS, Outcome
from dreamstore.ports.table import Key, Range
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import Marker
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import Record, TenantRecord
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

DECISIONS = "decision"
"""Counted like a kind of row."""

_ERASED = "erased"
_INDEX_BEHIND = "the search index is not yet known to have dropped its documents"
_SETTLED_AT_ONCE = 50


def erase_rows(job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer, launcher: Launcher) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)
    erasure = Erasure.held(db.view(), key, job)
    if key is None or erasure is None:
        return Outcome.STOP
    shift = deadline.at_most(STAGE_SECONDS / 2)
    while erasure.phase != "index":
        erasure = indexer.commit(erasure.tenant, lambda tx: _step(tx, key, job), deadline)
        if erasure is None:
            return Outcome.STOP
        if not shift.remaining:
            return Outcome.AGAIN
    for fence in db.view_of(erasure.tenant).head.fences[:1]:
        launcher.restart(Erasure.key_for(erasure.tenant, fence), when=lambda waiting: waiting.claim.resting)
    return Outcome.DONE


def finish_erasure(job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer, scrubber: Scrubber) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)
    erasure = Erasure.held(db.view(), key, job)
    if key is None or erasure is None:
        return Outcome.STOP
    indexer.settle(_unsettled(db, erasure.tenant, erasure.changed_ms), deadline)
    reason = _INDEX_BEHIND if _unsettled(db, erasure.tenant, erasure.changed_ms) else scrubber.scrub(erasure.id)

    def conclude(tx: Transaction) -> None:
        if current := Erasure.held(tx, key, job):
            claim = current.claim.resting_until(tx.now_ms + LOOK_AGAIN_MS).changed(error=reason)
            tx.put(current.changed(claim=claim, ended_ms=None if reason else tx.now_ms))

    db.transact(conclude)
    return Outcome.STOP


def _unsettled(db: Database, tenant: Tenant, until_ms: int) -> list[Marker]:
    markers = db.view().each(Marker, tenant.rows(Marker.kind), _SETTLED_AT_ONCE)
    return list(islice(takewhile(lambda marker: marker.made_ms <= until_ms, markers), _SETTLED_AT_ONCE))


def _step(tx: TenantTransaction, key: Key, job: JobRef) -> Erasure | None:
    """Commit one batch with its cursor and its counts. `None` ends this attempt."""
    erasure = Erasure.held(tx, key, job)
    if erasure is None or erasure.phase == "index":
        return erasure
    if tx.head.fences[0] != erasure.fence:
        tx.put(erasure.changed(claim=erasure.claim.resting_until(tx.now_ms + LEASE_MS)))
        return None
    batch = Batch(tx)
    relatives = Relatives(batch, erasure.fence, Cause(by="erasure", id=erasure.id, action="RESTORE", at_ms=tx.now_ms))
    erasure = _advanced(batch, relatives, erasure).changed(
        erased=dict(Counter(erasure.erased) + batch.removed),
        restored=erasure.restored + relatives.restored,
        changed_ms=max(erasure.changed_ms, tx.now_ms),
        claim=erasure.claim.advanced(tx.now_ms),
    )
    tx.put(erasure)
    return erasure


def _advanced(batch: Batch[TenantTransaction], relatives: Relatives, erasure: Erasure) -> Erasure:
    tx = batch.tx
    if erasure.phase == "dreams":
        following = "rows" if erasure.takes_all else "relatives"
        return erase_from_dreams(batch, erasure) or erasure.changed(phase=following, after="")
    if erasure.phase == "relatives":
        after = batch.walk_kinds(tx.tenant, [Memory.kind, PastMemory.kind], erasure.after, relatives.mend)
        return erasure.changed(phase="rows" if after is None else "relatives", after=after or "")
    after = batch.walk(Range(tx.tenant.partition), erasure.after, _eraser(batch, relatives, erasure))
    if after is None:
        tx.put(tx.head.changed(fences=tx.head.fences[1:]))
    return erasure.changed(phase="index" if after is None else "rows", after=after or "")


def _eraser(batch: Batch[TenantTransaction], relatives: Relatives, erasure: Erasure) -> Callable[[Record], bool]:
    tx = batch.tx

    def erase(record: Record) -> bool:
        if not isinstance(record, TenantRecord):
            return True
        if not erasure.fence.hides(record):
            if isinstance(record, Task):
                _blank_decisions(batch, record, erasure)
            orphaned = isinstance(record, Emission) and tx.stored(record.action_key) is None
            return not orphaned or batch.remove([record.key])
        if isinstance(record, MemoryState) and record.locators() and not erasure.takes_all:
            # A turn that repeats the memory is another message's, and stays if that message does.
            if not batch.remove(tied_to(tx, record, sparing=Turn.kind)) or batch.full:
                return False
            if relatives.step_back(record):
                batch.removed[record.kind] += 1
                return True
        return batch.remove([record.key])

    return erase


def _blank_decisions(batch: Batch[TenantTransaction], task: Task, erasure: Erasure) -> None:
    """A task that brought other messages too stays. Its decisions keep their places, by which other rows name them."""
    fence = erasure.fence
    if fence.message_ids is None or task.epoch >= fence.epoch or not erasure.pattern.matches(task.scope):
        return
    erased = {number for number, message_id in task.message_ids.items() if message_id in fence.message_ids}
    decisions = tuple(
        Decision(outcome="REJECT", reason=_ERASED, places=decision.places)
        if any(number in erased for number, _ in decision.places)
        else decision
        for decision in task.decisions
    )
    if blanked := sum(old != new for old, new in zip(task.decisions, decisions, strict=True)):
        batch.put(task.changed(decisions=decisions))
        batch.removed[DECISIONS] += blanked
