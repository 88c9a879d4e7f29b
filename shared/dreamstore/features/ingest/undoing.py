"""UndoMemoryTask: take back what a write did to memories, unless they have changed since."""

from collections.abc import Sequence
from functools import partial

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Conflict
from dreamstore.core.scope import Confinement
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest import wire
from dreamstore.features.ingest.rows import Decision, Task
from dreamstore.features.ingest.tasks import visible_task
from dreamstore.features.memories import changes
from dreamstore.features.memories.facts import Cause
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.rows import Memory, MemoryState, PastMemory, Turn
from dreamstore.features.stores.rows import Store
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.tenants import TenantTransaction

_DECISIONS_AT_ONCE = 8  # Each may rewrite three memories of the largest size, in one transaction.
_TURNS_AT_ONCE = 90


def undo_memory_task(
    request: wire.UndoMemoryTaskRequest,
    *,
    request_id: str,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
) -> wire.UndoMemoryTaskReply:
    """Retire the memories that a write made, and restore those that it replaced. Its messages are kept."""
    task = visible_task(request.request_id, store, confinement, note, db)
    if task.ended_ms is None:
        raise Conflict(f"the task is still {task.status}: undo it once it has ended")
    changing = [decision for decision in reversed(task.decisions) if decision.is_new or decision.outcome == "DELETE"]
    results: list[wire.DecisionUndoResult] = []
    for start in range(0, len(changing), _DECISIONS_AT_ONCE):
        deadline.check("undoing a large write; ask again to undo the rest")
        some = changing[start : start + _DECISIONS_AT_ONCE]
        results += indexer.commit(task.tenant, partial(_undo_all, task, some, request_id), deadline)

    # Left as they are, the write's turns would still be evidence, and a Dream would draw the memories again.
    standing = [decision for decision, result in zip(changing, results, strict=True) if result.reason == "changed"]
    needed = {key for decision in standing for key in decision.turn_keys(task)}
    turns = sorted({key for decision in task.decisions for key in decision.turn_keys(task)} - needed)
    for start in range(0, len(turns), _TURNS_AT_ONCE):
        indexer.commit(task.tenant, partial(_delete_turns, turns[start : start + _TURNS_AT_ONCE]), deadline)
    undone = sum(result.status == "undone" for result in results)
    return wire.UndoMemoryTaskReply(
        memory_store_name=store.name, undone=undone, skipped=len(results) - undone, results=results[::-1]
    )


def _undo_all(
    task: Task, decisions: Sequence[Decision], request_id: str, tx: TenantTransaction
) -> list[wire.DecisionUndoResult]:
    cause = Cause(by="undo", id=request_id, action="DELETE", at_ms=tx.now_ms)
    return [_undo(tx, task, decision, cause) for decision in decisions]


def _undo(tx: TenantTransaction, task: Task, decision: Decision, cause: Cause) -> wire.DecisionUndoResult:
    made = last_state(tx, decision.memory_id) if decision.memory_id else None
    targets = [state for target_id in decision.target_ids if (state := last_state(tx, target_id))]
    retired = [state for state in targets if isinstance(state, PastMemory) and state.end.id == task.id]
    if decision.memory_id:
        obstacle = _obstacle(tx, task, made)
    else:
        obstacle = None if retired else "already_undone" if targets else "deleted"
    result = wire.DecisionUndoResult(
        outcome=decision.outcome, memory_id=decision.memory_id, status="skipped", reason=obstacle
    )
    if obstacle:
        return result
    if isinstance(made, Memory):
        changes.retire(tx, made, cause)
    restored = [changes.restore(tx, past, cause.changed(action="RESTORE")).id for past in retired]
    return result.model_copy(update={"status": "undone", "restored_ids": restored})


def _obstacle(tx: TenantTransaction, task: Task, made: MemoryState | None) -> str | None:
    """A later change that has itself been undone is no obstacle."""
    if made is None:
        return "deleted"
    if isinstance(made, PastMemory):
        return "already_undone" if made.end.by == "undo" else "changed"
    states = [*tx.each(PastMemory, tx.tenant.rows(PastMemory.kind, made.id)), made]
    written = [state for state in states if state.cause.id == task.id]
    return None if written and written[-1].fact == made.fact else "changed"


def _delete_turns(keys: Sequence[Key], tx: TenantTransaction) -> None:
    tx.load(keys)
    for key in keys:
        if tx.get(Turn, key):
            tx.delete(key)
