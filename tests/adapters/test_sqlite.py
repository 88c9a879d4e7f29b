"""What the SQLite table does beyond the contract: its file, its connections and its faults."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dreamstore.adapters import sqlite, sqlite_file
from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.adapters.table_limits import row_bytes
from dreamstore.core.errors import Misconfigured, Throttled, Unavailable
from dreamstore.ports.table import MAX_ROW_BYTES, Delete, Key, Put, Range, Row

KEY = Key("p", "s")
ROW = Row(KEY, "r1", "the owl is called Brindle")

COUNT_TO_25_AND_DIE = """
import os, sys, uuid
from pathlib import Path
from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.ports.table import Expect, Key, Put, Row, WriteConflict

table, key, done = SqliteTable(Path(sys.argv[1])), Key("p", "s"), 0
while done < 25:
    old = table.get([key]).get(key)
    new = Row(key, uuid.uuid4().hex, str(int(old.data) + 1 if old else 1))
    try:
        table.write([Put(new, old.revision if old else Expect.ABSENT)])
        done += 1
    except WriteConflict:
        pass
os._exit(0)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder #1?" / "täble.db"


@pytest.fixture
def table(path):
    with closing(SqliteTable(path)) as table:
        table.write([Put(ROW)])
        yield table


def outsider(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def test_processes_share_a_new_file_and_lose_no_write_by_dying(path):
    children = [subprocess.Popen([sys.executable, "-c", COUNT_TO_25_AND_DIE, path]) for _ in range(3)]
    try:
        assert [child.wait(60) for child in children] == [0, 0, 0]
    finally:
        for child in children:
            child.kill()
    with closing(SqliteTable(path)) as table:
        assert table.get([KEY])[KEY].data == "75"


def test_many_may_open_a_new_file_at_once(tmp_path):
    together = threading.Barrier(4, timeout=30)

    def open_and_write(n):
        together.wait()
        with closing(SqliteTable(tmp_path / f"{n // 4}.db")) as table:
            table.write([Put(ROW)])
            return table.get([KEY])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(open_and_write, range(40))) == [{KEY: ROW}] * 40


def test_a_writer_holds_up_neither_reading_nor_opening(table, path):
    with outsider(path) as other:
        other.execute("BEGIN EXCLUSIVE")
        other.execute("DELETE FROM entries")
        with closing(SqliteTable(path)) as second:
            assert table.get([KEY]) == second.get([KEY]) == {KEY: ROW}


def test_a_write_that_cannot_get_the_lock_is_throttled(path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "BUSY_SECONDS", 0.01)
    with closing(SqliteTable(path)) as table, outsider(path) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Throttled, match="locked by another process"):
            table.write([Put(ROW)])


def test_a_partly_read_range_leaves_no_stale_snapshot(table):
    table.write([Put(Row(Key("p", sort), "r", "")) for sort in "abcd"])
    assert table.query(Range("p"), 1).more
    table.write([Delete(KEY)])
    assert table.get([KEY]) == {}


def test_connections_outlive_neither_their_threads_nor_the_table(path, monkeypatch):
    live = set()
    connect = sqlite3.connect

    class Counted(sqlite3.Connection):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            live.add(self)

        def close(self):
            super().close()
            live.discard(self)

    monkeypatch.setattr(sqlite3, "connect", lambda *args, **kwargs: connect(*args, factory=Counted, **kwargs))
    monkeypatch.setattr(sqlite_file, "MAX_IDLE_READERS", 2)
    table = SqliteTable(path)
    for _ in range(5):
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(table.get, [[KEY] * 500] * 20))
    assert 2 <= len(live) <= 3
    table.close()
    assert not live


def test_a_closed_table_is_unavailable(table):
    table.close()
    with pytest.raises(Unavailable, match="closed"):
        table.get([KEY])
    with pytest.raises(Unavailable, match="closed"):
        table.write([Put(ROW)])


@pytest.mark.parametrize(("durable", "synchronous"), [(True, 2), (False, 1)])
def test_commits_are_synced_unless_durability_is_waived(path, durable, synchronous):
    with closing(SqliteTable(path, durable=durable)) as table:
        assert table._writer.execute("PRAGMA synchronous").fetchone() == (synchronous,)


def test_only_the_owner_can_read_the_files(table, path):
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_the_largest_row_fits(table):
    row = Row(KEY, "r2", "x" * (MAX_ROW_BYTES - row_bytes(Row(KEY, "r2", ""))))
    table.write([Put(row)])
    assert table.get([KEY]) == {KEY: row}


@pytest.mark.parametrize("removal", [Delete(KEY), Put(Row(KEY, "r3", ""))])
def test_scrubbing_takes_removed_text_off_the_disk(table, path, removal):
    def on_disk():
        return any(b"Brindle" in file.read_bytes() for file in path.parent.iterdir())

    table.write([Put(Row(KEY, "r2", ROW.data * 1000))])
    assert table.scrub()
    table.write([removal])
    assert on_disk()
    assert table.scrub()
    assert not on_disk()


def test_a_frozen_table_reads_as_it_did_while_another_process_writes(table, path):
    with closing(SqliteTable(path)) as other, table.frozen():
        other.write([Delete(KEY)])
        assert (table.get([KEY]), table.query(Range("p"), 9).rows) == ({KEY: ROW}, [ROW])

    assert table.get([KEY]) == {}


def test_only_rows_past_their_expiry_are_dropped(table, monkeypatch):
    monkeypatch.setattr(sqlite, "EXPIRY_BATCH", 3)
    table.write([Put(Row(Key("p", str(n)), "r", "", expires_at=n)) for n in range(9)])
    assert table.drop_expired(7) == 7
    assert [row.key.sort for row in table.query(Range("p"), 99).rows] == ["7", "8", "s"]


def test_a_full_disk_is_unavailable_and_loses_nothing(table):
    large = Row(Key("p", "large"), "r", "x" * 300_000)
    table._writer.execute("PRAGMA max_page_count = 20")
    with pytest.raises(Unavailable, match="disk is full"):
        table.write([Delete(KEY), Put(large)])
    assert table.get([KEY, large.key]) == {KEY: ROW}

    table._writer.execute("PRAGMA max_page_count = 1000")
    table.write([Put(large)])
    assert table.get([large.key]) == {large.key: large}


def write_newer_format(path):
    SqliteTable(path).close()
    with outsider(path) as db:
        db.execute(f"PRAGMA user_version = {sqlite_file.FORMAT_VERSION + 1}")


def write_foreign_database(path):
    with outsider(path) as db:
        db.execute("CREATE TABLE recipes (name)")


def write_truncated_database(path):
    SqliteTable(path).close()
    path.write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (write_newer_format, "upgrade Dreamstore"),
        (write_foreign_database, "not a Dreamstore database"),
        (write_truncated_database, "damaged"),
        (lambda path: path.write_text("a shopping list\n" * 50), "not a Dreamstore database"),
    ],
)
def test_a_file_that_we_cannot_read_is_named_and_left_alone(tmp_path, prepare, cause):
    path = tmp_path / "table.db"
    prepare(path)
    before = path.read_bytes()
    with pytest.raises(Misconfigured, match=cause) as caught:
        SqliteTable(path)
    assert str(path) in str(caught.value)
    assert path.read_bytes() == before


def test_a_path_that_cannot_be_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Misconfigured, match=r"cannot create .*table\.db"):
        SqliteTable(tmp_path / "file" / "table.db")
    with pytest.raises(Unavailable, match="check that it is a file"):
        SqliteTable(tmp_path)
