"""Creating, reading, changing and deleting stores."""

from dreamstore.core.errors import Conflict, InvalidRequest
from dreamstore.core.ids import new_id
from dreamstore.core.paging import Pager
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.core.time import MINUTE_MS, format_ms
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.stores import wire
from dreamstore.features.stores.rows import (
    STORES,
    DreamSchedule,
    DreamTimer,
    InputType,
    OutputType,
    RetentionTimer,
    StorageMode,
    Store,
    StorePurge,
    existing,
)
from dreamstore.jobs.claims import Claim
from dreamstore.jobs.launcher import Launcher
from dreamstore.ports.table import Range
from dreamstore.storage.database import Database
from dreamstore.storage.keys import known_prefix
from dreamstore.storage.listing import Section, read_page
from dreamstore.storage.transaction import Transaction

RETENTION_ROUND_MS = 60 * MINUTE_MS

_NOT_OPTIONS = {
    "dream_schedule",
    "memory_store_name",
    "storage_mode",
    "input_type",
    "output_types",
    "wiki_reflection_enabled",
}


def create_memory_store(
    request: wire.CreateMemoryStoreRequest, *, note: AuditNote, db: Database, settings: Settings
) -> wire.StoreView:
    """Create a store. Its storage mode can never change."""
    chosen = request.model_dump(exclude=_NOT_OPTIONS) | {"storage_mode": _mode(request)}
    if request.input_type and request.output_types:
        chosen["output_types"] = _served(request.input_type, request.output_types)

    def create(tx: Transaction) -> Store:
        if tx.get(Store, Store.key_for(request.memory_store_name)):
            raise Conflict("memory store already exists")
        store = Store(name=request.memory_store_name, id=new_id(), created_ms=tx.now_ms, updated_ms=tx.now_ms, **chosen)
        store = _scheduled(tx, store, request.dream_schedule)
        tx.put(store)
        time_retention(tx, store, tx.now_ms + RETENTION_ROUND_MS)
        return store

    store = db.transact(create)
    note.store_id = store.id
    return _view(store, settings)


def get_memory_store(_: wire.GetMemoryStoreRequest, *, store: Store, settings: Settings) -> wire.StoreView:
    """Read a store's description and options."""
    return _view(store, settings)


def update_memory_store(
    request: wire.UpdateMemoryStoreRequest, *, store: Store, db: Database, settings: Settings
) -> wire.StoreView:
    """Change the given fields of a store."""
    changes = request.model_dump(exclude=_NOT_OPTIONS, exclude_none=True)
    if request.output_types:
        if not store.has_input_type:
            raise InvalidRequest("outputTypes cannot change, as this store was not created with inputType")
        changes["output_types"] = _served(store.input_type, request.output_types)

    def update(tx: Transaction) -> Store:
        current = _reread(tx, store)
        wanted = _scheduled(tx, current.changed(**changes), request.dream_schedule)
        if (wanted.message_ttl_days, wanted.memory_ttl_days) != (current.message_ttl_days, current.memory_ttl_days):
            time_retention(tx, wanted, tx.now_ms)
        if wanted != current:
            current = wanted.changed(updated_ms=tx.now_ms)
            tx.put(current)
        return current

    return _view(db.transact(update), settings)


def delete_memory_store(
    _: wire.DeleteMemoryStoreRequest, *, store: Store, db: Database, launcher: Launcher
) -> wire.DeleteMemoryStoreReply:
    """Hide a store at once, and remove all its data in the background. This cannot be undone."""

    def delete(tx: Transaction) -> StorePurge:
        tx.delete(_reread(tx, store).key)
        purge = StorePurge(store=store.id, id=new_id(), claim=Claim.first(tx.now_ms))
        tx.put(purge)
        return purge

    launcher.start(db.transact(delete).ref)
    return wire.DeleteMemoryStoreReply(memory_store_name=store.name, deleted=True)


def list_memory_stores(
    request: wire.ListMemoryStoresRequest, *, confinement: Confinement, pager: Pager, db: Database, settings: Settings
) -> wire.ListMemoryStoresReply:
    """List the stores that the key may reach, by name."""
    reachable = Section("", Range(STORES, known_prefix(confinement.store)))
    page = read_page(db, Store, [reachable], pager.start, request.limit)
    return wire.ListMemoryStoresReply(
        stores=[_view(store, settings) for store in page.items], next_token=pager.token(page.next)
    )


def find_store(db: Database, name: str, store_id: str) -> Store | None:
    """For background work, which must not mistake a later store of the same name for its own."""
    store = db.view().get(Store, Store.key_for(name))
    return store if store and store.id == store_id else None


def time_retention(tx: Transaction, store: Store, due_ms: int) -> None:
    """Set the next round of retention, in place of any that is under way."""
    tx.load([RetentionTimer.key_for(store.id)])
    tx.put(RetentionTimer(store=store.id, id=new_id(), claim=Claim(due_ms=due_ms, resting=True), store_name=store.name))


def _mode(request: wire.CreateMemoryStoreRequest) -> StorageMode:
    if request.input_type == "file":
        return "filemem"
    return request.storage_mode or ("file+ots" if "file" in (request.output_types or ()) else "ots")


def _served(input_type: InputType, outputs: list[OutputType]) -> tuple[OutputType, ...]:
    if input_type == "file" and "structured" in outputs:
        raise InvalidRequest(
            'outputTypes must be ["file"] with the inputType "file": extraction from files is not served'
        )
    return tuple(outputs)


def _scheduled(tx: Transaction, store: Store, given: wire.DreamScheduleInput | None) -> Store:
    """A new or changed schedule is due at once, and the next sweep starts it."""
    schedule = DreamSchedule(**dict(given)) if given and given.every_hours else None
    if given is None or schedule == store.dream_schedule:
        return store
    if not store.holds_memories:
        raise InvalidRequest("dreamSchedule needs a store of memories, and this one holds files")
    old = tx.get(DreamTimer, DreamTimer.key_for(store.id))
    if schedule:
        claim, running = Claim(due_ms=tx.now_ms, resting=True), old.running if old else ()
        tx.put(DreamTimer(store=store.id, id=new_id(), claim=claim, store_name=store.name, running=running))
    else:
        tx.delete(DreamTimer.key_for(store.id))
    return store.changed(dream_schedule=schedule)


def _reread(tx: Transaction, store: Store) -> Store:
    current = tx.get(Store, store.key)
    return existing(current if current and current.id == store.id else None)


def _view(store: Store, settings: Settings) -> wire.StoreView:
    return wire.StoreView(
        memory_store_name=store.name,
        ots_instance=settings.instance_name,
        store_uid=store.id,
        storage_mode=store.storage_mode,
        input_type=store.input_type,
        output_types=store.outputs,
        description=store.description or None,
        extract_instructions=store.extract_instructions or None,
        reconcile_across_runs=store.reconcile_across_runs,
        daily_token_budget=store.daily_token_budget or None,
        dream_schedule=wire.DreamScheduleView(**dict(store.dream_schedule)) if store.dream_schedule else None,
        message_ttl_days=store.message_ttl_days or None,
        memory_ttl_days=store.memory_ttl_days or None,
        created_at=format_ms(store.created_ms),
        updated_at=format_ms(store.updated_ms),
    )
