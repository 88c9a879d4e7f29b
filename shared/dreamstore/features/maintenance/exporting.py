"""Writing out a store or one of its tenants."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

from dreamstore.core.errors import Conflict, NotFound
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.features.dreams.rows import Action, Dream, Listing
from dreamstore.features.files.rows import RangedDelete
from dreamstore.features.ingest.pages import drop_pages
from dreamstore.features.ingest.rows import Task
from dreamstore.features.maintenance import lines
from dreamstore.features.maintenance.walks import pages, records
from dreamstore.features.stores.operations import find_store
from dreamstore.features.stores.rows import Store
from dreamstore.ports.table import Range
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import Marker
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import Head

Tally = Literal["records", "tenants", "unfinished"]
"""The unfinished are tasks and Dreams. They are written as failed, so that importing them calls no language model."""

UNFINISHED = "it had not finished when it was exported"

_TRIES = 5
_HELD_IN_MEMORY_BYTES = 4 * 2**20


def export(
    db: Database, store: Store, only: Tenant | None, file: IO[bytes], advance: Callable[[], None]
) -> Counter[Tally]:
    """The last line is written only if all went well, so a failed export cannot be imported."""
    if only and db.view().get(Head, Head.key_for(only)) is None:
        raise NotFound("the store has no such tenant")
    file.write(lines.header())
    tally = _write(db, [store], file, advance)
    for tenant in [only] if only else tenants_in(db, store.id, ScopePattern()):
        tally += _write_tenant(db, tenant, file, advance)
    tally += _write(db, _dreams(db, store, only), file, advance)
    if find_store(db, store.name, store.id) is None:
        raise Conflict("the store was deleted during the export")
    file.write(lines.footer(tally["records"]))
    return tally


def _write(db: Database, some: Iterable[Record], file: IO[bytes], advance: Callable[[], None]) -> Counter[Tally]:
    tally: Counter[Tally] = Counter()
    for record in some:
        ended = _ended(db, record)
        file.write(lines.line_of(ended))
        tally["records"] += 1
        tally["tenants"] += isinstance(record, Head)
        tally["unfinished"] += ended is not record
        advance()
    return tally


def _write_tenant(db: Database, tenant: Tenant, file: IO[bytes], advance: Callable[[], None]) -> Counter[Tally]:
    """A tenant is written as it was at one moment, or a memory could be both live and retired in the copy."""
    for _ in range(_TRIES):
        before = _fingerprint(db, tenant)
        with SpooledTemporaryFile(_HELD_IN_MEMORY_BYTES) as draft:
            tally = _write(db, _of_tenant(db, tenant), draft, advance)
            if _fingerprint(db, tenant) == before:
                draft.seek(0)
                shutil.copyfileobj(draft, file)
                return tally
    raise Conflict(f"{_named(tenant)} changed during each of {_TRIES} tries: pause its writes, and export again")


def _fingerprint(db: Database, tenant: Tenant) -> bytes:
    """Each write gives a row a revision that no row has had. Markers come and go by themselves, and are left out."""
    digest = hashlib.sha256()
    for view, keys in pages(db, Range(tenant.partition)):
        digest.update("".join(f"{view.revision(k)}" for k in keys if not k.sort.startswith(join(Marker.kind))).encode())
    return digest.digest()


def _of_tenant(db: Database, tenant: Tenant) -> Iterator[Record]:
    yield _at_rest(db, tenant)
    for kind in lines.TENANT_KINDS:
        yield from records(db, kind, tenant.rows(kind.kind))


def _dreams(db: Database, store: Store, only: Tenant | None) -> Iterator[Record]:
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
