"""The record of every call on a store."""

import json
import logging
from datetime import datetime, timedelta

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.core.errors import Unavailable
from dreamstore.storage import listing
from tests.support.api import STORE, everywhere, said, scope
from tests.support.examples import PRIVATE_TEXT, example_request
from tests.support.faults import Ledger, down, sqlite_only


def audited(service, **fields):
    return service.pages("ListMemoryStoreRequests", "requests", **{"scope": {"appId": "*"}} | fields)


@sqlite_only
@pytest.mark.parametrize("operation", sorted(OPERATIONS.keys() - {"ListMemoryStores", "DeleteMemoryStore"}))
def test_every_call_on_a_store_is_audited_without_its_text(service, caplog, operation):
    caplog.set_level(logging.DEBUG, "dreamstore")
    fields = example_request(operation, service)
    own = {"memoryStoreName": fields["memoryStoreName"], "operation": operation}
    service.wiring.clock.ahead += timedelta(seconds=1)

    service.call(operation, **fields)
    service.refused(operation, **fields | {PRIVATE_TEXT: PRIVATE_TEXT})
    service.drain()

    records = sorted(audited(service, **own), key=lambda record: record["createdAt"])
    assert {record["responseStatus"] for record in records[-2:]} == {200, 400}
    assert "Quillon" not in json.dumps(records) + caplog.text


def test_a_record_says_who_did_what_and_how_it_went(service):
    text = "Quillon"
    written = service.add(said("I row.", name=text, messageId=text), metadata={text: text}, clientToken=text)
    service.advance(1)
    service.using(service.new_key("read")).refused("AddMemories", scope=scope(), text=text)
    service.advance(1)
    service.refused("GetMemory", scope=scope(), memoryId=text)

    missing, forbidden, added = audited(service, scope=scope())

    assert added.items() >= {"requestId": written["requestId"], "operation": "AddMemories", "scope": scope()}.items()
    assert (added["responseStatus"], added["ingestStatus"]) == (200, "completed")
    assert added["accessKeyId"] in service.key
    assert isinstance(added["latencyMs"], int)
    assert "messages=1" in added["requestSummary"]
    assert (forbidden["responseStatus"], forbidden["lastError"]) == (403, "FORBIDDEN")
    assert (missing["responseStatus"], missing["lastError"]) == (404, "NOT_FOUND")
    assert text not in json.dumps([missing, forbidden, added])


def test_time_bounds_include_both_ends_and_take_either_form(service):
    for _ in range(3):
        service.advance(10)
        service.call("ListMemories", scope=scope())
    newest, middle, oldest = audited(service, operation="ListMemories")
    at_ms = round(datetime.fromisoformat(middle["createdAt"]).timestamp() * 1000)

    for within in (scope(), {"appId": "*"}):
        only = {"scope": within, "operation": "ListMemories", "limit": 1}
        for bound in (middle["createdAt"], at_ms, str(at_ms)):
            assert audited(service, **only, minTimestamp=bound) == [newest, middle]
            assert audited(service, **only, maxTimestamp=bound) == [middle, oldest]


@sqlite_only
def test_a_tenants_recent_calls_are_listed_without_paging_through_its_older_ones(service, monkeypatch):
    monkeypatch.setattr(listing, "MAX_ROWS_READ", 5)
    for _ in range(20):
        service.call("ListMemories", scope=scope())
    service.advance(10)
    since = service.wiring.db.now_ms()
    service.call("ListMemoryTasks", scope=scope())

    page = service.call("ListMemoryStoreRequests", scope=everywhere(), minTimestamp=since)

    assert [record["operation"] for record in page["requests"]] == ["ListMemoryTasks"]
    assert "nextToken" not in page


@sqlite_only
def test_a_refused_key_leaves_no_record_in_the_tenant_that_it_named(service):
    service.using(service.new_key(app="app", tenant="t2")).refused("ListMemories", scope=scope("t1"))

    assert audited(service, scope=everywhere("t1"), operation="ListMemories") == []
    assert [r["responseStatus"] for r in audited(service, scope=everywhere("t2"), operation="ListMemories")] == [403]


@sqlite_only
def test_a_caller_without_a_key_writes_nothing(service):
    ledger = Ledger(service)

    service.using("nonsense").refused("GetMemoryStore")

    assert ledger.rows() == []


@sqlite_only
@pytest.mark.parametrize("error", [Unavailable("it is down"), RuntimeError(PRIVATE_TEXT)])
def test_a_failure_to_audit_raises_a_metric_and_not_an_error(service, caplog, error):
    with down(service.wiring.tables[1], "write", error=error):
        assert service.call("GetMemoryStore")["memoryStoreName"] == STORE

    assert service.wiring.metrics["AuditFailures"] == 1
    assert PRIVATE_TEXT not in caplog.text
