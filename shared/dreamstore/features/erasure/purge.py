"""The walk that erasure, retention and the deletion of a store share: a page of rows, and one transaction's changes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from dreamstore.features.memories.rows import MemoryState, Tie
from dreamstore.ports.table import MAX_WRITE_ACTIONS, MAX_WRITE_BYTES, Key, Range
from dreamstore.storage.keys import END, Tenant, join
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

X = TypeVar("X", bound=Transaction)

Visit = Callable[[Record], bool]
"""Deals with one record. False means that the batch filled up first, so the next must come back to it."""

_READ_AT_ONCE = 100
# What is left over is for the change that fills the batch, and for the job's own rows.
_ACTIONS = MAX_WRITE_ACTIONS - 20
_BYTES = MAX_WRITE_BYTES // 2


class Batch(Generic[X]):
    """Keeps a transaction within the table's limits, and counts what it removes by kind."""

    def __init__(self, tx: X) -> None:
        self.tx = tx
        self.removed: Counter[str] = Counter()
        self._gone: set[Key] = set()
        self._actions = self._bytes = 0

    @property
    def full(self) -> bool:
        return self._actions >= _ACTIONS or self._bytes >= _BYTES

    def charge(self, *records: Record) -> None:
        """Account for rows that were written or deleted."""
        self._actions += sum(1 + len(record.locators()) for record in records)
        self._bytes += sum(len(record.model_dump_json().encode()) for record in records)

    def put(self, record: Record) -> None:
        self.tx.put(record)
        self.charge(record)

    def remove(self, keys: Iterable[Key]) -> bool:
        """Delete in order, and say whether there was room for all."""
        for key in keys:
            if key not in self._gone and (record := self.tx.stored(key)):
                if self.full:
                    return False
                self.tx.delete(key)
                self.charge(record)
                self._gone.add(key)
                self.removed[record.kind] += 1
        return True

    def walk(self, rows: Range, after: str, visit: Visit) -> str | None:
        """Visit a page of records, hidden ones too. Returns where to go on, unless the range has ended."""
        keys, more = self.tx.keys(replace(rows, after=after or None), _READ_AT_ONCE)
        for key in keys:
            record = None if key in self._gone else self.tx.get(Record, key) or self.tx.stored(key)
            if self.full or (record and not visit(record)):
                return after
            after = key.sort
        return after if more else None

    def walk_kinds(self, tenant: Tenant, kinds: Iterable[str], after: str, visit: Visit) -> str | None:
        """As `walk`, over a tenant's records of these kinds."""
        for kind in sorted(kinds):
            if after < past(join(kind)):
                reached = self.walk(tenant.rows(kind), after if after.startswith(join(kind)) else "", visit)
                return past(join(kind)) if reached is None else reached or after
        return None

    def clear(self, rows: Range) -> bool:
        """Remove the first rows of a range, and say whether there were any."""
        keys, _ = self.tx.keys(rows, _READ_AT_ONCE)
        self.remove(keys)
        return bool(keys)


def past(prefix: str) -> str:
    """Sorts after every key that starts with these joined fields, and before the next that does not."""
    return prefix.removesuffix(END) + chr(ord(END) + 1)


def keys_in(tx: Transaction, rows: Range) -> Iterator[Key]:
    return (record.key for record in tx.each(Record, rows))


def tied_to(tx: TenantTransaction, state: MemoryState, sparing: str | None = None) -> Iterator[Key]:
    """The rows that repeat a memory's text, apart from those of the kind `sparing`, each before its tie."""
    rows, more = tx.tenant.rows(Tie.kind, state.id), True
    while more:
        keys, more = tx.keys(rows, _READ_AT_ONCE)
        for key in keys:
            link = tx.stored(key)
            if isinstance(link, Tie) and not (sparing and link.ref.startswith(join(sparing))):
                yield Key(key.partition, link.ref)
            yield key
            rows = replace(rows, after=key.sort)
