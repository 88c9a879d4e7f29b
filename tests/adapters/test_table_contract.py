"""What every adapter of the Table port must do."""

import itertools
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.adapters.table_limits import row_bytes
from dreamstore.ports.table import (
    MAX_PAGE_BYTES,
    MAX_ROW_BYTES,
    MAX_WRITE_BYTES,
    Check,
    Delete,
    Due,
    Expect,
    Key,
    LimitExceeded,
    Put,
    Range,
    Row,
    RowPage,
    WriteConflict,
)
from tests.support.aws import create_table

A, B, C = Key("p", "a"), Key("p", "b"), Key("q", "c")


@pytest.fixture(params=["sqlite", "dynamodb"])
def table(request, tmp_path):
    if request.param == "dynamodb":
        request.getfixturevalue("aws")
        yield create_table("contract")
    else:
        with closing(SqliteTable(tmp_path / "table.db")) as table:
            yield table


def row(key, data="", **fields):
    return Row(key, uuid.uuid4().hex, data, **fields)


def row_of_size(key, size):
    return row(key, "x" * (size - row_bytes(row(key))))


def store(table, rows):
    for start in range(0, len(rows), 100):
        table.write([Put(each) for each in rows[start : start + 100]])
    return {each.key: each for each in rows}


def store_sorts(table, sorts, partition="p"):
    store(table, [row(Key(partition, sort)) for sort in sorts])


def pages(table, prefix="", *, limit=100, after=None, descending=False, partition="p"):
    while True:
        page = table.query(Range(partition, prefix, after, descending), limit)
        yield page.rows
        if not page.more:
            return
        after = page.rows[-1].key.sort


def sorts(table, prefix="", **options):
    return [each.key.sort for page in pages(table, prefix, **options) for each in page]


@pytest.mark.parametrize(
    "fields",
    [
        {"data": ""},
        {"data": "007"},
        {"data": "naïve \x00\x01 日本語 🙂 '\"\\"},
        {"due": Due(0, 0), "expires_at": 0},
        {"due": Due(15, 253_402_300_799_999), "expires_at": 253_402_300_799},
    ],
)
def test_a_row_is_read_as_it_was_written(table, fields):
    stored = store(table, [row(Key("p\x01é\x00'", "1e3"), **fields)])
    assert table.get(stored.keys()) == stored


def test_a_put_replaces_the_whole_row(table):
    store(table, [row(A, "old", due=Due(1, 5), expires_at=9)])
    stored = store(table, [row(A, "new")])
    assert table.get([A]) == stored


def test_get_takes_any_number_of_keys_and_leaves_out_absent_rows(table):
    stored = store(table, [row(Key(f"p{n % 7}", str(n))) for n in range(250)])
    assert table.get([A, *stored, *stored, Key("p0", "1")]) == stored
    assert table.get([]) == {}


@pytest.mark.parametrize("descending", [False, True])
def test_rows_come_in_utf8_byte_order(table, descending):
    # UTF-16 would put the emoji before U+FFFF.
    ordered = ["\x01", "10", "9", "B", "a", "a\x00", "a\x01", "a\x01b", "a b", "é", "\uffff", "🙂", "\U0010ffff"]
    store_sorts(table, sorted(ordered, key=len))
    assert sorts(table, limit=1, descending=descending) == (ordered[::-1] if descending else ordered)


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("t1\x01", ["t1\x01", "t1\x01a", "t1\x01\U0010ffffz"]),
        ("t10", ["t10\x01a"]),
        ("t%", ["t%"]),
        ("t_", []),
        ("T", []),
        ("\U0010ffff", ["\U0010ffffa"]),
    ],
)
def test_a_prefix_matches_literally(table, prefix, expected):
    store_sorts(table, ["t%", "t1", "t1\x01", "t1\x01a", "t1\x01\U0010ffffz", "t1\x02", "t10\x01a", "\U0010ffffa"])
    assert sorts(table, prefix) == expected


def test_a_partition_never_shows_the_rows_of_one_that_it_prefixes(table):
    store(table, [row(Key("t1", "0a")), row(Key("t10", "a"))])
    assert sorts(table, partition="t1") == ["0a"]
    assert table.query(Range("t"), 10) == RowPage([], more=False)


@pytest.mark.parametrize(
    ("prefix", "after", "ascending", "descending"),
    [
        ("m", "m3", ["m5"], ["m1", "m"]),
        ("m", "m4", ["m5"], ["m3", "m1", "m"]),
        ("m", "m", ["m1", "m3", "m5"], []),
        ("m", "m9", [], ["m5", "m3", "m1", "m"]),
        ("", "", ["a", "m", "m1", "m3", "m5", "z"], []),
    ],
)
def test_a_range_starts_past_a_key_that_need_not_exist(table, prefix, after, ascending, descending):
    store_sorts(table, ["a", "m", "m1", "m3", "m5", "z"])
    assert sorts(table, prefix, after=after) == ascending
    assert sorts(table, prefix, after=after, descending=True) == descending


