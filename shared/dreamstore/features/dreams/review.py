"""Applying and undoing a Dream's actions, on request."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import InvalidRequest, Throttled, Unavailable
from dreamstore.core.scope import Confinement
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.dreams import wire
from dreamstore.features.dreams.applying import NotUndone, apply_action, fail_action, undo_action
from dreamstore.features.dreams.operations import visible_dream
from dreamstore.features.dreams.rows import Action, Dream
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.stores.rows import Store
from dreamstore.storage.database import Database


def apply_memory_dream_actions(
    request: wire.ApplyMemoryDreamActionsRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
) -> wire.ApplyMemoryDreamActionsReply:
    """Apply proposed actions, each whole or not at all. One whose memories have changed since is skipped."""
    dream = _reviewable(visible_dream(db.view(), store, request.dream_id, confinement, note))
    if request.applier:
        note.summary["applier"] = request.applier
    results = []
    for action_id, action in _named(db, dream, request.action_ids):
        if action is None:
            results.append(wire.ActionResult(action_id=action_id, status="not_found"))
            continue
        deadline.check("applying actions; those already applied stay so, so ask again")
        action = _applied(action, request.applier or None, db, indexer, deadline)
        results.append(
            wire.ActionResult(
                action_id=action_id,
                status=action.status,
                memory_id=action.result_id if action.status == "applied" else None,
                skipped_reason=action.skipped_reason,
                error=action.error,
            )
        )
    counts = Counter(result.status for result in results)
    return wire.ApplyMemoryDreamActionsReply(
        memory_store_name=store.name,
        dream_id=dream.id,
        applied=counts["applied"],
        skipped=counts["skipped"],
        failed=counts["failed"],
        not_found=counts["not_found"],
        results=results,
    )


def undo_memory_dream_actions(
    request: wire.UndoMemoryDreamActionsRequest,
    *,
    request_id: str,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
) -> wire.UndoMemoryDreamActionsReply:
    """Restore what applied actions changed. An action whose result has changed since is left as it is."""
    dream = _reviewable(visible_dream(db.view(), store, request.dream_id, confinement, note))

    def undo(action_id: str, action: Action | None) -> wire.ActionUndoResult:
        if action is None:
            return wire.ActionUndoResult(action_id=action_id, status="not_found")
        deadline.check("undoing actions; those already undone stay so, so ask again")
        try:
            restored = indexer.commit(action.tenant, lambda tx: undo_action(tx, action, request_id), deadline)
        except NotUndone as refusal:
            return wire.ActionUndoResult(action_id=action_id, status="skipped", reason=str(refusal))
        return wire.ActionUndoResult(action_id=action_id, status="undone", restored_memory_ids=restored)

    chosen = _named(db, dream, request.action_ids) if request.action_ids else _all_applied(db, dream)
    results = [undo(action_id, action) for action_id, action in chosen]
    undone = sum(result.status == "undone" for result in results)
    return wire.UndoMemoryDreamActionsReply(
        memory_store_name=store.name, dream_id=dream.id, undone=undone, skipped=len(results) - undone, results=results
    )


def _reviewable(dream: Dream) -> Dream:
    if dream.options.task_type != "memory":
        raise InvalidRequest("EMIT_SKILL and EMIT_PROFILE actions change no memory, so none can be applied or undone")
    return dream


def _named(db: Database, dream: Dream, action_ids: Sequence[str]) -> Iterable[tuple[str, Action | None]]:
    keys = {action_id: dream.action_key(action_id) for action_id in action_ids}
    view = db.view()
    view.load(filter(None, keys.values()))
    return [(action_id, view.get(Action, key) if key else None) for action_id, key in keys.items()]


def _all_applied(db: Database, dream: Dream) -> Iterable[tuple[str, Action | None]]:
    actions = db.view().each(Action, dream.rows(Action.kind, descending=True), batch=500)
    return ((dream.action_id(action.number), action) for action in actions if action.status == "applied")


def _applied(action: Action, applier: str | None, db: Database, indexer: Indexer, deadline: Deadline) -> Action:
    try:
        return indexer.commit(action.tenant, lambda tx: apply_action(tx, action, applier), deadline)
    except (Throttled, Unavailable) as error:
        reason = str(error)
    return db.change(action.tenant, lambda tx: fail_action(tx, action, reason))
