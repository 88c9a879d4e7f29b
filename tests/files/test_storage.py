"""What holds of stored files at their limits, under races and once they are removed."""

import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from dreamstore.features.files import changes
from dreamstore.ports.table import WriteConflict
from dreamstore.runtime import local
from dreamstore.storage import database
from tests.support.api import ApiError, everywhere, scope
from tests.support.deployed_ministack import eventually
from tests.support.faults import Ledger, around, down, sqlite_only


def outcome(call):
    try:
        call()
    except ApiError as error:
        return error.code
    return "done"


def test_sixteen_writers_lose_no_increment(original, backend):
    rounds = 4 if backend == "sqlite" else 1
    item_id = original.write("/count", "0")["itemId"]

    def try_increment():
        seen = original.call("GetItem", path="/count")
        number = str(int(seen["content"]) + 1)
        original.call("UpdateItem", path="/count", content=number, expectedSha256=seen["contentSha256"])

    def increment(_):
        while (result := outcome(try_increment)) != "done":
            assert result in ("SHA_MISMATCH", "LOCK_CONFLICT")

    with ThreadPoolExecutor(16) as writers:
        list(writers.map(increment, range(16 * rounds)))

    assert original.read("/count") == str(16 * rounds)
    history = original.versions(itemId=item_id, view="full")
    assert [int(version["content"]) for version in reversed(history)] == list(range(16 * rounds + 1))


def test_the_quota_holds_under_a_race_and_frees_up_again(original, monkeypatch):
    monkeypatch.setattr(changes, "MAX_FILES", 3)

    with ThreadPoolExecutor(8) as writers:
        results = list(writers.map(lambda number: outcome(lambda: original.write(f"/{number}")), range(8)))

    assert sorted(results) == ["QUOTA_EXCEEDED"] * 5 + ["done"] * 3
    first, second, _ = original.paths()
    original.write("/elsewhere", scope=scope(run="r2"))
    original.call("UpdateItem", path=first, newPath=second, overwrite=True)
    original.write("/fits")
    assert original.code("AddItem", path="/does-not") == (409, "QUOTA_EXCEEDED")


def test_a_write_that_passed_its_checks_is_checked_again_if_a_rival_commits_first(service, original, monkeypatch):
    monkeypatch.setattr(changes, "MAX_FILES", 2)
    guard = {"path": "/a", "expectedSha256": original.write("/a", "0")["contentSha256"]}

    def overtaken(operation, own, rival):
        rivals = [rival]

        def rival_first(write, actions):
            if rivals:
                original.call(operation, **rivals.pop())
            write(actions)

        with around(service.wiring.db.table, "write", rival_first):
            return original.code(operation, **own)

    assert overtaken("UpdateItem", guard | {"content": "own"}, guard | {"content": "rival"}) == (409, "SHA_MISMATCH")
    assert overtaken("AddItem", {"path": "/own"}, {"path": "/rival"}) == (409, "QUOTA_EXCEEDED")
    assert (original.paths(), original.read("/a"), len(original.versions())) == (["/a", "/rival"], "rival", 3)


@sqlite_only
def test_a_write_that_never_wins_is_a_lock_conflict_and_leaves_nothing(service, original, monkeypatch):
    monkeypatch.setattr(database, "CONTENTION_SECONDS", 0)
    with down(service.wiring.db.table, "write", error=WriteConflict()):
        assert original.code("AddItem", path="/a") == (409, "LOCK_CONFLICT")

    assert original.paths() == original.versions() == []


@sqlite_only
def test_a_file_is_found_by_id_while_it_is_renamed(service, current):
    item_id = current.write("/before")["itemId"]
    renames = ["/after"]

    def rename_after_locating(get, keys):
        rows = get(keys)
        if any(key.sort == "locator" for key in keys) and renames:
            current.call("UpdateItem", itemId=item_id, path=renames.pop())
        return rows

    with around(service.wiring.db.table, "get", rename_after_locating):
        assert current.call("GetItem", itemId=item_id)["path"] == "/after"


