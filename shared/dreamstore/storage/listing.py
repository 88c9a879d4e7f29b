"""Pages of records, at a bounded cost each: a short page may still have a successor."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from dreamstore.core.paging import Page, Position
from dreamstore.core.scope import ScopePattern
from dreamstore.ports.table import Range, Row
from dreamstore.storage.database import Database
from dreamstore.storage.keys import END, Tenant, join, known_prefix, split
from dreamstore.storage.records import Record, TenantRecord, decode
from dreamstore.storage.tenants import DirectoryEntry, Head

R = TypeVar("R", bound=Record)
TR = TypeVar("TR", bound=TenantRecord)

MAX_SECTIONS = 100
MAX_ROWS_READ = 2000
MAX_BYTES_RETURNED = 700_000  # A reply can spell a record's text several times, and Lambda stops at 6 MB.


@dataclass(frozen=True, slots=True)
class Section:
    """One range of a listing. `head` holds the fences of the tenant that owns it."""

    name: str
    rows: Range
    head: Head | None = None


def read_page(
    db: Database,
    kind: type[R],
    sections: Iterable[Section],
    start: Position,
    limit: int,
    keep: Callable[[R], bool] = lambda _: True,
) -> Page[R]:
    """`sections` begins with the one that `start` names, or with its successor if that one is gone."""
    view = db.view()
    items: list[R] = []
    rows_read = bytes_returned = 0
    for number, section in enumerate(sections):
        here = start if section.name == start.section else Position(section.name)
        if number == MAX_SECTIONS:
            return Page(items, here)
        for row in _rows(db, replace(section.rows, after=here.after or section.rows.after), limit + 1):
            record = decode(row)
            hidden = not view.shows(record) or (section.head is not None and section.head.hides(record))
            if isinstance(record, kind) and not hidden and keep(record):
                if len(items) == limit or bytes_returned >= MAX_BYTES_RETURNED:
                    return Page(items, here)
                items.append(record)
                bytes_returned += len(row.data.encode())
            here = Position(section.name, row.key.sort)
            rows_read += 1
            if rows_read == MAX_ROWS_READ:
                return Page(items, here)
    return Page(items, None)


def read_scopes_page(
    db: Database,
    kind: type[TR],
    store: str,
    pattern: ScopePattern,
    start: Position,
    limit: int,
    keep: Callable[[TR], bool] = lambda _: True,
    *,
    descending: bool = False,
) -> Page[TR]:
    """List records whose sort key is their kind, agent and run, tenant by tenant."""

    def rows(tenant: Tenant) -> Range:
        return tenant.rows(kind.kind, pattern.agent, pattern.run, descending=descending)

    return read_tenants_page(db, kind, store, pattern, rows, start, limit, keep)


def read_tenants_page(
    db: Database,
    kind: type[TR],
    store: str,
    pattern: ScopePattern,
    rows: Callable[[Tenant], Range],
    start: Position,
    limit: int,
    keep: Callable[[TR], bool],
) -> Page[TR]:
    """List one range of each tenant that `pattern` selects."""
    tenants = list(islice(tenants_in(db, store, pattern, start.section), MAX_SECTIONS + 1))
    view = db.view()
    view.load(Head.key_for(tenant) for tenant in tenants)
    sections = (
        Section(join(tenant.app, tenant.name), rows(tenant), view.get(Head, Head.key_for(tenant))) for tenant in tenants
    )
    return read_page(db, kind, sections, start, limit, keep)


def tenants_in(db: Database, store: str, pattern: ScopePattern, first: str = "") -> Iterator[Tenant]:
    """The tenants that may match, in order, from the one whose joined app and name are `first`."""
    directory = Range(DirectoryEntry.partition(store), known_prefix(pattern.app), first.removesuffix(END) or None)
    if pattern.tenant is None:
        for row in _rows(db, directory, MAX_SECTIONS + 1):
            yield Tenant(store, *split(row.key.sort))
    elif pattern.app is not None:
        yield Tenant.of(store, pattern)
    else:  # A key confined to a tenant of any app: step from app to app, past their other tenants.
        directory = replace(directory, after=split(first)[0] if first else None)
        while rows := db.table.query(directory, 1).rows:
            app, _ = split(rows[0].key.sort)
            yield Tenant(store, app, pattern.tenant)
            directory = replace(directory, after=app + chr(ord(END) + 1))


def _rows(db: Database, within: Range, first_batch: int) -> Iterator[Row]:
    batch = first_batch
    while True:
        page = db.table.query(within, batch)
        yield from page.rows
        if not page.more:
            return
        within, batch = replace(within, after=page.rows[-1].key.sort), max(batch, 200)
