"""Reading extraction tasks."""

from dreamstore.core.errors import InvalidRequest, NotFound
from dreamstore.core.paging import Pager
from dreamstore.core.scope import Confinement
from dreamstore.core.time import within
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.ingest import wire
from dreamstore.features.ingest.rows import Task
from dreamstore.features.memories.rows import RejectedText
from dreamstore.features.stores.rows import Store
from dreamstore.storage.database import Database, owner_of
from dreamstore.storage.listing import read_scopes_page


def get_memory_task(
    request: wire.GetMemoryTaskRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.GetMemoryTaskReply:
    """Read the state of a write, and what it did with each candidate memory."""
    pattern = request.scope.pattern(confinement) if any(request.scope.fields) else None
    task = visible_task(request.request_id, store, confinement, note, db)
    if pattern and not pattern.matches(task.scope):
        raise InvalidRequest("scope does not match the task's scope")
    return wire.GetMemoryTaskReply(memory_store_name=store.name, task=wire.TaskView.of(task, _rejected_texts(db, task)))


def list_memory_tasks(
    request: wire.ListMemoryTasksRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> wire.ListMemoryTasksReply:
    """List tasks, scope by scope and newest first."""
    pattern = request.scope.pattern(confinement)

    def wanted(task: Task) -> bool:
        in_time = within(task.created_ms, request.min_timestamp, request.max_timestamp)
        return in_time and request.status in ("", task.status)

    page = read_scopes_page(db, Task, store.id, pattern, pager.start, request.limit, wanted, descending=True)
    return wire.ListMemoryTasksReply(
        memory_store_name=store.name,
        tasks=[wire.TaskView.of(task) for task in page.items],
        scope=ScopeView.of(pattern),
        next_token=pager.token(page.next),
    )


def visible_task(task_id: str, store: Store, confinement: Confinement, note: AuditNote, db: Database) -> Task:
    task = find_task(db, store.id, task_id)
    if task is None or not confinement.admits(task.scope):
        raise NotFound("task not found")
    note.scope, note.target_id = task.scope, task.id
    return task


def _rejected_texts(db: Database, task: Task) -> dict[int, str]:
    keys = [
        RejectedText.key_in(task.store, task.scope, *decision.places[0], task.id, position)
        for position, decision in enumerate(task.decisions)
        if decision.reason == "unsupported"
    ]
    if not keys:
        return {}
    view = db.view_of(task.tenant)
    view.load(keys)
    return {kept.position: kept.text for key in keys if (kept := view.get(RejectedText, key))}


def find_task(db: Database, store_id: str, task_id: str) -> Task | None:
    key = db.locate(store_id, Task.workflow, task_id)
    return db.view_of(owner_of(key)).get(Task, key) if key else None