@pytest.mark.parametrize(("limit", "sizes"), [(2, [2, 2, 2]), (4, [4, 2]), (6, [6]), (2**62, [6])])
def test_pages_are_full_until_the_last(table, limit, sizes):
    store_sorts(table, "abcdef")
    assert [len(page) for page in pages(table, limit=limit)] == sizes


def test_a_page_stops_at_about_a_megabyte(table):
    stored = store(table, [row(Key("p", str(n)), "é" * 150_000) for n in range(10)])
    found = list(pages(table))
    assert [each for page in found for each in page] == list(stored.values())
    assert all(sum(map(row_bytes, page[:-1])) <= MAX_PAGE_BYTES for page in found)
    assert all(len(page) >= 3 for page in found[:-1])


@pytest.mark.parametrize("company", [[], [Put(row(C))]], ids=["alone", "in a transaction"])
@pytest.mark.parametrize("kind", [Put, Delete, Check])
def test_a_write_is_applied_only_if_its_condition_holds(table, kind, company):
    old, new = Row(A, "r1", "old"), Row(A, "r2", "new")
    for before, expect, holds in [
        ({}, Expect.ANYTHING, True),
        ({}, Expect.ABSENT, True),
        ({}, "r1", False),
        ({A: old}, Expect.ANYTHING, True),
        ({A: old}, Expect.ABSENT, False),
        ({A: old}, "r1", True),
        ({A: old}, "R1", False),
    ]:
        table.write([Put(old) if before else Delete(A), Delete(C)])
        actions = [*company, kind(new if kind is Put else A, expect)]
        if holds:
            table.write(actions)
            after = {Put: {A: new}, Delete: {}, Check: before}[kind] | {put.key: put.row for put in company}
        else:
            with pytest.raises(WriteConflict):
                table.write(actions)
            after = before
        assert table.get([A, C]) == after, (before, expect)


def test_a_caller_that_repeats_a_conditional_put_gets_a_conflict(table):
    put = Put(row(A), Expect.ABSENT)
    table.write([put])
    with pytest.raises(WriteConflict):
        table.write([put])


@pytest.mark.parametrize("position", range(4))
def test_one_failed_condition_undoes_the_whole_write(table, position):
    stored = store(table, [row(A, "a", due=Due(0, 1)), row(B, "b")])
    actions = [Put(row(A, "changed")), Delete(B), Put(row(C, due=Due(0, 2)))]
    actions.insert(position, Check(Key("p", "absent"), "r1"))
    with pytest.raises(WriteConflict):
        table.write(actions)
    assert table.get([A, B, C]) == stored
    assert table.due(0, 9, 9) == [(1, A)]


def test_an_empty_write_changes_nothing(table):
    stored = store(table, [row(A)])
    table.write([])
    assert table.get([A]) == stored


