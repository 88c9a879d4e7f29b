"""Storing a plan, a page at a time. Each page commits with the task's cursor, so it is applied exactly once."""

from collections.abc import Sequence

from dreamstore.features.ingest.rows import PlanPage, Step, Task
from dreamstore.features.memories import changes
from dreamstore.features.memories.facts import Cause
from dreamstore.features.memories.rows import Message
from dreamstore.storage.tenants import TenantTransaction

STEPS_PER_PAGE = 20
"""A step takes three actions and, with the largest metadata twice over, 140 KB of a transaction's 4 MB."""


def begin_plan(tx: TenantTransaction, task: Task, steps: Sequence[Step]) -> Task:
    """Apply the first page, and keep the others."""
    pages = [steps[start : start + STEPS_PER_PAGE] for start in range(0, len(steps), STEPS_PER_PAGE)] or [[]]
    for number, page in enumerate(pages[1:], 1):
        light = tuple(_with_metadata(step, {}) for step in page)
        tx.put(PlanPage(**tx.birth(task.scope), task=task.number, page=number, steps=light))
    return _apply(tx, task.changed(planned=True, pages=len(pages)), pages[0])


def continue_plan(tx: TenantTransaction, task: Task) -> Task:
    """A step whose message has been erased since planning is dropped."""
    key = PlanPage.key_in(task.store, task.scope, task.number, task.pages_applied)
    messages = {number: Message.key_in(task.store, task.scope, number) for number in task.messages}
    tx.load([key, *messages.values()])
    page = tx.stored(key)
    steps = []
    for step in page.steps if isinstance(page, PlanPage) else ():
        if step.turn is None:
            steps.append(step)
        elif message := tx.get(Message, messages[step.turn.source.message]):
            steps.append(_with_metadata(step, message.metadata))
    tx.delete(key)
    return _apply(tx, task, steps)


def _apply(tx: TenantTransaction, task: Task, steps: Sequence[Step]) -> Task:
    cause = Cause(by="task", id=task.id, action="ADD", at_ms=tx.now_ms)
    for step in steps:
        if step.turn:
            tx.put(step.turn)
        if step.draft:
            changes.create(tx, task.scope, step.draft, cause)
    return task.changed(
        pages_applied=task.pages_applied + 1,
        memory_ids=(*task.memory_ids, *(step.draft.id for step in steps if step.draft)),
        decisions=(*task.decisions, *(step.decision for step in steps)),
    )


def _with_metadata(step: Step, metadata: dict[str, str]) -> Step:
    return step.changed(
        turn=step.turn and step.turn.changed(metadata=metadata),
        draft=step.draft and step.draft.changed(fact=step.draft.fact.changed(metadata=metadata)),
    )