@sqlite_only
def test_the_sequence_grows_when_the_clock_goes_back(service, original):
    first = original.write("/a", "1")
    service.wiring.clock.ahead = timedelta(hours=-1)
    second = original.call("UpdateItem", path="/a", content="2")
    original.call("DeleteItem", path="/a")

    assert first["latestSeq"] < second["latestSeq"] < original.write("/a")["latestSeq"] < 2**53
    assert second["updatedAt"] >= second["createdAt"]


def test_the_longest_paths_in_the_longest_scope_list_in_byte_order(current):
    longest = scope(agent="é" * 64, run="é" * 64)
    stem = "/" + "😀" * 174
    tails = ["", "ab", "abc", "abcd", "abc/z", "abc/a/b", "abcé", "ab😀1", "ab😀0", "abc" + "~" * 324, "abc\x01", "b"]
    paths = [stem + tail for tail in tails]
    for path in paths:
        current.write(path, scope=longest)

    assert current.paths(scope=longest, limit=2) == sorted(paths, key=str.encode)
    below = current.paths(scope=longest, pathPrefix=f"{stem}abc/", depth=1, limit=1)
    assert below == [f"{stem}abc/a/", f"{stem}abc/z"]


def test_the_largest_contents_fit_a_row_and_a_reply(current):
    contents = {f"/{number}": "\x01" * 102_400 for number in range(5)} | {"/quotes": '"' * 102_400}
    for path, content in contents.items():
        current.write(path, content)

    for operation, listed in (("ListItems", "items"), ("ListItemVersions", "versions")):
        assert len(current.call(operation, view="full")[listed]) < len(contents)
        entries = current.pages(operation, listed, view="full")
        assert sorted((entry["path"], entry["content"]) for entry in entries) == sorted(contents.items())


@sqlite_only
def test_a_listing_reads_no_content(service, original):
    item_id = original.write("/a", "the kiln is hot")["itemId"]
    read = []

    def noting(method, *arguments):
        result = method(*arguments)
        read.extend(row.data for row in (result.values() if isinstance(result, dict) else result.rows))
        return result

    table = service.wiring.db.table
    with around(table, "get", noting), around(table, "query", noting):
        assert original.paths() == ["/a"]
        assert len(original.versions(itemId=item_id)) == 1

    assert any(item_id in data for data in read)
    assert not any("kiln" in data for data in read)


def test_a_redacted_version_is_gone_from_storage_and_the_file_is_untouched(service, current):
    ledger = Ledger(service)
    first = current.write("/zanzibar.md", "quillon")
    latest = current.call("UpdateItem", itemId=first["itemId"], path="/plain.md", content="plain", view="full")
    assert any("quillon" in row.data for row in ledger.rows())

    redacted = current.call("RedactItemVersion", versionId=first["latestVersionId"], sessionId="first")
    current.call("RedactItemVersion", versionId=latest["latestVersionId"])

    for secret in ("zanzibar", "quillon", first["contentSha256"]):
        assert not any(secret in row.data + row.key.sort for row in ledger.rows())
    assert current.call("RedactItemVersion", versionId=first["latestVersionId"], sessionId="second") == redacted
    assert current.call("GetItemVersion", versionId=first["latestVersionId"], view="full") == redacted
    assert current.call("GetItem", path="/plain.md", view="full") == latest


@sqlite_only
@pytest.mark.parametrize("removal", ["RedactItemVersion", "DeleteItemVersions"])
def test_a_removed_version_leaves_the_data_folder(service, current, removal, monkeypatch):
    monkeypatch.setattr(local, "_SWEEP_SECONDS", 0.05)
    table, folder = service.wiring.db.table, service.wiring.folder.path
    added = current.write("/zanzibar.md", "quillon")
    current.call("DeleteItem", itemId=added["itemId"])
    assert not table.wants_scrub

    def on_disk():
        """Read by another process: closing a file in this one would drop SQLite's locks on it."""
        search = ["grep", "-rq", "-e", "zanzibar", "-e", "quillon", "-e", added["contentSha256"], folder]
        return {0: True, 1: False}.get(subprocess.run(search).returncode)

    assert on_disk()
    if removal == "RedactItemVersion":
        for version in current.versions():
            current.call(removal, versionId=version["versionId"])
    else:
        current.call(removal, scope=everywhere())
        service.drain()

    assert table.wants_scrub
    with service.wiring.running():
        eventually(lambda: not table.wants_scrub and on_disk() is False)


