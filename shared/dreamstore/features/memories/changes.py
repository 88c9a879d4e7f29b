"""The one way to change memories. Each step is compare-and-set, and keeps the state that it replaces.

Run them through `Indexer.commit`. A new memory takes two of a transaction's actions, a retired or restored one
three, and each scope that gains memories up to two more.
"""

from collections.abc import Sequence
from typing import Any, Self

from dreamstore.core.scope import Scope
from dreamstore.features.memories.facts import Cause, Fact
from dreamstore.features.memories.rows import Memory, MemoryCounter, MemoryState, PastMemory, Tie
from dreamstore.features.stores.scopes import enter_scope
from dreamstore.ports.table import Key
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.records import Source, TenantRecord, Value
from dreamstore.storage.tenants import TenantTransaction


class Draft(Value):
    """A memory that is planned. Its id is derived from the plan, so that repeated work names it alike."""

    id: str
    fact: Fact
    vector: StoredVector
    sources: tuple[Source, ...]
    memcell_id: str


class Target(Value):
    """A memory as a plan saw it."""

    id: str
    version: int
    ref: str

    @classmethod
    def of(cls, memory: Memory) -> Self:
        return cls(id=memory.id, version=memory.version, ref=memory.key.sort)

    def key(self, tx: TenantTransaction) -> Key:
        return Key(tx.tenant.partition, self.ref)

    def unchanged(self, tx: TenantTransaction) -> Memory | None:
        memory = tx.get(Memory, self.key(tx))
        return memory if memory and (memory.id, memory.version) == (self.id, self.version) else None


def create(tx: TenantTransaction, scope: Scope, draft: Draft, cause: Cause, replacing: Sequence[Memory] = ()) -> Memory:
    counter = tx.get(MemoryCounter, MemoryCounter.key_for(tx.tenant.store, scope))
    if counter is None:
        enter_scope(tx, scope)
    number = counter.next_memory if counter else tx.first_number
    tx.put(MemoryCounter(**tx.birth(scope), next_memory=number + 1))
    supersedes = tuple(old.id for old in replacing)
    memory = Memory(
        **tx.birth(scope), **dict(draft), number=number, supersedes=supersedes, cause=cause, created_ms=cause.at_ms
    )
    tx.put(memory)
    for old in replacing:
        retire(tx, old, cause, successor=memory.id)
    return memory


def retire(tx: TenantTransaction, memory: Memory, cause: Cause, successor: str | None = None) -> None:
    tx.delete(memory.key)
    tx.put(PastMemory(**_state(memory), end=cause, successor=successor, retired=True))


def supersede(tx: TenantTransaction, memory: Memory, replacing: Sequence[Memory], cause: Cause) -> None:
    """Make a memory that is already stored the successor of others. What it says stays, and so does its version."""
    tx.put(memory.changed(supersedes=(*memory.supersedes, *(old.id for old in replacing))))
    for old in replacing:
        retire(tx, old, cause, successor=memory.id)


def revise(tx: TenantTransaction, memory: Memory, fact: Fact, vector: StoredVector, cause: Cause) -> Memory:
    revised = memory.changed(version=memory.version + 1, fact=fact, vector=vector, cause=cause)
    tx.put(PastMemory(**_state(memory), end=cause, retired=False))
    tx.put(revised)
    return revised


def restore(tx: TenantTransaction, past: PastMemory, cause: Cause) -> Memory:
    """Bring a retired memory back, under its own id."""
    memory = Memory(**_state(past) | {"version": past.version + 1, "cause": cause})
    tx.put(past.changed(retired=False))
    tx.put(memory)
    return memory


def tie(tx: TenantTransaction, memory_id: str, record: TenantRecord) -> None:
    """Have `record` deleted along with the memory."""
    link = Tie(**record.birth, memory_id=memory_id, ref=record.key.sort, sources=tuple(record.provenance()))
    tx.load([link.key])
    tx.put(link)


def _state(state: MemoryState) -> dict[str, Any]:
    return {name: getattr(state, name) for name in MemoryState.model_fields}
