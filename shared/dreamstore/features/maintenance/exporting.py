"""Writing out a store or one of its tenants."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from dreamstore.core.errors import Conflict, NotFound
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.features.dreams.rows import Action, Dream, Listing
from dreamstore.features.files.rows import RangedDelete
from dreamstore.features.ingest.pages import drop_pages
from dreamstore.features.ingest.rows import Task
from dreamstore.features.maintenance import lines
from dreamstore.features.maintenance.walks import records
from dreamstore.features.stores.operations import find_store
from dreamstore.features.stores.rows import Store
from dreamstore.ports.table import Range
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import Head

UNFINISHED = "it had not finished when it was exported"


@dataclass(slots=True)
class Exported:
    records: int = 0
    tenants: int = 0
    unfinished: int = 0
    """Tasks and Dreams that were written as failed, so that importing them calls no language model."""


def export(db: Database, store: Store, only: Tenant | None, file: IO[bytes], advance: Callable[[], None]) -> Exported:
    """The last line is written only if all went well, so a failed export cannot be imported."""
    exported = Exported()
    if only and db.view().get(Head, Head.key_for(only)) is None:
        raise NotFound("the store has no such tenant")
    file.write(lines.header())
    for record in _records(db, store, only):
        ended = _ended(db, record)
        file.write(lines.line_of(ended))
        exported.records += 1
        exported.tenants += isinstance(record, Head)
        exported.unfinished += ended is not record
        advance()
    if find_store(db, store.name, store.id) is None:
        raise Conflict("the store was deleted during the export")
    file.write(lines.footer(exported.records))
    return exported


def _records(db: Database, store: Store, only: Tenant | None) -> Iterator[Record]:
    yield store
    for tenant in [only] if only else tenants_in(db, store.id, ScopePattern()):
        yield from _of_tenant(db, tenant)
    for entry in records(db, Listing, Listing.rows(store.id, only)):
        dream = db.view().get(Dream, Dream.key_for(store.id, entry.dream_id))
        if dream and (only is None or dream.is_within(Confinement(app=only.app, tenant=only.name))):
            # Listings first: they are how the purge of a store finds a Dream, even one that was half imported.
            yield from (entry.changed(tenant=None), entry) if only else [entry]
            yield dream
            for copy in (Action.kind, "rank"):
                yield from records(db, Action, dream.rows(copy))
    if only is None:
        yield from records(db, Listing, Range(Listing.rows(store.id, None).partition, join("tenant")))


def _of_tenant(db: Database, tenant: Tenant) -> Iterator[Record]:
    head = _at_rest(db, tenant)
    yield head
    for kind in lines.TENANT_KINDS:
        yield from records(db, kind, tenant.rows(kind.kind))
    if _at_rest(db, tenant) != head:
        raise Conflict(f"{_named(tenant)} was erased from during the export: export again")


def _at_rest(db: Database, tenant: Tenant) -> Head:
    """A removal that is half done would stay so in the copy."""
    view = db.view_of(tenant)
    if view.head.fences or view.keys(tenant.rows(RangedDelete.kind), 1)[0]:
        raise Conflict(f"an erasure or a ranged delete of {_named(tenant)} is running: let the service finish it first")
    return view.head


def _named(tenant: Tenant) -> str:
    return f"the tenant {tenant.name!r} of the app {tenant.app!r}"


def _ended(db: Database, record: Record) -> Record:
    if isinstance(record, Task) and record.ended_ms is None:
        task = drop_pages(db.view_of(record.tenant), record)
        status = "needs_reconcile" if task.planned else "failed"
        return task.changed(status=status, ended_ms=task.updated_ms, claim=task.claim.changed(error=UNFINISHED))
    if isinstance(record, Dream) and record.ended_ms is None:
        return record.changed(status="failed", ended_ms=record.updated_ms, last_error=UNFINISHED)
    return record