@sqlite_only
def test_a_wildcard_listing_pages_through_scopes_and_obeys_its_filter(current):
    owners = [("a", "r1"), ("a", "r10"), ("ab", "r1")]
    for (agent, run), path in itertools.product(owners, ["/d/x", "/d/y", "/e"]):
        current.write(path, scope=scope(agent=agent, run=run))
    current.write("/other", scope=scope("t10"))

    def listed(**fields):
        items = current.pages("ListItems", "items", limit=1, **fields)
        return [(item["scope"]["agentId"], item["scope"]["runId"], item["path"]) for item in items]

    assert listed(scope=everywhere(), depth=1) == [(*owner, path) for owner in owners for path in ("/d/", "/e")]
    assert {found[:2] for found in listed(scope=scope(agent="a", run="*"))} == set(owners[:2])
    only = {"op": "eq", "field": "runId", "value": "r10"}
    assert listed(scope=everywhere(), filter=only, pathPrefix="/d/") == [("a", "r10", "/d/x"), ("a", "r10", "/d/y")]


@sqlite_only
def test_versions_can_be_filtered(service, current):
    first = current.write("/a", sessionId="s1")
    service.advance(3600)
    second = current.write("/b", sessionId="s2")
    current.call("DeleteItem", path="/a", sessionId="s2")

    def changes_where(**fields):
        return [(version["operation"], version["path"]) for version in current.versions(limit=1, **fields)]

    assert changes_where(sessionId="s2") == [("deleted", "/a"), ("created", "/b")]
    assert changes_where(path="/a") == changes_where(itemId=first["itemId"]) == [("deleted", "/a"), ("created", "/a")]
    assert changes_where(createdAtLte=first["createdAt"]) == [("created", "/a")]
    assert changes_where(createdAtGte=second["createdAt"], operation="created") == [("created", "/b")]
    assert changes_where(itemId=first["itemId"], scope=scope(run="r2")) == []


def test_a_ranged_delete_takes_what_came_before_it_whatever_the_clocks_say(service, current):
    for number in range(10):
        current.write(f"/bulk/{number}", scope=scope(run=f"r{number % 2}"))
    current.write("/bulky")
    current.write("/bulk/other", scope=scope(agent="helper2"))
    service.wiring.clock.ahead = timedelta(minutes=-1)

    assert current.call("DeleteItem", scope=scope(run="*"), pathPrefix="/bulk/", sessionId="s")["status"] == "pending"
    current.write("/bulk/later")
    service.drain()

    assert current.paths(scope=everywhere()) == ["/bulk/later", "/bulky", "/bulk/other"]
    assert len(current.versions(scope=everywhere(), operation="deleted", sessionId="s")) == 10


@sqlite_only
def test_deleting_versions_leaves_no_text_behind(service, current):
    ledger = Ledger(service)
    for number in range(20):
        current.write(f"/quillon/{number}", "quillon", scope=scope(agent=f"a{number % 2}"))

    current.call("DeleteItem", scope=scope(agent="a0", run="*"), deleteVersions=True)
    current.call("DeleteItem", scope=scope(agent="a1", run="*"))
    service.drain()
    assert len(current.versions(scope=everywhere())) == 20
    current.call("DeleteItemVersions", scope=everywhere())
    current.write("/later")
    service.drain()

    assert [version["path"] for version in current.versions(scope=everywhere())] == ["/later"]
    assert not any("quillon" in row.data + row.key.sort for row in ledger.rows())
    assert len(ledger.documents()) == 1


@sqlite_only
def test_deleting_versions_takes_those_that_an_earlier_ranged_delete_has_yet_to_record(service, current):
    current.write("/quillon")

    current.call("DeleteItem", scope=everywhere())
    current.call("DeleteItem", scope=everywhere(), deleteVersions=True)
    service.drain()

    assert current.versions(scope=everywhere()) == []


def test_deleting_a_store_removes_its_files(service, current):
    ledger = Ledger(service)
    current.write("/a")
    current.call("DeleteItem", scope=everywhere(), pathPrefix="/none/")

    service.call("DeleteMemoryStore", memoryStoreName=current.name)
    service.drain()
    service.advance(120)

    assert ledger.rows() == ledger.documents() == []
