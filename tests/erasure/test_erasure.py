"""What is erased is served no more from the reply on, and is nowhere once the receipt says so."""

import random

import pytest

from dreamstore.core.scope import Scope
from dreamstore.features.erasure import operations, stages
from dreamstore.features.files.rows import Content, VersionBody
from dreamstore.ports.table import Delete, Put
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import encode
from tests.dreams.dreaming import actions
from tests.erasure.erasing import (
    DEBT,
    FILES,
    counts,
    erase,
    file_store,
    files_with,
    live_a_little,
    receipt,
    rows_with,
    start,
    thinking_service,
    write_file,
)
from tests.support.api import everywhere, said, scope
from tests.support.faults import Crash, LaggingIndex, Ledger, around, down, sqlite_only

SELECTIONS = {
    "tenant": {"scope": everywhere()},
    "agent": {"scope": scope(run="*")},
    "run": {"scope": scope()},
    "message": {"scope": everywhere(), "messageIds": ["m1"]},
}


def fences(service):
    return service.wiring.db.view_of(Tenant(service.call("GetMemoryStore")["storeUid"], "app", "t1")).head.fences


def all_that_is_served(service, dreams):
    replies = [service.search("Who do I owe money?", includeEvidence=True), service.memories()]
    replies += [service.pages("ListMemoryStoreMessages", "messages", scope=scope())]
    replies += [service.task(task) for task in service.pages("ListMemoryTasks", "tasks", scope=everywhere())]
    for kind in ("EMIT_PROFILE", "EMIT_SKILL"):
        replies += service.pages("ListMemoryDreamActions", "actions", scope=everywhere(), actionType=kind)
    return repr([*replies, *(actions(service, task) for task in dreams)])


@sqlite_only
def test_a_large_tenant_goes_whole_with_its_queued_task_and_the_receipt_counts_it(service):
    ledger = Ledger(service)
    for run in range(13):
        service.add(*(f"Locker {run * 20 + n} holds marzipan." for n in range(20)), scope=scope(run=f"r{run}"))
    service.add("My bike is green.", scope=scope("t10"))
    service.add("The marzipan is queued.", sync=False)

    done = erase(service)

    assert counts(done) == {"memories": 260, "passages": 260, "messages": 261, "tasks": 14, "scopes": 13}
    assert rows_with(ledger, "marzipan") == files_with(service, "marzipan") == service.texts() == []
    assert len(ledger.documents()) == 2
    assert [row.data[:4] for row in ledger.rows() if "\x01t1\x01" in row.key.partition] == ["head"]
    assert sum(row.data.startswith("locator") and "t1\\u0001" in row.data for row in ledger.rows()) == 1
    assert service.found("bike", scope=everywhere("t10")) == ["My bike is green."]
    assert fences(service) == ()


@pytest.mark.parametrize("selection", SELECTIONS)
def test_the_text_leaves_every_reply_at_once_and_every_row_and_file_in_the_end(make_service, backend, selection):
    service, model = thinking_service(make_service)
    ledger = Ledger(service)
    dreams = live_a_little(service, model)
    assert ["Bramwell" in repr(actions(service, task)) for task in dreams] == [True] * 3
    [debt] = service.memories(scope=scope())
    service.call("UpdateMemory", memoryId=debt["id"], title="Bramwell")
    holders = {row.split()[0] for row in rows_with(ledger, "Bramwell")}
    assert holders == {"msg", "turn", "mem", "past", "rejected", "findings"}
    assert backend != "sqlite" or {name[:5] for name in files_with(service, "Bramwell")} == {"table", "index"}

    started = start(service, **SELECTIONS[selection])

    assert "Bramwell" not in all_that_is_served(service, dreams)
    assert service.refused("ListMemoryHistory", memoryId=debt["id"]).status == 404
    service.drain()
    done = receipt(service, started)
    assert (done["status"], done["erased"]["memories"]) == ("completed", 2 if selection == "tenant" else 1)
    assert done["erased"]["dreamActions"] >= 3
    assert rows_with(ledger, "Bramwell") == []
    assert backend != "sqlite" or files_with(service, "Bramwell") == []
    assert service.found("bike") == ([] if selection == "tenant" else ["My bike is green"])
    assert ("dream" in ledger.kinds()) == (selection != "tenant")


