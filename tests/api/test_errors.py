"""What a caller is told of a bad request."""

import json
import re

import pytest

from dreamstore.api.http import HttpRequest
from dreamstore.api.operations import OPERATIONS
from tests.support.api import STORE, scope
from tests.support.examples import PRIVATE_TEXT, example_request
from tests.support.faults import down, sqlite_only

MIB = 1024 * 1024
NAMED = b'{"memoryStoreName": "notes"}'
ODD_VALUES = [True, -1, 1.5, 10**30, "", " ", "*", "\x01", "𝄞" * 300, [], [None], [[]], {}, {"": 1}, {"appId": 7}]


def send(service, body, path="/GetMemoryStore", method="POST"):
    reply = service.send(HttpRequest(method, path, {"authorization": f"Bearer {service.key}"}, body))
    return reply, json.loads(reply.body)


def test_a_body_that_cannot_be_read_is_400_with_the_cause(service):
    for body, cause in [
        (b'{"memoryStoreName": ', "not valid JSON"),
        (b"memoryStoreName=notes", "not valid JSON"),
        (NAMED + b"{}", "not valid JSON"),
        (b'{"limit": NaN}', "not valid JSON"),
        (b'{"memoryStoreName": "\\ud800"}', "not valid JSON"),
        (b'{"\\udc00": 1}', "not valid JSON"),
        (b'{"limit": ' + b"9" * 5000 + b"}", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"a":' * 40 + b"1" + b"}" * 40, "nested"),
        (b'{"memoryStoreName": "\xff"}', "not UTF-8"),
        (b'{"memoryStoreName": "\xed\xa0\x80"}', "not UTF-8"),
        (NAMED.decode().encode("utf-16"), "not UTF-8"),
        (b"[]", "JSON object"),
        (b"null", "JSON object"),
        (b"", "memoryStoreName is required"),
        (b'{"memoryStoreName": null}', "memoryStoreName is required"),
    ]:
        reply, error = send(service, body)

        assert (reply.status, error["code"]) == (400, "VALIDATION_ERROR"), body[:40]
        assert cause in error["message"]
        assert error.keys() == {"code", "message", "requestId"}
        assert error["requestId"] == reply.headers["x-ots-requestid"]


def test_a_body_may_have_a_byte_order_mark_and_fill_one_mebibyte(service):
    assert send(service, b"\xef\xbb\xbf" + NAMED)[0].status == 200
    assert send(service, NAMED.ljust(MIB))[0].status == 200

    reply, error = send(service, NAMED.ljust(MIB + 1))

    assert (reply.status, error["code"]) == (413, "PAYLOAD_TOO_LARGE")
    assert str(MIB) in error["message"]


def test_every_reply_has_a_request_id_and_a_writes_is_its_tasks(service):
    write = json.dumps({"memoryStoreName": STORE, "scope": scope(), "text": "I row.", "clientToken": "c"}).encode()
    ids = [send(service, NAMED, path)[0].headers["x-ots-requestid"] for path in ("/GetMemoryStore", "/Nothing") * 2]

    assert len(set(ids)) == 4
    assert all(re.fullmatch("[0-9a-f]{32}", each) for each in ids)
    for _ in range(2):
        reply, body = send(service, write, "/AddMemories")
        assert reply.headers["x-ots-requestid"] == body["requestId"]


def test_a_wrong_route_says_what_would_be_right(service):
    reply, error = send(service, NAMED, "/SearchMemory")
    assert (reply.status, error["code"]) == (404, "NOT_FOUND")
    assert "/SearchMemories" in error["message"]

    reply, _ = send(service, b"", method="GET")
    assert (reply.status, reply.headers["allow"]) == (405, "POST")
    assert send(service, NAMED, "//GetMemoryStore")[0].status == 200


@sqlite_only
def test_an_unknown_field_is_named_with_the_nearest_known_one(service):
    for operation, fields, unknown, nearest in [
        ("SearchMemories", {"scope": scope(), "query": "q", "top_k": 1}, "top_k", "topK"),
        ("SearchMemories", {"scope": scope(), "qeury": "q"}, "qeury", "query"),
        ("SearchMemories", {"scope": scope(), "query": "q", "contextScope": {"runID": "r"}}, "runID", "runId"),
        ("ListMemories", {"scope": {"tenant": "t"}}, "scope.tenant", "tenantId"),
        ("AddMemories", {"scope": scope(), "messages": [{"role": "u", "contnet": "x"}]}, "[0].contnet", "content"),
    ]:
        error = service.refused(operation, **fields)

        assert error.status == 400
        assert re.search(
            rf"unknown field \S*{re.escape(unknown)}; the nearest known name is {nearest}\b", error.message
        )


@sqlite_only
@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_operation_refuses_unknown_fields_ignores_nulls_and_survives_odd_values(service, operation):
    fields = example_request(operation, service)
    names = [field.alias or name for name, field in OPERATIONS[operation].request.model_fields.items()]
    headers = {"authorization": f"Bearer {service.key}"}

    assert "unknown field colour" in service.refused(operation, **fields, colour="red").message
    if "memoryStoreName" in fields and operation != "CreateMemoryStore":
        error = service.refused(operation, **fields | {"memoryStoreName": "absent"})
        assert (error.status, error.code, error.message) == (404, "NOT_FOUND", "memory store not found")
    service.call(operation, **dict.fromkeys(names) | fields)
    service.drain()
    for name in names:
        for value in ODD_VALUES:
            status, body = service.post(f"/{operation}", headers, json.dumps(fields | {name: value}).encode())
            assert status < 500, (name, value, body)
            service.drain()


@sqlite_only
def test_a_bug_is_500_and_its_message_reaches_neither_caller_nor_log(service, caplog):
    with down(service.wiring.db.table, "query", error=ValueError(PRIVATE_TEXT)):
        error = service.refused("ListMemories", scope=scope())

    assert (error.status, error.code) == (500, "INTERNAL_ERROR")
    assert "ValueError" in caplog.text
    assert PRIVATE_TEXT not in error.message + caplog.text
    assert service.wiring.metrics["ServerErrors"] == 1


def test_a_table_that_is_down_is_503(service):
    with down(service.wiring.db.table, "get"):
        error = service.refused("GetMemoryStore")

    assert (error.status, error.code) == (503, "SERVICE_UNAVAILABLE")
