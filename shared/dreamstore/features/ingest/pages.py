"""Cutting a plan into pages that each fit one transaction, and keeping those that must wait."""

from collections.abc import Mapping, Sequence

from dreamstore.features.ingest.rows import PlanPage, Step, Task
from dreamstore.features.memories.changes import Draft
from dreamstore.features.memories.rows import Message
from dreamstore.storage.tenants import TenantTransaction

# The first page's transaction also holds the task, the tenant's own rows and every later page.
_PAGE_ACTIONS = 70
_PAGE_BYTES = 2_000_000
_STORED_PAGE_BYTES = 300_000
_LARGEST_MEMORY_BYTES = 130_000


def pages_of(steps: Sequence[Step]) -> list[list[Step]]:
    pages: list[list[Step]] = [[]]
    used = (0, 0, 0)
    for step in steps:
        actions, size, stored = cost = _cost(step)
        used = (used[0] + actions, used[1] + size, used[2] + stored)
        if pages[-1] and (used[0] > _PAGE_ACTIONS or used[1] > _PAGE_BYTES or used[2] > _STORED_PAGE_BYTES):
            pages.append([])
            used = cost
        pages[-1].append(step)
    return pages


def keep_pages(tx: TenantTransaction, task: Task, pages: Sequence[Sequence[Step]]) -> Task:
    starts = {}
    for number, page in enumerate(pages):
        light = tuple(_with_metadata(step, {}) for step in page)
        tx.put(PlanPage(**tx.birth(task.scope), task=task.number, page=number, steps=light))
        starts[number] = max(page[0].decision.places)
    return task.changed(pages=starts)


def take_page(tx: TenantTransaction, task: Task) -> tuple[Task, list[Step]] | None:
    """The next page, unless an erasure has taken it or one of its messages."""
    number = min(task.pages)
    key = PlanPage.key_in(task.store, task.scope, task.number, number)
    keys = {message: Message.key_in(task.store, task.scope, message) for message in task.messages}
    tx.load([key, *keys.values()])
    metadata = {message: found.metadata for message, at in keys.items() if (found := tx.get(Message, at))}
    page = tx.get(PlanPage, key)
    if page is None or any(message not in metadata for step in page.steps for message, _ in step.decision.places):
        return None
    tx.delete(key)
    later = {other: start for other, start in task.pages.items() if other != number}
    return task.changed(pages=later), [_with_metadata(step, metadata) for step in page.steps]


def drop_pages(tx: TenantTransaction, task: Task) -> Task:
    """Go back to the first passage that is not stored yet."""
    for number in task.pages:
        tx.delete(PlanPage.key_in(task.store, task.scope, task.number, number))
    return task.changed(pages={}, cursor=min(task.pages.values()), planned=False) if task.pages else task


def _cost(step: Step) -> tuple[int, int, int]:
    """Its actions, the bytes that they write, and its bytes in a stored page."""
    places = len(step.decision.places)
    ties = {"NOOP": places + 1, "DELETE": places * len(step.targets)}.get(step.decision.outcome, 0)
    memories = 2 * bool(step.draft) + bool(step.merged) + 3 * len(step.targets)
    actions = len(step.turns) + memories + bool(step.rejected) + ties
    size = _size(step) + _LARGEST_MEMORY_BYTES * len(step.targets)
    return actions, size, _size(_with_metadata(step, {}))


def _size(step: Step) -> int:
    return len(step.model_dump_json().encode())


def _with_metadata(step: Step, by_message: Mapping[int, dict[str, str]]) -> Step:
    """Metadata can outweigh all the rest, so a stored page leaves it to the messages."""

    def refilled(draft: Draft | None) -> Draft | None:
        return draft and draft.changed(fact=draft.fact.changed(metadata=by_message.get(draft.sources[0].message, {})))

    turns = tuple(turn.changed(metadata=by_message.get(turn.source.message, {})) for turn in step.turns)
    return step.changed(turns=turns, draft=refilled(step.draft), merged=refilled(step.merged))
