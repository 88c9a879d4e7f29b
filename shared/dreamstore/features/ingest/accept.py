"""AddMemories: one transaction keeps the messages and their task, and only then is the write acknowledged."""

import time

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Unavailable
from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Confinement, Scope
from dreamstore.core.time import format_ms, format_time
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.ingest.rows import SeenMessage, Task
from dreamstore.features.ingest.tasks import find_task
from dreamstore.features.ingest.wire import AddMemoriesReply, AddMemoriesRequest
from dreamstore.features.memories.rows import Message
from dreamstore.features.stores.receipts import ClientToken
from dreamstore.features.stores.rows import ScopeRecord, Store
from dreamstore.features.stores.scopes import enter_scope
from dreamstore.jobs.claims import Claim
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.runner import Runner
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

_LONGEST_POLL_SECONDS = 0.25


def add_memories(
    request: AddMemoriesRequest,
    *,
    request_id: str,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    launcher: Launcher,
    runner: Runner,
) -> AddMemoriesReply:
    """Store messages, and extract memories from them in the background or, with `sync`, before replying."""
    scope = request.scope.for_write(confinement)
    token = ClientToken.of(request.client_token, request, store.id, confinement)

    def accept(tx: TenantTransaction) -> Task | str:
        marks = [SeenMessage.key_for(store.id, scope, m.message_id, m.content) for m in request.said if m.message_id]
        tx.load([ScopeRecord.key_for(store.id, scope), *marks, *([token.key] if token else [])])
        if token and (first := token.redeem(tx, request_id)) != request_id:
            return first
        return _queue(tx, request, request_id, store, scope)

    accepted = db.change(Tenant.of(store.id, scope), accept)
    if isinstance(accepted, str):
        task_id, task = accepted, find_task(db, store.id, accepted)
    else:
        task_id, task = accepted.id, accepted
        if not request.sync:
            launcher.start(task.ref)
        elif not runner.run_inline(task.ref, deadline):
            launcher.hand_over(task.ref)
    if request.sync and task:
        task = _awaited(db, task, deadline)
    reply = _reply(store, scope, task_id, task, request.sync)
    note.target_id, note.ingest_status = task_id, reply.status
    if request.sync and task and task.status == "failed":
        raise Unavailable(f"the messages are stored, but task {task_id} could not extract them: {task.claim.error}")
    return reply


def _queue(tx: TenantTransaction, request: AddMemoriesRequest, task_id: str, store: Store, scope: Scope) -> Task:
    counters = enter_scope(tx, scope)
    number = counters.next_message
    to_extract = {}
    for position, given in enumerate(request.said):
        seen = None
        if given.message_id:
            seen = tx.get(SeenMessage, SeenMessage.key_for(store.id, scope, given.message_id, given.content))
        if seen:
            if seen.task != counters.next_task and _has_failed(tx, seen):
                tx.put(seen.changed(task=counters.next_task))
                to_extract[seen.source.message] = given.message_id
            continue
        moment = given.timestamp or request.reference_time
        message = Message(
            **tx.birth(scope),
            number=number,
            message_id=given.message_id or derived_id(task_id, "message", position),
            role=given.role,
            name=given.name,
            content=given.content,
            timestamp=format_time(moment) if moment else format_ms(tx.now_ms),
            metadata=request.metadata | given.metadata,
            interaction=request.interaction.given if request.interaction else None,
            created_ms=tx.now_ms,
        )
        tx.put(message)
        if given.message_id:
            tx.put(SeenMessage.of(message, counters.next_task))
        to_extract[number] = message.message_id
        number += 1
    task = Task(
        **tx.birth(scope),
        id=task_id,
        number=counters.next_task,
        store_name=store.name,
        message_ids=to_extract,
        messages=tuple(to_extract),
        claim=Claim.first(tx.now_ms),
        created_ms=tx.now_ms,
        updated_ms=tx.now_ms,
    )
    tx.put(task)
    tx.put(counters.changed(next_message=number, next_task=task.number + 1))
    return task


def _has_failed(tx: TenantTransaction, seen: SeenMessage) -> bool:
    """A client that sends a write again after an error expects it to be extracted this time."""
    task = tx.get(Task, Task.key_in(seen.store, seen.scope, seen.task))
    return task is not None and task.status == "failed"


def _awaited(db: Database, task: Task, deadline: Deadline) -> Task | None:
    pause = 0.005
    while (current := db.view_of(task.tenant).get(Task, task.key)) and _is_at_work(current) and deadline.remaining:
        time.sleep(min(pause, deadline.remaining))
        pause = min(pause * 2, _LONGEST_POLL_SECONDS)
    return current


def _is_at_work(task: Task) -> bool:
    return task.ended_ms is None and not task.is_over_budget


def _reply(store: Store, scope: Scope, task_id: str, task: Task | None, sync: bool) -> AddMemoriesReply:
    """A task that is gone was erased, and has nothing left to do."""
    ended = task is None or task.ended_ms is not None
    memory_ids = (task.memory_ids if task else ()) if sync and ended else None
    return AddMemoriesReply(
        memory_store_name=store.name,
        request_id=task_id,
        status="completed" if task is None else "running" if _is_at_work(task) else task.status,
        accepted_messages=len(task.message_ids) if task else 0,
        scope=ScopeView.of(scope),
        memcells_created=None if memory_ids is None else int(bool(memory_ids)),
        units_created=None if memory_ids is None else len(memory_ids),
        memory_ids=memory_ids,
    )
