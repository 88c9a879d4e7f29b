"""Reading memories and messages."""

from dreamstore.core.paging import Pager
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.core.scope_filter import admitted
from dreamstore.core.time import within
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.memories import wire
from dreamstore.features.memories.lookup import find_memory
from dreamstore.features.memories.rows import Memory, Message
from dreamstore.features.memories.units import Unit
from dreamstore.features.stores.rows import Store
from dreamstore.storage.database import Database
from dreamstore.storage.listing import read_scopes_page


def list_memories(
    request: wire.ListMemoriesRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> wire.ListMemoriesReply:
    """List live memories, scope by scope and oldest first."""
    pattern = request.scope.pattern(confinement)
    page = read_scopes_page(
        db, Memory, store.id, pattern, pager.start, request.limit, lambda found: admitted(request.filter, found.scope)
    )
    return wire.ListMemoriesReply(
        memory_store_name=store.name,
        memories=[Unit.of(memory) for memory in page.items],
        scope=ScopeView.of(pattern),
        next_token=pager.token(page.next),
    )


def get_memory(
    request: wire.MemoryRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.GetMemoryReply:
    """Read one memory. One that was superseded or retracted has `deleted` set."""
    state = find_memory(request, store.id, confinement, note, db)
    return wire.GetMemoryReply(memory_store_name=store.name, memory=Unit.of(state))


def list_memory_store_messages(
    request: wire.ListMemoryStoreMessagesRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> wire.ListMemoryStoreMessagesReply:
    """List one scope's messages as they were sent, in conversation order."""
    scope = request.scope.complete(confinement)

    def wanted(message: Message) -> bool:
        return within(message.said.at_ms, request.min_timestamp, request.max_timestamp)

    page = read_scopes_page(db, Message, store.id, ScopePattern(*scope.fields), pager.start, request.limit, wanted)
    token = pager.token(page.next)
    messages = [wire.MessageView.model_validate(message, from_attributes=True) for message in page.items]
    return wire.ListMemoryStoreMessagesReply(
        memory_store_name=store.name,
        session=wire.Session(scope=ScopeView.of(scope), messages=messages, next_token=token),
        next_token=token,
    )
