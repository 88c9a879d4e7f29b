"""ListMemoryHistory: every state of a memory, of those it replaced and of those that replaced it."""

from dreamstore.core.paging import Pager, Position
from dreamstore.core.scope import Confinement
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.memories import wire
from dreamstore.features.memories.lookup import find_memory, last_state
from dreamstore.features.memories.rows import Memory, MemoryState, PastMemory
from dreamstore.features.stores.rows import Store
from dreamstore.storage.database import Database
from dreamstore.storage.keys import join
from dreamstore.storage.tenants import TenantTransaction


def list_memory_history(
    request: wire.ListMemoryHistoryRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    pager: Pager,
    db: Database,
) -> wire.ListMemoryHistoryReply:
    """List the states of a memory's chain, oldest first, with what began and ended each."""
    found = find_memory(request, store.id, confinement, note, db)
    chain = sorted(_chain(db.view_of(found.tenant), found.id), key=_order)
    waiting = [state for state in chain if _order(state) > (pager.start.after or "")]
    page = waiting[: request.limit]
    return wire.ListMemoryHistoryReply(
        memory_store_name=store.name,
        history=[wire.HistoryEntry.of(state) for state in page],
        next_token=pager.token(Position(after=_order(page[-1])) if len(waiting) > len(page) else None),
    )


def _order(state: MemoryState) -> str:
    return join(state.cause.at_ms, state.number, state.id, state.version)


def _chain(view: TenantTransaction, memory_id: str) -> list[MemoryState]:
    chain: list[MemoryState] = []
    waiting, seen = [memory_id], {memory_id}
    while waiting:
        current = waiting.pop()
        past = list(view.each(PastMemory, view.tenant.rows(PastMemory.kind, current)))
        last = last_state(view, current)
        states = [*past, last] if isinstance(last, Memory) else past
        chain += states
        related = {other for state in states for other in state.supersedes}
        related |= {state.successor for state in past if state.successor}
        waiting += related - seen
        seen |= related
    return chain
