"""Finding a memory by its id."""

from dreamstore.core.errors import NotFound
from dreamstore.core.scope import Confinement
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.memories.rows import MEMORY, MemoryState
from dreamstore.features.memories.wire import MemoryRequest
from dreamstore.storage.database import Database, owner_of
from dreamstore.storage.records import Locator
from dreamstore.storage.tenants import TenantTransaction


def find_memory(
    request: MemoryRequest, store_id: str, confinement: Confinement, note: AuditNote, db: Database
) -> MemoryState:
    """The memory's last state. One that the key may not see is as absent as one that never was."""
    scope = request.scope.complete(confinement) if any(request.scope.fields) else None
    key = db.locate(store_id, MEMORY, request.memory_id)
    state = None
    if key:
        view = db.view_of(owner_of(key))
        state = view.get(MemoryState, key) or last_state(view, request.memory_id)  # It may just have been retired.
    if state is None or not confinement.admits(state.scope) or scope not in (None, state.scope):
        raise NotFound("memory not found")
    note.scope, note.target_id = state.scope, state.id
    return state


def last_state(tx: TenantTransaction, memory_id: str) -> MemoryState | None:
    """The live memory of this id in the tenant, or its retired state."""
    locator = tx.get(Locator, Locator.key_for(tx.tenant.store, MEMORY, memory_id))
    state = tx.get(MemoryState, locator.target) if locator and owner_of(locator.target) == tx.tenant else None
    return state if state and state.id == memory_id else None
