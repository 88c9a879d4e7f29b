"""The table in one SQLite file, which threads and processes may share."""

import sqlite3
import time
from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import chain

from dreamstore.adapters.sqlite_file import SqliteFile, transaction
from dreamstore.adapters.table_limits import (
    can_hold_rows,
    check_page_size,
    check_query,
    check_write,
    is_storable,
    row_bytes,
)
from dreamstore.ports.table import (
    MAX_PAGE_BYTES,
    Action,
    Delete,
    Due,
    Expect,
    Key,
    Put,
    Range,
    Row,
    RowPage,
    WriteConflict,
)

EXPIRY_BATCH = 500
_KEYS_PER_SELECT = 100  # Few enough that the statement for every count fits sqlite3's cache of 128.
_BATCH_PAUSE_SECONDS = 0.005  # Locks are not fair: without a pause, the next batch would win them again.

# A rowid table keeps large rows out of the key's B-tree. `data` is last, so that reading a revision skips it.
_SCHEMA = (
    """CREATE TABLE entries (
        pk TEXT NOT NULL, sk TEXT NOT NULL, revision TEXT NOT NULL,
        due_shard INTEGER, due_at INTEGER, expires_at INTEGER, data TEXT NOT NULL,
        UNIQUE (pk, sk)
    )""",
    "CREATE INDEX entries_due ON entries (due_shard, due_at, pk, sk) WHERE due_shard IS NOT NULL",
    "CREATE INDEX entries_expiry ON entries (expires_at) WHERE expires_at IS NOT NULL",
)
_COLUMNS = "pk, sk, revision, due_shard, due_at, expires_at, data"
_PUT = f"""
    INSERT INTO entries ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (pk, sk) DO UPDATE SET
    revision = excluded.revision, due_shard = excluded.due_shard, due_at = excluded.due_at,
    expires_at = excluded.expires_at, data = excluded.data
"""


class SqliteTable(SqliteFile):
    schema = _SCHEMA

    def get(self, keys: Collection[Key]) -> dict[Key, Row]:
        wanted = [key for key in keys if is_storable(key)]
        found = {}
        with self._reader() as db:
            for start in range(0, len(wanted), _KEYS_PER_SELECT):
                chunk = wanted[start : start + _KEYS_PER_SELECT]
                # CROSS JOIN fixes the plan at one index lookup a key; `(pk, sk) IN (VALUES …)` may scan.
                select = (
                    f"SELECT {_COLUMNS} FROM (VALUES {','.join(['(?,?)'] * len(chunk))})"
                    " CROSS JOIN entries ON pk = column1 AND sk = column2"
                )
                for columns in db.execute(select, tuple(chain.from_iterable(chunk))).fetchall():
                    row = _row(*columns)
                    found[row.key] = row
        return found

    def query(self, within: Range, limit: int) -> RowPage:
        check_query(within, limit)
        if not can_hold_rows(within):
            return RowPage([], more=False)
        rows: list[Row] = []
        size = 0
        with self._reader() as db, closing(db.execute(*_select_range(within))) as cursor:
            for columns in cursor:
                if len(rows) == limit or size > MAX_PAGE_BYTES:
                    return RowPage(rows, more=True)
                rows.append(_row(*columns))
                size += row_bytes(rows[-1])
        return RowPage(rows, more=False)

    def due(self, shard: int, until_ms: int, limit: int, after: tuple[int, Key] | None = None) -> list[tuple[int, Key]]:
        check_page_size(limit)
        past, position = ("AND (due_at, pk, sk) > (?, ?, ?)", (after[0], *after[1])) if after else ("", ())
        with self._reader() as db:
            entries = db.execute(
                f"SELECT due_at, pk, sk FROM entries WHERE due_shard = ? AND due_at <= ? {past}"
                " ORDER BY due_at, pk, sk LIMIT ?",
                (shard, until_ms, *position, limit),
            ).fetchall()
        return [(at_ms, Key(partition, sort)) for at_ms, partition, sort in entries]

    def write(self, actions: Sequence[Action]) -> None:
        check_write(actions)
        with self._sole_writer() as db, transaction(db):
            if not all(_condition_holds(db, action) for action in actions):
                raise WriteConflict("a row was not as the write expected")
            for action in actions:
                if isinstance(action, Put):
                    row = action.row
                    db.execute(_PUT, (*row.key, row.revision, *(row.due or (None, None)), row.expires_at, row.data))
                elif isinstance(action, Delete):
                    db.execute("DELETE FROM entries WHERE pk = ? AND sk = ?", action.key)

    def drop_expired(self, now_seconds: int) -> int:
        """Stand in for DynamoDB's TTL, and count the rows dropped. Other writers get a turn between batches."""
        dropped = 0
        while True:
            with self._sole_writer() as db, transaction(db):
                count = db.execute(
                    "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE expires_at < ? LIMIT ?)",
                    (now_seconds, EXPIRY_BATCH),
                ).rowcount
            dropped += count
            if count < EXPIRY_BATCH:
                return dropped
            time.sleep(_BATCH_PAUSE_SECONDS)


def _condition_holds(db: sqlite3.Connection, action: Action) -> bool:
    if action.expect is Expect.ANYTHING:
        return True
    stored = db.execute("SELECT revision FROM entries WHERE pk = ? AND sk = ?", action.key).fetchall()
    return stored == ([] if action.expect is Expect.ABSENT else [(action.expect,)])


def _select_range(within: Range) -> tuple[str, tuple[str, bytes, bytes]]:
    """Bound the range once on each side, so that SQLite seeks to `after` and never walks there from the prefix."""
    # No UTF-8 text holds the byte FF, and nothing sorts between a text and itself followed by 00.
    low, high = within.prefix.encode(), within.prefix.encode() + b"\xff"
    if within.after and within.descending:
        high = within.after.encode()
    elif within.after:
        low = within.after.encode() + b"\x00"
    select = (
        f"SELECT {_COLUMNS} FROM entries WHERE pk = ? AND sk >= CAST(? AS TEXT) AND sk < CAST(? AS TEXT)"
        f" ORDER BY sk {'DESC' if within.descending else 'ASC'}"
    )
    return select, (within.partition, low, high)


def _row(partition: str, sort: str, revision: str, shard: int | None, at_ms: int, expiry: int | None, data: str) -> Row:
    return Row(Key(partition, sort), revision, data, None if shard is None else Due(shard, at_ms), expiry)
