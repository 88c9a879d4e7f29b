"""Following tokens yields every row once, and a token serves only its own query."""

import pytest

from tests.support.api import everywhere, said, scope
from tests.support.faults import sqlite_only

ALL = {"appId": "*"}
ALONE = scope("alone")
LISTINGS = [
    ("ListMemoryStores", "stores", {}),
    ("ListMemories", "memories", {"scope": ALL}),
    ("ListMemoryTasks", "tasks", {"scope": ALL}),
    ("ListMemoryStoreScopes", "scopes", {"scope": ALL}),
    ("ListMemoryStoreRequests", "requests", {"scope": ALL, "operation": "AddMemories"}),
    ("ListMemoryStoreMessages", "messages", {"scope": scope()}),
]


def fill(service):
    for number, own in enumerate([scope(), scope(run="r2"), scope("t10"), scope("t2", app="b")]):
        service.add(*(f"Locker {number}{n} holds my skates." for n in range(4)), scope=own)
    for name in ("a", "b", "c"):
        service.call("CreateMemoryStore", memoryStoreName=name)


def test_any_page_size_yields_every_row_once(service):
    fill(service)

    for operation, listed, fields in LISTINGS:
        whole = service.call(operation, **fields)
        rows = whole.get("session", whole)[listed]
        assert len(rows) == (16 if listed == "memories" else 4)
        assert "nextToken" not in whole
        for limit in (3, 4):
            page = service.call(operation, limit=limit, **fields)
            assert page.get("session", page)[listed] == rows[:limit]
            assert service.pages(operation, listed, limit=limit, **fields) == rows


@sqlite_only
def test_a_token_works_only_with_the_query_that_issued_it(service):
    fill(service)
    token = service.call("ListMemoryTasks", scope=ALL, limit=1)["nextToken"]

    assert len(service.call("ListMemoryTasks", scope=ALL, limit=2, nextToken=token)["tasks"]) == 2
    for operation, change in [
        ("ListMemories", {}),
        ("ListMemoryTasks", {"scope": everywhere()}),
        ("ListMemoryTasks", {"status": "completed"}),
        ("ListMemoryTasks", {"minTimestamp": 1}),
        ("ListMemoryTasks", {"memoryStoreName": "a"}),
        *(("ListMemoryTasks", {"nextToken": bad}) for bad in (token[4:], token[:-4], "AAAA", "é", "?")),
    ]:
        error = service.refused(operation, **{"scope": ALL, "nextToken": token} | change)
        assert error.status == 400
        assert "nextToken" in error.message


@sqlite_only
def test_deleting_what_was_listed_skips_nothing(service):
    fill(service)
    deleted, token = [], None

    while True:
        page = service.call("ListMemories", scope=ALL, limit=3, nextToken=token)
        deleted += [service.call("DeleteMemory", memoryId=memory["id"])["memoryId"] for memory in page["memories"]]
        if not (token := page.get("nextToken")):
            break

    assert len(set(deleted)) == 16


@sqlite_only
@pytest.mark.parametrize("limit", [None, 0])
def test_each_listing_has_its_default_size(service, limit):
    for number in range(101):
        service.add(said("ok"), sync=False, scope=scope(run=f"r{number}"))
    for number in range(10):
        service.add(
            *(f"Box {number * 20 + n} is mine." for n in range(20 if number < 3 else 0)), text="ok", scope=ALONE
        )
        service.add(*["ok"] * 20, scope=ALONE)

    for operation, listed, within, size in [
        ("ListMemories", "memories", ALL, 50),
        ("ListMemoryTasks", "tasks", ALL, 50),
        ("ListMemoryStoreRequests", "requests", ALL, 50),
        ("ListMemoryStoreScopes", "scopes", ALL, 100),
        ("ListMemoryStoreMessages", "messages", ALONE, 200),
    ]:
        page = service.call(operation, scope=within, limit=limit)
        assert len(page.get("session", page)[listed]) == size
        assert page["nextToken"] == page.get("session", page)["nextToken"]


@sqlite_only
def test_a_wildcard_list_does_bounded_work_so_an_empty_page_may_have_a_token(service):
    for number in range(120):
        service.add("ok", sync=False, scope=scope(f"t{number:03}"))
    service.add("My bike is green.", scope=scope("u"))

    first = service.call("ListMemories", scope=ALL)

    assert (first["memories"], "nextToken" in first) == ([], True)
    assert service.texts(scope=ALL) == ["My bike is green."]
