"""A scope's tasks run one at a time, in the order of their writes."""

from dataclasses import dataclass

from dreamstore.features.ingest.rows import Task, TaskStatus
from dreamstore.jobs.claims import LEASE_MS
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.workflow import Outcome
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.tenants import TenantTransaction


@dataclass(frozen=True, slots=True)
class Progress:
    """What a stage's transaction came to. Its `successor` must be started after the commit."""

    outcome: Outcome
    successor: JobRef | None = None

    def conclude(self, launcher: Launcher) -> Outcome:
        if self.successor:
            launcher.start(self.successor)
        return self.outcome


def must_wait(tx: TenantTransaction, task: Task) -> bool:
    """If so, the task is put to rest until its predecessor ends and starts it."""
    predecessor = tx.get(Task, task.key_at(task.number - 1))
    if predecessor is None or predecessor.ended_ms is not None:
        return False
    reason = predecessor.claim.error if predecessor.is_over_budget else None
    tx.put(task.changed(claim=task.claim.resting_until(tx.now_ms + LEASE_MS).changed(error=reason)))
    return True


def end(tx: TenantTransaction, task: Task, status: TaskStatus) -> Progress:
    tx.put(task.changed(status=status, ended_ms=tx.now_ms, updated_ms=tx.now_ms))
    successor = tx.get(Task, task.key_at(task.number + 1))
    if successor is None or successor.status != "queued":
        tx.guard(task.key_at(task.number + 1))  # Or one written meanwhile could see this task unfinished, and rest.
        return Progress(Outcome.STOP)
    successor = successor.changed(claim=successor.claim.next_attempt(tx.now_ms))
    tx.put(successor)
    return Progress(Outcome.STOP, successor.ref)
