"""What only the embedded index has: a file, and a cache that writes keep up to date."""

import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamstore.adapters.embedded_index.cache import ShardCache
from dreamstore.adapters.embedded_index.entries import entry_of, hashes
from dreamstore.adapters.embedded_index.file import IndexFile
from dreamstore.adapters.embedded_index.index import EmbeddedIndex
from dreamstore.adapters.embedded_index.shard import Shard
from dreamstore.core.errors import Misconfigured, Unavailable
from tests.support.index_documents import SPACE, document, found, search, write


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index.sqlite"


@pytest.fixture
def index(path):
    with closing(EmbeddedIndex(path, SPACE)) as index:
        yield index


@pytest.fixture
def loads(monkeypatch):
    """The tenants whose shards are read from the file."""
    tenants = []
    entries = IndexFile.entries

    def recorded(file, tenant, kind, after_id, limit):
        if not after_id:
            tenants.append(tenant)
        return entries(file, tenant, kind, after_id, limit)

    monkeypatch.setattr(IndexFile, "entries", recorded)
    return tenants


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir())


def test_the_file_holds_no_words(index, path):
    write(index, "t1", [document("d", "penicillin", metadata={"diagnosis": "anaphylaxis"})])
    assert [word for word in (b"penicillin", b"diagnosis", b"anaphylaxis") if word in on_disk(path)] == []


@pytest.mark.parametrize("removal", [{"deletes": ["secret-ref"]}, {"puts": [document("secret-ref", revision="2")]}])
def test_a_removed_document_leaves_no_trace_on_disk(index, path, removal):
    secret = document("secret-ref", "penicillin " * 2000, 33.3, metadata={"k": "v"})
    write(index, "t1", [secret])
    write(index, "t1", [document(f"d{number}") for number in range(500)])
    traces = [hashes(["penicillin"]), entry_of(secret).vector, entry_of(secret).labels[-8:]]
    assert all(trace in on_disk(path) for trace in traces)
    write(index, "t1", **removal)
    assert [trace for trace in traces if trace in on_disk(path)] == []
    assert (b"secret-ref" in on_disk(path)) == ("puts" in removal)


def test_a_write_updates_a_cached_shard_without_reading_it_again(index, loads):
    write(index, "t1", [document("d"), document("e")])
    assert found(index, "t1") == ["d", "e"]
    write(index, "t1", [document("f")], ["d"])
    assert (found(index, "t1"), loads) == (["e", "f"], ["t1"])


def test_the_least_recently_searched_tenant_leaves_a_full_cache(path, loads):
    one_shard = Shard([]).changed([], {1: entry_of(document("d"))}).nbytes
    with closing(EmbeddedIndex(path, SPACE, cache_bytes=2 * one_shard)) as index:
        for tenant in "abc":
            write(index, tenant, [document("d")])
        assert [found(index, tenant) for tenant in "abacab"] == [["d"]] * 6
    assert loads == list("abcb")


def test_an_empty_shard_is_not_cached():
    cache = ShardCache(2**20)
    cache.add(("t1", "memory"), Shard([]))
    assert cache.get(("t1", "memory")) is None


refs = st.sampled_from("abcdefghijkl")
documents = st.builds(
    document,
    refs,
    st.lists(st.sampled_from(["kiln", "glaze", "pot"]), max_size=4).map(" ".join),
    st.sampled_from(range(0, 180, 15)),
    run=st.sampled_from(["r1", "r2"]),
    kind=st.sampled_from(["memory", "memory", "message"]),
)


@given(st.lists(st.tuples(st.lists(documents, max_size=8), st.lists(refs, max_size=4)), max_size=8))
def test_a_shard_kept_up_to_date_answers_as_one_read_afresh(writes):
    with tempfile.TemporaryDirectory() as folder, closing(EmbeddedIndex(Path(folder) / "index", SPACE)) as kept:
        for puts, deletes in writes:
            write(kept, "t1", puts, deletes)
            with closing(EmbeddedIndex(Path(folder) / "index", SPACE)) as fresh:
                for asked in ({"limit": 3}, {"run": "r1"}, {"kind": "message"}):
                    assert search(kept, "t1", "kiln glaze", **asked) == search(fresh, "t1", "kiln glaze", **asked)


def test_every_thread_reads_what_it_wrote_while_shards_are_evicted(path):
    def work(worker):
        tenant, run = f"t{worker % 2}", f"r{worker}"
        for step in range(25):
            write(index, tenant, [document(f"{run}-{step}", run=run)], [f"{run}-{step - 1}"])
            assert found(index, tenant, run=run) == [f"{run}-{step}"]

    with closing(EmbeddedIndex(path, SPACE, cache_bytes=1)) as index, ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
        assert found(index, "t0") == ["r0-24", "r2-24", "r4-24"]


def test_a_file_of_a_later_format_is_refused(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(Misconfigured, match="has format 2"):
        EmbeddedIndex(path, SPACE)


def test_a_file_that_is_no_index_is_named_and_left_alone(path):
    path.write_text("a shopping list " * 100)
    with pytest.raises(Misconfigured, match=path.name):
        EmbeddedIndex(path, SPACE)
    assert path.read_text() == "a shopping list " * 100


def test_a_closed_index_is_unavailable_rather_than_empty(index):
    write(index, "t1", [document("d")])
    assert found(index, "t1") == ["d"]
    index.close()
    with pytest.raises(Unavailable):
        search(index, "t1")
