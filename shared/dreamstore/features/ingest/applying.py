"""Storing a page of steps. A plan may be stale by now, so each step looks at its targets again."""

from collections.abc import Sequence

from dreamstore.features.ingest.rows import Decision, Step, Task
from dreamstore.features.memories import changes
from dreamstore.features.memories.changes import Draft
from dreamstore.features.memories.facts import Action, Cause
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.storage.tenants import TenantTransaction


def apply_steps(tx: TenantTransaction, task: Task, steps: Sequence[Step]) -> Task:
    tx.load(turn.key for step in steps for turn in step.turns)  # A plan that was made again may find some stored.
    tx.load(target.key(tx) for step in steps for target in step.targets)
    decisions: list[Decision] = []
    for step in steps:
        for record in filter(None, [*step.turns, step.rejected]):
            tx.put(record)
        if step.decision.outcome == "NOOP":
            _tie_turns(tx, task, step.decision, decisions)
        decisions.append(_store(tx, task, *_confirmed(tx, step)))
    return task.changed(decisions=(*task.decisions, *decisions))


def apply_to_stored(tx: TenantTransaction, task: Task, step: Step, stored: Memory) -> Decision:
    """For a memory that was added without being compared. It keeps its id if it stays."""
    step, targets = _confirmed(tx, step)
    decision = step.decision
    if decision.outcome == "NOOP":
        twin = last_state(tx, str(decision.memory_id))
        if not isinstance(twin, Memory):
            return decision.changed(outcome="ADD", reason="target_changed", proposed="NOOP", memory_id=stored.id)
        changes.supersede(tx, twin, [stored], _cause(tx, task, "UPDATE"))
    elif decision.outcome == "HISTORY":
        changes.supersede(tx, targets[0], [stored], _cause(tx, task, "UPDATE"))
    elif decision.outcome == "DELETE":
        for memory in (stored, *targets):
            changes.retire(tx, memory, _cause(tx, task, "DELETE"))
    elif step.merged:
        _merge(tx, task, stored, step.merged, targets)
    elif decision.outcome == "UPDATE":
        changes.supersede(tx, stored, targets, _cause(tx, task, "UPDATE"))
    return decision


def _confirmed(tx: TenantTransaction, step: Step) -> tuple[Step, list[Memory]]:
    """The step as it can still be taken, and its targets. A merge leaves a changed source live, and goes on."""
    targets = [memory for target in step.targets if (memory := target.unchanged(tx))]
    if len(targets) == len(step.targets):
        return step, targets
    deleted = any(last_state(tx, target.id) is None for target in step.targets)
    if step.merged and not deleted:
        decision = step.decision.changed(reason="target_changed", target_ids=tuple(memory.id for memory in targets))
        return step.changed(decision=decision), targets
    proposed = "UPDATE" if step.decision.outcome == "HISTORY" else step.decision.outcome
    return step.as_add("target_deleted" if deleted else "target_changed", proposed), []


def _store(tx: TenantTransaction, task: Task, step: Step, targets: Sequence[Memory]) -> Decision:
    outcome, draft = step.decision.outcome, step.draft
    if outcome == "DELETE":
        for memory in targets:
            changes.retire(tx, memory, _cause(tx, task, "DELETE"))
            for key in step.decision.turn_keys(task):  # A retraction usually repeats what it takes back.
                if turn := tx.get(Turn, key):
                    changes.tie(tx, memory.id, turn)
    elif draft and outcome == "HISTORY":
        late = changes.create(tx, task.scope, draft, _cause(tx, task, "ADD"))
        changes.supersede(tx, targets[0], [late], _cause(tx, task, "UPDATE"))
    elif draft and step.merged:
        _merge(tx, task, changes.create(tx, task.scope, draft, _cause(tx, task, "ADD")), step.merged, targets)
    elif draft and outcome in ("ADD", "UPDATE"):
        changes.create(tx, task.scope, draft, _cause(tx, task, outcome), targets)
    return step.decision


def _merge(tx: TenantTransaction, task: Task, alone: Memory, merged: Draft, targets: Sequence[Memory]) -> None:
    """The result is the new memory's next version, so erasing a target's message can go back to the one before."""
    cause = _cause(tx, task, "MERGE")
    revised = changes.revise(tx, alone, merged.fact, merged.vector, cause)
    changes.supersede(tx, revised.changed(sources=merged.sources), targets, cause)


def _tie_turns(tx: TenantTransaction, task: Task, repeat: Decision, earlier: Sequence[Decision]) -> None:
    """The turns of a repeat go when its memory is deleted, or now if it has just been."""
    turns = [turn for key in repeat.turn_keys(task) if task.mode == "model" and (turn := tx.get(Turn, key))]
    if not turns or repeat.memory_id is None:
        return
    if not any(each.is_new and each.memory_id == repeat.memory_id for each in earlier):
        state = last_state(tx, repeat.memory_id)
        if state is None:
            for turn in turns:
                tx.delete(turn.key)
            return
        tx.guard(state.key)
    for turn in turns:
        changes.tie(tx, repeat.memory_id, turn)


def _cause(tx: TenantTransaction, task: Task, action: Action) -> Cause:
    return Cause(by="task", id=task.id, action=action, at_ms=tx.now_ms)
