"""RetryMemoryTask."""

from dreamstore.core.errors import Conflict
from dreamstore.core.scope import Confinement
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.ingest import wire
from dreamstore.features.ingest.rows import SeenMessage, Task
from dreamstore.features.ingest.tasks import visible_task
from dreamstore.features.memories.rows import Message
from dreamstore.features.stores.rows import Store
from dreamstore.features.stores.scopes import enter_scope
from dreamstore.jobs.claims import Claim
from dreamstore.jobs.launcher import Launcher
from dreamstore.storage.database import Database
from dreamstore.storage.tenants import TenantTransaction


def retry_memory_task(
    request: wire.RetryMemoryTaskRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    db: Database,
    launcher: Launcher,
) -> wire.RetryMemoryTaskReply:
    """Resume a task that is `failed` or `needs_reconcile`. It goes to the end of its scope's queue."""
    found = visible_task(request.request_id, store, confinement, note, db)
    task = db.change(found.tenant, lambda tx: _requeue(tx, found))
    launcher.start(task.ref)
    return wire.RetryMemoryTaskReply(memory_store_name=store.name, task=wire.TaskView.of(task))


def _requeue(tx: TenantTransaction, found: Task) -> Task:
    task = tx.get(Task, found.key)
    if task is None:
        raise Conflict("the task has just been retried or erased")
    if task.status not in ("failed", "needs_reconcile"):
        raise Conflict(f"only a task that is failed or needs_reconcile can be retried, and this one is {task.status}")
    counters = enter_scope(tx, task.scope)
    tx.put(counters.changed(next_task=counters.next_task + 1))
    tx.delete(task.key)
    requeued = task.changed(
        number=counters.next_task,
        messages=_still_its_own(tx, task, counters.next_task),
        status="queued",
        claim=Claim.first(tx.now_ms).changed(attempt=task.claim.attempt + 1),
        reconcile_error=None,
        ended_ms=None,
        updated_ms=tx.now_ms,
    )
    tx.put(requeued)
    return requeued


def _still_its_own(tx: TenantTransaction, task: Task, new_number: int) -> tuple[int, ...]:
    """A message that was sent again after the failure belongs to the later task."""
    keys = [Message.key_in(task.store, task.scope, number) for number in task.messages]
    tx.load(keys)
    messages = [message for key in keys if (message := tx.get(Message, key))]
    marks = {message.number: SeenMessage.of(message, task.number).key for message in messages}
    tx.load(marks.values())
    own = []
    for number, key in marks.items():
        seen = tx.get(SeenMessage, key)
        if seen is None or seen.task == task.number:
            own.append(number)
            if seen:
                tx.put(seen.changed(task=new_number))
    return tuple(own)
