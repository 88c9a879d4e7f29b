"""Correcting and deleting a memory by its id."""

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Conflict, NotFound
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.memories import changes, wire
from dreamstore.features.memories.deletion import delete_for_good
from dreamstore.features.memories.facts import MAX_KEYWORD_LENGTH, MAX_TITLE_LENGTH, Cause, attributed
from dreamstore.features.memories.lookup import find_memory, last_state
from dreamstore.features.memories.masking import mask
from dreamstore.features.memories.rows import Memory
from dreamstore.features.memories.units import Unit
from dreamstore.features.stores.rows import Store
from dreamstore.ports.models import Embedder
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.tenants import TenantTransaction


def update_memory(
    request: wire.UpdateMemoryRequest,
    *,
    request_id: str,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
    embedder: Embedder,
    settings: Settings,
) -> wire.UpdateMemoryReply:
    """Change the given fields of a memory. It keeps its id, and its version goes up."""
    text, title = request.text and mask(request.text), request.title and mask(request.title)[:MAX_TITLE_LENGTH]
    keywords = None if request.keywords is None else tuple(mask(word)[:MAX_KEYWORD_LENGTH] for word in request.keywords)
    second_version = {"title": title, "keywords": keywords, "effective": request.effective}
    if not settings.memory_unit_v2_write_enabled and any(value is not None for value in second_version.values()):
        raise Conflict("title, keywords and effectiveAt cannot change while memory_unit_v2_write_enabled is off")
    given = {"text": text, "metadata": request.metadata, **second_version}
    edits = {name: value for name, value in given.items() if value is not None}
    found = find_memory(request, store.id, confinement, note, db)
    vector = None
    if text is not None:
        [values] = embedder.embed_documents([attributed(found.fact.speaker, text)], deadline)
        vector = StoredVector.of(values, embedder.space)

    def update(tx: TenantTransaction) -> Memory:
        memory = last_state(tx, found.id)
        if memory is None:
            raise NotFound("memory not found")
        if not isinstance(memory, Memory):
            raise Conflict("this memory was superseded or retracted, so it can no longer change")
        cause = Cause(by="edit", id=request_id, action="UPDATE", at_ms=tx.now_ms)
        return changes.revise(tx, memory, memory.fact.changed(**edits), vector or memory.vector, cause)

    updated = indexer.commit(found.tenant, update, deadline)
    return wire.UpdateMemoryReply(memory_store_name=store.name, memory=Unit.of(updated), updated=True)


def delete_memory(
    request: wire.MemoryRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
) -> wire.DeleteMemoryReply:
    """Delete a memory, its history and its evidence. This cannot be undone."""
    found = find_memory(request, store.id, confinement, note, db)
    delete_for_good(found.tenant, found.id, indexer, deadline)
    return wire.DeleteMemoryReply(memory_store_name=store.name, memory_id=found.id, deleted=True)
