"""Rewriting the local files: what it removes, what may be in its way, and what goes on meanwhile."""

import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from dreamstore.adapters import sqlite_file
from dreamstore.adapters.embedded_index.index import EmbeddedIndex
from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Throttled, Unavailable
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document
from dreamstore.ports.table import Delete, Key, Put, Range, Row


def row(name, text="kept"):
    return Row(Key("p", str(name)), "r", text)


def document(ref):
    return Document(
        ref=ref,
        revision="r",
        kind="mem",
        agent="a",
        run="r",
        metadata={},
        at_ms=0,
        vector=np.ones(4, "f") / 2,
        terms=[],
    )


def on_disk(folder, word):
    return any(word in file.read_bytes() for file in folder.iterdir())


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


@contextmanager
def long_read(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM sqlite_master").fetchall()
        yield


@pytest.fixture
def table(tmp_path):
    with closing(SqliteTable(tmp_path / "table", durable=False)) as table:
        table.write([Put(row(number, "kept" * 5000)) for number in range(20)])
        yield table


@pytest.fixture
def index(tmp_path):
    with closing(EmbeddedIndex(tmp_path / "index", EmbeddingSpace("test", 4))) as index:
        yield index


def test_the_copies_that_a_row_left_in_other_pages_go(table, tmp_path):
    chance, doomed = random.Random(7), set()
    for _ in range(60):
        words = {(chance.choice(["Brindle", "harmless"]), chance.randrange(2500)) for _ in range(100)}
        rows = [row(f"{word[0]}{number}", word * chance.randrange(120)) for word, number in sorted(words)]
        table.write([Put(each) if chance.random() < 0.7 else Delete(each.key) for each in rows])
        doomed |= {each.key for each in rows if each.key.sort.startswith("B")}
    for key in sorted(doomed):
        table.write([Delete(key)])
    kept = table.query(Range("p"), 1000).rows

    assert table.scrub()

    assert not on_disk(tmp_path, b"Brindle")
    assert table.query(Range("p"), 1000).rows == kept


def test_a_long_read_puts_it_off_and_the_tries_take_no_room(table, tmp_path):
    with long_read(tmp_path / "table"):
        before = size_of(tmp_path)
        assert [table.scrub(), table.scrub()] == [False, False]
        assert size_of(tmp_path) < 2 * before

    assert table.scrub()


def test_it_does_not_begin_on_a_disk_that_it_would_fill(table, monkeypatch):
    monkeypatch.setattr(sqlite_file.shutil, "disk_usage", lambda _: SimpleNamespace(free=500_000))
    table.scrub_soon()

    with pytest.raises(Unavailable, match="rewriting table needs 1 MB free"):
        table.scrub()

    table.write([Put(row("new"))])
    assert (len(table.query(Range("p"), 99).rows), table.wants_scrub) == (21, True)


@pytest.mark.parametrize("patience", [0.01, 60], ids=["refused", "kept waiting"])
def test_reads_go_on_during_it_and_a_write_waits_or_is_refused_whole(table, monkeypatch, patience):
    monkeypatch.setattr(sqlite_file, "BUSY_SECONDS", patience)
    begun, may_end = threading.Event(), threading.Event()
    table._writer.set_trace_callback(lambda statement: statement == "VACUUM" and (begun.set() or may_end.wait(60)))

    with ThreadPoolExecutor() as pool:
        scrubbed = pool.submit(table.scrub)
        assert begun.wait(60)
        written = pool.submit(table.write, [Put(row("new"))])
        assert len(table.query(Range("p"), 99).rows) == 20
        if patience < 1:
            assert isinstance(written.exception(), Throttled)
        may_end.set()

    assert scrubbed.result()
    assert bool(table.get([row("new").key])) == (written.exception() is None) == (patience > 1)


def test_the_index_keeps_its_other_documents_and_nothing_of_a_tenant_that_went(index, tmp_path):
    deadline = Deadline.after(60)
    for tenant in ("Brindle", "other"):
        index.write(tenant, [document(f"{number:03}") for number in range(300)], [], deadline)
    index.write("Brindle", [], index.refs("Brindle", "mem", "", 999, deadline), deadline)

    index.scrub()

    assert not on_disk(tmp_path, b"Brindle")
    assert len(index.refs("other", "mem", "", 999, deadline)) == 300


def test_the_index_says_when_a_long_read_is_in_its_way(index, tmp_path):
    index._file._connection.execute("PRAGMA busy_timeout = 10")
    with long_read(tmp_path / "index"):
        index.write("t", [document("a")], [], Deadline.after(60))
        with pytest.raises(Unavailable, match="another process is reading"):
            index.scrub()

    index.scrub()
