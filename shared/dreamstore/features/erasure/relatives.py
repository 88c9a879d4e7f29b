"""Closing the gaps that an erasure leaves in chains of memories. It runs while the erased states can still be read."""

from dataclasses import dataclass

from dreamstore.features.erasure.purge import Batch
from dreamstore.features.memories import changes
from dreamstore.features.memories.facts import Cause
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.rows import MEMORY, Memory, MemoryState, PastMemory
from dreamstore.storage.records import Locator, Record
from dreamstore.storage.tenants import Fence, TenantTransaction


@dataclass(slots=True)
class Relatives:
    batch: Batch[TenantTransaction]
    fence: Fence
    cause: Cause
    restored: int = 0

    def mend(self, record: Record) -> bool:
        """A state that stays forgets its erased relatives, and any reason that may quote them."""
        if not isinstance(record, MemoryState):
            return True
        if self.fence.hides(record):
            # It will step back, by which time its successors may be gone. So what becomes of it is settled now.
            successor = self._erased(record.successor) if isinstance(record, PastMemory) and record.retired else None
            if isinstance(record, PastMemory) and successor and self._earlier(record):
                self._outlive(record, successor)
            return True
        state = record
        self.batch.tx.load(Locator.key_for(state.store, MEMORY, other) for other in state.supersedes)
        if erased := [last for other in state.supersedes if (last := self._erased(other))]:
            gone = {last.id for last in erased if self._earlier(last) is None}
            kept = tuple(other for other in state.supersedes if other not in gone)
            state = state.changed(supersedes=kept, cause=state.cause.changed(reason=None))
        if isinstance(state, PastMemory) and (successor := self._erased(state.successor)):
            self._outlive(state.changed(successor=None, end=state.end.changed(reason=None)), successor)
        elif state is not record:
            self.batch.put(state)
        return True

    def step_back(self, erased: MemoryState) -> bool:
        """A memory that took in an erased source by a revision goes back to the version before. False if none is."""
        earlier = self._earlier(erased)
        if earlier is None:
            return False
        if isinstance(erased, PastMemory):
            self.batch.charge(erased)
            self.batch.tx.delete(erased.key)
        if isinstance(erased, PastMemory) and erased.end.by != "erasure":
            end = erased.end.changed(reason=None)
            self.batch.put(earlier.changed(retired=True, end=end, successor=erased.successor))
        else:  # Past the erased versions, whose rows may still be there.
            self.batch.put(self._restore(earlier).changed(version=erased.version + 1))
        return True

    def _earlier(self, erased: MemoryState) -> PastMemory | None:
        """Its newest version that is not erased."""
        tx = self.batch.tx
        versions = tx.each(PastMemory, tx.tenant.rows(PastMemory.kind, erased.id, descending=True))
        return next(versions, None) if erased.version > 1 else None

    def _outlive(self, past: PastMemory, successor: MemoryState) -> None:
        """It comes back if all that followed it is erased. It stays retired if something that is not erased ends it."""
        last, seen = successor, {past.id, successor.id}
        while isinstance(last, PastMemory) and last.successor not in seen and (later := self._erased(last.successor)):
            last = later
            seen.add(last.id)
        if not past.retired:
            self.batch.put(past)
        elif isinstance(last, PastMemory):
            self.batch.put(past.changed(successor=last.successor))
            if last.successor and (heir := last_state(self.batch.tx, last.successor)):
                self.batch.put(heir.changed(supersedes=tuple(dict.fromkeys((*heir.supersedes, past.id)))))
        elif self.fence.hides(past):
            self.batch.put(past.changed(end=self.cause))  # Tells `step_back` to bring it back.
        else:
            self._restore(past)

    def _restore(self, past: PastMemory) -> Memory:
        memory = changes.restore(self.batch.tx, past, self.cause)
        self.batch.charge(past, memory)
        self.restored += 1
        return memory

    def _erased(self, memory_id: str | None) -> MemoryState | None:
        """The memory's last state, if this fence selects it."""
        tx = self.batch.tx
        locator = tx.get(Locator, Locator.key_for(tx.tenant.store, MEMORY, memory_id)) if memory_id else None
        state = tx.stored(locator.target) if locator else None
        return state if isinstance(state, MemoryState) and self.fence.hides(state) else None