@sqlite_only
def test_an_erased_message_leaves_the_file_views_at_once(service):
    def views():
        where = FILES | {"memoryStoreName": "viewed", "scope": scope()}
        paths = [item["path"] for item in service.pages("ListItems", "items", **where)]
        return repr([service.call("GetItem", **where, path=path, includeContent=True) for path in paths])

    service.call("CreateMemoryStore", memoryStoreName="viewed", storageMode="file+ots")
    service.add(said(DEBT, messageId="m1"), "My bike is green.", memoryStoreName="viewed")
    assert "Bramwell" in views()

    start(service, memoryStoreName="viewed", messageIds=["m1"])

    assert ("Bramwell" in views(), "bike" in views()) == (False, True)


@sqlite_only
@pytest.mark.parametrize("how", ["tenant", "agent", "run", "store"])
def test_files_and_their_versions_go(service, how):
    file_store(service)
    ledger = Ledger(service)
    item = write_file(service, DEBT, "/Bramwell.md")
    service.call("UpdateItem", **FILES, scope=scope(), itemId=item["itemId"], content=f"{DEBT}. " * 3000)

    if how == "store":
        service.call("DeleteMemoryStore", memoryStoreName="files")
        service.drain()
    else:
        done = erase(service, memoryStoreName="files", **SELECTIONS[how])
        assert counts(done) == {"files": 1, "fileVersions": 2, "scopes": 1}

    assert rows_with(ledger, "Bramwell") == files_with(service, "Bramwell") == ledger.documents() == []


@sqlite_only
def test_no_page_of_a_busy_table_keeps_a_copy(service):
    """SQLite moves rows from page to page as others come and go, and leaves their bytes behind."""
    chance, store = random.Random(7), service.call("GetMemoryStore")["storeUid"]
    for _ in range(60):
        rows = {}
        for _ in range(100):
            tenant, word = chance.choice([("t1", "Bramwell"), ("t2", "harmless")])
            birth = {"store": store, "scope": Scope("app", tenant, "helper", "r1"), "epoch": 0}
            body = VersionBody(**birth, seq=chance.randrange(2500), content=Content.of(word * chance.randrange(120)))
            rows[body.key] = Put(encode(body)) if chance.random() < 0.7 else Delete(body.key)
        service.wiring.db.table.write(list(rows.values()))

    erase(service)

    assert files_with(service, "Bramwell") == []
    assert "table.sqlite" in files_with(service, "harmless")


def test_what_is_written_behind_the_fence_outlives_the_purge_even_under_the_same_keys(service):
    file_store(service)
    message = said(DEBT, messageId="m1")
    service.add(message)
    old = write_file(service, "old")

    with down(service.wiring.workflows, "start"):
        started = [start(service), start(service, memoryStoreName="files")]
    written, new = service.add(message), write_file(service, "new")
    service.advance(61)

    assert [receipt(service, each)["status"] for each in started] == ["completed"] * 2
    assert service.call("GetMemory", memoryId=written["memoryIds"][0])["memory"]["text"] == DEBT
    assert service.add("My bike is green.")["unitsCreated"] == 1
    assert service.found("Bramwell")[0] == DEBT
    assert service.call("GetItem", **FILES, scope=scope(), itemId=new["itemId"], view="full")["content"] == "new"
    assert service.refused("GetItem", **FILES, scope=scope(), itemId=old["itemId"]).status == 404


@sqlite_only
def test_a_task_goes_on_with_its_other_messages_and_forgets_what_it_decided_of_the_erased(service):
    done_before = service.add(said(DEBT, messageId="m1"), "My kiln is electric.")
    queued = service.add(said(f"{DEBT} more", messageId="m2"), "My bike is green.", sync=False)

    done = erase(service, messageIds=["m1", "m2"])

    assert service.texts() == ["My kiln is electric.", "My bike is green."]
    assert service.task(queued)["status"] == "completed"
    assert service.task(done_before)["decisions"][0]["reason"] == "erased"
    assert service.task(done_before)["derivedUnitIds"] == done_before["memoryIds"][1:]
    assert counts(done) == {"messages": 2, "passages": 1, "memories": 1, "decisions": 1}


