"""Deleting a memory for good, with all that could show its text again."""

from collections.abc import Iterator
from itertools import islice

from dreamstore.core.deadline import Deadline
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.rows import MemoryState, PastMemory, RejectedText, Tie, Turn
from dreamstore.ports.table import Key
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

_ROWS_AT_ONCE = 40  # Each may take a locator with it, and a transaction holds 100 actions.


def delete_for_good(tenant: Tenant, memory_id: str, indexer: Indexer, deadline: Deadline) -> None:
    """The memory itself goes last, so a deletion that is cut short can be asked for again."""

    def delete_some(tx: TenantTransaction) -> bool:
        keys = list(islice(_traces(tx, memory_id), _ROWS_AT_ONCE + 1))
        for key in keys[:_ROWS_AT_ONCE]:
            tx.delete(key)
        return len(keys) > _ROWS_AT_ONCE

    while indexer.commit(tenant, delete_some, deadline):
        deadline.check("deleting a long history; the memory is still there, so ask again")


def _traces(tx: TenantTransaction, memory_id: str) -> Iterator[Key]:
    """Every row to delete, each before the row that leads to it."""
    for states in reversed(_lineage(tx, memory_id)):
        for link in tx.each(Tie, tx.tenant.rows(Tie.kind, states[0].id)):
            yield from (Key(tx.tenant.partition, link.ref), link.key)
        sources = {source for state in states for source in state.sources}
        for source in sources:
            yield from (kept.key for kept in tx.each(RejectedText, RejectedText.range_for(tx.tenant, source)))
        turns = {Turn.key_for(tx.tenant, source) for source in sources}
        tx.load(turns)
        yield from filter(tx.stored, turns)
        yield from (state.key for state in states)


def _lineage(tx: TenantTransaction, memory_id: str) -> list[list[MemoryState]]:
    """The states of the memory, of those it replaced, and of replacements that were undone. Live relatives stay."""
    lineage = []
    waiting, seen = [memory_id], {memory_id}
    while waiting:
        current = waiting.pop()
        last = last_state(tx, current)
        if last is None or (current != memory_id and not isinstance(last, PastMemory)):
            continue
        earlier = [past for past in tx.each(PastMemory, tx.tenant.rows(PastMemory.kind, current)) if not past.retired]
        lineage.append([*earlier, last])
        related = {*last.supersedes, *(past.successor for past in earlier if past.successor)}
        waiting += related - seen
        seen |= related
    return lineage
