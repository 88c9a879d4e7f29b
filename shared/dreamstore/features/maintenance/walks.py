"""Reading all of something, a page at a time, so that memory use does not grow with it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from dreamstore.core.scope import ScopePattern
from dreamstore.features.stores.rows import STORES, Store, existing
from dreamstore.ports.table import Key, Range
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.records import Record
from dreamstore.storage.transaction import Transaction

R = TypeVar("R", bound=Record)

CALL_SECONDS = 300
"""How long one call to a model or the index may take. No gateway is waiting."""


def pages(db: Database, rows: Range, size: int = 200) -> Iterator[tuple[Transaction, list[Key]]]:
    """Each page's keys, with a view that has read them. It does not hide what is being erased."""
    more = True
    while more:
        view = db.view()
        keys, more = view.keys(rows, size)
        if keys:
            yield view, keys
            rows = replace(rows, after=keys[-1].sort)


def records(db: Database, kind: type[R], rows: Range) -> Iterator[R]:
    for view, keys in pages(db, rows):
        yield from filter(None, (view.get(kind, key) for key in keys))


def stores(db: Database, name: str | None = None) -> Iterator[Store]:
    """The store of this name, or all of them."""
    if name is None:
        yield from records(db, Store, Range(STORES))
    else:
        yield existing(db.view().get(Store, Store.key_for(name)))


def tenants(db: Database, store_name: str | None = None) -> Iterator[Tenant]:
    for store in stores(db, store_name):
        yield from tenants_in(db, store.id, ScopePattern())