IMPOSSIBLE_KEYS = {
    "empty partition": Key("", "s"),
    "empty sort": Key("p", ""),
    "long partition": Key("é" * 1024 + "x", "s"),
    "long sort": Key("p", "é" * 512 + "x"),
    "surrogate": Key("p", "\ud800"),
}
PAST_A_LIMIT = {
    "101 actions": lambda: [Delete(Key("p", str(n))) for n in range(100)],
    "a row twice": lambda: [Check(A, Expect.ABSENT)],
    "a large row": lambda: [Put(row_of_size(B, MAX_ROW_BYTES + 1))],
    "a large row of few characters": lambda: [Put(row(B, "🙂" * (MAX_ROW_BYTES // 4)))],
    "a large write": lambda: [Put(row_of_size(Key("p", str(n)), MAX_WRITE_BYTES // 16)) for n in range(16)],
    "data that is not Unicode": lambda: [Put(row(B, "\udc00"))],
    **{name: lambda key=key: [Delete(key)] for name, key in IMPOSSIBLE_KEYS.items()},
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_write_past_a_limit_is_refused_whole(table, case):
    with pytest.raises(LimitExceeded):
        table.write([Put(row(A)), *PAST_A_LIMIT[case]()])
    assert table.get([A]) == {}


AT_A_LIMIT = {
    "100 actions": lambda: [row(Key("p", str(n))) for n in range(100)],
    "the longest keys": lambda: [row(Key("é" * 1024, "é" * 512))],
    "the largest write": lambda: [row_of_size(Key("p", str(n)), MAX_WRITE_BYTES // 16) for n in range(16)],
    "the largest row that moto takes": lambda: [row_of_size(A, 405_000)],
}


@pytest.mark.parametrize("case", AT_A_LIMIT)
def test_a_write_at_a_limit_is_accepted(table, case):
    stored = store(table, AT_A_LIMIT[case]())
    assert table.get(stored.keys()) == stored


@pytest.mark.parametrize("case", IMPOSSIBLE_KEYS)
def test_a_key_that_no_row_could_have_reads_as_absent(table, case):
    key = IMPOSSIBLE_KEYS[case]
    stored = store(table, [row(C)])
    assert table.get([key, C]) == stored
    assert table.query(Range(*key), 1) == RowPage([], more=False)


@pytest.mark.parametrize(
    ("within", "limit"), [(Range("p"), 0), (Range("p", "a", after="b"), 1), (Range("p", after="x" * 1025), 1)]
)
def test_a_query_that_dynamodb_would_refuse_is_refused(table, within, limit):
    with pytest.raises(LimitExceeded):
        table.query(within, limit)


def test_due_lists_one_shard_up_to_a_time_earliest_first(table):
    times = {"a": Due(0, 100), "b": Due(0, 9), "late": Due(0, 101), "other": Due(1, 5), "done": None}
    store(table, [row(Key("p", sort), due=due) for sort, due in times.items()])
    assert table.due(0, 100, 10) == [(9, B), (100, A)]
    assert table.due(0, 100, 1) == [(9, B)]
    assert table.due(0, 100, 10, after=(101, Key("p", "late"))) == []


def test_due_follows_a_row_as_it_is_moved_finished_or_deleted(table):
    store(table, [row(key, due=Due(0, 1)) for key in (A, B, C)])
    table.write([Put(row(A, due=Due(1, 7))), Put(row(B)), Delete(C)])
    assert table.due(0, 10, 10) == []
    assert table.due(1, 10, 10) == [(7, A)]


@pytest.mark.parametrize("finishing", [False, True])
def test_paging_through_due_meets_each_row_once_despite_equal_times(table, finishing):
    stored = store(table, [row(Key(f"p{n % 3}", str(20 - n)), due=Due(0, 8 + n // 5)) for n in range(14)])
    seen = []
    while page := table.due(0, 99, 3, after=seen[-1] if seen else None):
        seen += page
        if finishing:
            table.write([Delete(key) for _, key in page])
    assert sorted(seen) == sorted((each.due.at_ms, key) for key, each in stored.items())
    assert [at_ms for at_ms, _ in seen] == sorted(at_ms for at_ms, _ in seen)


@pytest.mark.parametrize("keys", [[A], [A, C]], ids=["one row", "a transaction"])
def test_of_writers_that_read_the_same_revision_exactly_one_wins(table, keys):
    writers, rounds = 6, 5
    store(table, [row(key, "0") for key in keys])
    together = threading.Barrier(writers, timeout=30)

    def increment(_):
        wins = 0
        for _ in range(rounds):
            together.wait()
            read = table.get(keys).values()
            together.wait()
            with suppress(WriteConflict):
                table.write([Put(row(each.key, str(int(each.data) + 1)), each.revision) for each in read])
                wins += 1
        return wins

    with ThreadPoolExecutor(writers) as pool:
        assert sum(pool.map(increment, range(writers))) == rounds
    assert [each.data for each in table.get(keys).values()] == [str(rounds)] * len(keys)


_text = st.text("a\x00\x01é\U0010ffff", max_size=2)
_steps = st.tuples(st.sampled_from([Put, Put, Delete, Check]), st.sampled_from([*Expect, "current", "current", "old"]))
_partitions = itertools.count()


@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    writes=st.lists(st.dictionaries(_text.filter(bool), _steps, max_size=3), min_size=3, max_size=8),
    prefix=_text.map(lambda text: text[:1]),
    past=st.none() | _text,
    descending=st.booleans(),
    limit=st.integers(1, 3),
)
def test_the_table_behaves_like_a_sorted_dictionary(table, writes, prefix, past, descending, limit):
    partition = f"example {next(_partitions)}"
    model = {}
    for write in writes:
        actions, changed, holds = [], dict(model), True
        for sort, (kind, expect) in write.items():
            key = Key(partition, sort)
            current = model[key].revision if key in model else Expect.ABSENT
            expect = current if expect == "current" else expect
            holds &= expect in (Expect.ANYTHING, current)
            if kind is Put:
                changed[key] = row(key, sort)
            elif kind is Delete:
                changed.pop(key, None)
            actions.append(kind(changed[key] if kind is Put else key, expect))
        if holds:
            table.write(actions)
            model = changed
        else:
            with pytest.raises(WriteConflict):
                table.write(actions)

    assert table.get([Key(partition, sort) for write in writes for sort in write]) == model
    after = None if past is None else prefix + past
    expected = sorted((key.sort for key in model if key.sort.startswith(prefix)), key=str.encode, reverse=descending)
    if after is not None:
        expected = [sort for sort in expected if (sort < after if descending else sort > after)]
    assert sorts(table, prefix, partition=partition, after=after, descending=descending, limit=limit) == expected
