"""An optimistic unit of work: each write is conditional on the row being as it was read, or absent if it was not."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from dreamstore.core.time import SECOND_MS
from dreamstore.ports.table import Action, Check, Condition, Delete, Expect, Key, Put, Range, Row, Table
from dreamstore.storage.records import Locator, Record, decode, encode

R = TypeVar("R", bound=Record)


class Transaction:
    """Used by one thread, once. One that is never committed is a cached view for reading."""

    def __init__(self, table: Table, now_ms: int) -> None:
        self.now_ms = now_ms
        self._table = table
        self._rows: dict[Key, Row | None] = {}
        self._decoded: dict[Key, Record] = {}
        self._writes: dict[Key, Record | None] = {}
        self._guarded: set[Key] = set()

    def load(self, keys: Iterable[Key]) -> None:
        """Fetch rows in one round trip, for `get` to return."""
        if missing := {key for key in keys if key not in self._rows}:
            found = self._table.get(missing)
            self._rows |= {key: found.get(key) for key in missing}

    def get(self, kind: type[R], key: Key) -> R | None:
        """The record as this transaction would leave it, unless it is expired, erased or of another kind."""
        record = self._writes[key] if key in self._writes else self.stored(key)
        return record if isinstance(record, kind) and self.shows(record) else None

    def stored(self, key: Key) -> Record | None:
        """The record as it was read, even if readers may not see it."""
        if key not in self._rows:
            self.load([key])
        if (row := self._rows[key]) and key not in self._decoded:
            self._decoded[key] = decode(row)
        return self._decoded.get(key)

    def revision(self, key: Key) -> str | None:
        row = self._rows.get(key)
        return row.revision if row else None

    def shows(self, record: Record) -> bool:
        return record.expires_at is None or self.now_ms < record.expires_at * SECOND_MS

    def keys(self, within: Range, limit: int) -> tuple[list[Key], bool]:
        """Fetch one page of a range. Returns its keys, and whether more may follow."""
        page = self._table.query(within, limit)
        for row in page.rows:
            self._rows.setdefault(row.key, row)
        return [row.key for row in page.rows], page.more

    def each(self, kind: type[R], within: Range, batch: int = 100) -> Iterator[R]:
        """All the records in a range, fetched as they are needed."""
        more = True
        while more:
            keys, more = self.keys(within, batch)
            yield from filter(None, (self.get(kind, key) for key in keys))
            within = replace(within, after=keys[-1].sort) if keys else within

    def put(self, record: Record) -> None:
        self._writes[record.key] = record

    def delete(self, key: Key) -> None:
        if self.stored(key) is None:
            self._writes.pop(key, None)
        else:
            self._writes[key] = None

    def guard(self, key: Key) -> None:
        """Commit only if this row is still as it was read."""
        self.load([key])
        self._guarded.add(key)

    def commit(self) -> None:
        if not self._writes:
            return
        actions: list[Action] = [
            Put(encode(record), self._expected(key)) if record else Delete(key, self._expected(key))
            for key, record in self._writes.items()
        ]
        actions += [Check(key, self._expected(key)) for key in self._guarded - self._writes.keys()]
        self._table.write([*actions, *self._locator_changes()])

    def _expected(self, key: Key) -> Condition:
        return self.revision(key) or Expect.ABSENT

    def _replaced(self, key: Key) -> Record | None:
        return self.stored(key) if self._rows.get(key) else None

    def _locator_changes(self) -> list[Action]:
        before = {at: key for key in self._writes if (old := self._replaced(key)) for at in old.locators()}
        after = {at: key for key, new in self._writes.items() if new for at in new.locators()}
        return [
            *(Put(encode(Locator(at=at, target=key))) for at, key in after.items() if before.get(at) != key),
            *(Delete(at) for at in before.keys() - after.keys()),
        ]