@sqlite_only
def test_an_erasure_that_dies_at_any_write_resumes_and_counts_each_row_once(service):
    def die_at(fatal):
        writes = iter(range(1000))

        def write(original, changes):
            original(changes)
            if next(writes) == fatal:
                raise Crash

        return write

    for fatal in range(8):
        service.add(*(f"Locker {n} holds marzipan." for n in range(20)))
        service.add(*(f"Drawer {n} holds marzipan." for n in range(20)))
        started = start(service, scope=scope())
        with around(service.wiring.db.table, "write", die_at(fatal)), pytest.raises(Crash):
            service.drain()
        service.advance(601)

        done = receipt(service, started)
        assert done["status"] == "completed"
        assert counts(done) == {"memories": 40, "passages": 40, "messages": 40, "tasks": 2, "scopes": 1}


@sqlite_only
def test_an_erasure_goes_on_from_batch_to_batch_across_stage_calls(service, monkeypatch):
    monkeypatch.setattr(stages, "STAGE_SECONDS", 0)
    service.add(*(f"Locker {n} holds marzipan." for n in range(20)))

    assert erase(service, scope=scope())["erased"]["memories"] == 20


@sqlite_only
def test_it_runs_until_an_index_that_was_down_has_dropped_the_documents(service):
    ledger = Ledger(service)
    service.add(DEBT)

    with down(service.wiring.index, "write"):
        started = start(service)
        service.drain()
        service.advance(61)
        waiting = receipt(service, started)
    service.advance(61)

    assert (waiting["status"], "search index" in waiting["lastError"]) == ("running", True)
    assert (receipt(service, started)["status"], ledger.documents()) == ("completed", [])
    assert "lastError" not in receipt(service, started)


@sqlite_only
def test_it_runs_until_a_lagging_index_shows_that_they_are_gone(service):
    ledger = Ledger(service)
    index = service.wiring.index = LaggingIndex(service.wiring.index)
    service.add(DEBT)
    index.refresh()

    started = start(service)
    service.drain()
    service.advance(100)
    assert receipt(service, started)["status"] == "running"
    index.refresh()
    service.advance(10)

    assert (receipt(service, started)["status"], ledger.documents()) == ("completed", [])


@sqlite_only
def test_erasures_queue_up_to_a_limit_and_their_fences_are_all_lowered(service, monkeypatch):
    monkeypatch.setattr(operations, "MAX_FENCES", 5)
    started = [start(service, messageIds=[f"m{number}"]) for number in range(5)]

    assert service.refused("EraseMemories", scope=everywhere()).status == 429
    assert start(service, scope=everywhere("t2"))["status"] == "running"
    service.drain()

    assert {receipt(service, each)["status"] for each in started} == {"completed"}
    assert fences(service) == ()


@sqlite_only
def test_the_largest_erasure_is_let_in_alone(service):
    largest = [f"{number:03}" + "\U0001f600" * 253 for number in range(100)]
    start(service, messageIds=largest)

    assert service.refused("EraseMemories", scope=everywhere(), messageIds=largest).status == 429
    service.drain()
    assert erase(service, messageIds=largest)["messageIds"] == largest


@sqlite_only
def test_a_confined_key_neither_erases_nor_reads_a_receipt_outside_its_tenant(service):
    confined = service.using(service.new_key("write", app="app", tenant="t2"))
    service.add(DEBT)

    assert confined.refused("EraseMemories", scope=everywhere()).status == 403
    assert receipt(confined, start(confined, scope=everywhere("t2")))["scope"] == everywhere("t2")
    assert service.texts() == [DEBT]
    assert confined.refused("GetErasure", erasureId=start(service)["erasureId"]).status == 404


@sqlite_only
@pytest.mark.parametrize(
    "fields",
    [{"scope": everywhere("*")}, {"scope": {"appId": "app"}}, {"scope": scope(), "messageIds": []}],
    ids=["any tenant", "no tenant", "no messages"],
)
def test_a_request_that_could_erase_more_than_was_meant_is_refused(service, fields):
    assert service.refused("EraseMemories", **fields).status == 400


@sqlite_only
def test_an_omitted_agent_is_the_default_one_and_the_reply_says_so(service):
    service.add(DEBT)

    assert "*" in start(service, scope={"appId": "app", "tenantId": "t1"})["warnings"][0]
    assert service.texts() == [DEBT]


@sqlite_only
def test_a_store_that_is_deleted_during_an_erasure_leaves_nothing(service):
    ledger = Ledger(service)
    service.add(DEBT)
    with down(service.wiring.workflows, "start"):
        start(service)

    service.call("DeleteMemoryStore")
    service.drain()
    service.advance(61)

    assert ledger.rows() == files_with(service, "Bramwell") == []
