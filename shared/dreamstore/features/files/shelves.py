"""Where files are read from: the table, or the memories that views are made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from dreamstore.core.errors import NotFound
from dreamstore.core.scope import Scope
from dreamstore.features.files import paths
from dreamstore.features.files.reach import Address
from dreamstore.features.files.rows import ITEM, Entry, File, Item
from dreamstore.ports.table import Range
from dreamstore.storage.database import Database
from dreamstore.storage.tenants import TenantTransaction


class Shelf(Protocol):
    """Serves one request, in one tenant."""

    rows_read: int

    def items(self, scope: Scope, prefix: str, after: str | None, batch: int) -> Iterator[Item]:
        """In byte order. It may begin before `after`, which is a file or a directory."""

    def find(self, scope: Scope, address: Address) -> File | None: ...


def found(file: File | None) -> File:
    if file is None:
        raise NotFound("file not found")
    return file


@dataclass(slots=True)
class StoredFiles:
    db: Database
    view: TenantTransaction
    rows_read: int = 0

    def items(self, scope: Scope, prefix: str, after: str | None, batch: int) -> Iterator[Item]:
        partition, base = Entry.key_in(self.view.tenant.store, scope)
        start = base + paths.head(after) if after else None
        entries = self.view.each(Entry, Range(partition, base + paths.head(prefix), start), batch)
        for _, tied in groupby(entries, lambda entry: paths.head(entry.path)):
            for entry in sorted(tied, key=lambda entry: entry.path):
                self.rows_read += 1
                if entry.path.startswith(prefix):
                    yield entry

    def find(self, scope: Scope, address: Address) -> File | None:
        store = self.view.tenant.store
        if address.path:
            return self.view.get(File, File.key_for(store, scope, address.path))
        partition, base = File.key_in(store, scope)
        tried = None
        # A rename may come between the two reads, so a miss counts only once the locator has stopped moving.
        while (key := self.db.locate(store, ITEM, address.item_id)) and key != tried:
            if key.partition != partition or not key.sort.startswith(base):
                break
            if (file := self.view.get(File, key)) and file.id == address.item_id:
                return file
            tried = key
        return None
