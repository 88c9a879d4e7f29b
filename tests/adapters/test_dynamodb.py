"""Faults that DynamoDB has and moto never shows, injected behind the real boto3 client."""

import json
import subprocess
import sys
import threading
import time
import traceback
from types import SimpleNamespace

import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import EndpointConnectionError, NoCredentialsError, ReadTimeoutError
from botocore.stub import Stubber

from dreamstore.adapters import dynamodb
from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.dynamodb import DynamoTable, table_definition
from dreamstore.core.errors import Misconfigured, Throttled, Unavailable
from dreamstore.ports.table import Check, Delete, Expect, Key, LimitExceeded, Put, Range, Row, RowPage, WriteConflict

A, B = Key("p", "a"), Key("p", "b")
ROW = Row(A, "r1", "")
PRIVATE = "the owl is called Brindle"
CALLS = {
    "batch_get_item": lambda table: table.get([A]),
    "query": lambda table: table.query(Range("p"), 1),
    "put_item": lambda table: table.write([Put(ROW)]),
    "delete_item": lambda table: table.write([Delete(A)]),
    "transact_write_items": lambda table: table.write([Put(ROW), Check(B, Expect.ABSENT)]),
}


@pytest.fixture
def client(aws):
    client = aws_client("dynamodb")
    client.create_table(**table_definition("main"))
    return client


@pytest.fixture
def table(client):
    return DynamoTable(client, "main")


@pytest.fixture
def stub(client):
    with Stubber(client) as stub:
        yield stub
        stub.assert_no_pending_responses()


def key_item(key):
    return {"pk": {"S": key.partition}, "sk": {"S": key.sort}}


def item(key):
    return key_item(key) | {"revision": {"S": "r1"}, "data": {"S": ""}, "due_shard": {"N": "0"}, "due_at": {"N": "5"}}


def lose_first_reply(client, operation, meanwhile=lambda: None):
    """moto applies each attempt, but the client sees the first end in a 500. Returns the requests as sent."""
    sent = []

    def intercept(request, **_):
        sent.append(json.loads(request.body))
        if len(sent) == 1:
            return AWSResponse(request.url, 500, {}, SimpleNamespace(stream=lambda: [b"{}"]))
        meanwhile()
        return None

    client.meta.events.register_first(f"before-send.dynamodb.{operation}", intercept)
    return sent


def test_importing_the_adapter_loads_no_boto():
    code = "import sys, dreamstore.adapters.dynamodb; print([name for name in sys.modules if 'boto' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_batches_are_consistent_and_in_flight_together(client, table):
    together = threading.Barrier(3, timeout=30)
    batches = []

    def meet(params, **_):
        batches.append(params["RequestItems"]["main"])
        together.wait()

    client.meta.events.register("provide-client-params.dynamodb.BatchGetItem", meet)
    assert table.get([Key("p", str(n)) for n in range(250)]) == {}
    assert sorted(len(batch["Keys"]) for batch in batches) == [50, 100, 100]
    assert all(batch["ConsistentRead"] for batch in batches)


def test_queries_are_consistent(client, table):
    sent = []
    client.meta.events.register("provide-client-params.dynamodb.Query", lambda params, **_: sent.append(params))
    table.query(Range("p"), 1)
    assert [params["ConsistentRead"] for params in sent] == [True]


def test_unprocessed_keys_are_asked_for_again(table, stub):
    left = {"main": {"Keys": [key_item(B)], "ConsistentRead": True}}
    stub.add_response("batch_get_item", {"Responses": {"main": [item(A)]}, "UnprocessedKeys": left})
    stub.add_response("batch_get_item", {"Responses": {"main": [item(B)]}}, {"RequestItems": left})
    assert table.get([A, B]).keys() == {A, B}


def test_keys_that_stay_unprocessed_are_never_taken_for_absent(table, stub, monkeypatch):
    monkeypatch.setattr(dynamodb, "UNPROCESSED_KEYS_SECONDS", 0)
    stub.add_response("batch_get_item", {"Responses": {}, "UnprocessedKeys": {"main": {"Keys": [key_item(A)]}}})
    with pytest.raises(Throttled):
        table.get([A])


def test_an_empty_page_never_claims_more(table, stub):
    stub.add_response("query", {"Items": [], "LastEvaluatedKey": key_item(A)})
    stub.add_response("query", {"Items": []})
    assert table.query(Range("p"), 5) == RowPage([], more=False)


def test_due_reads_on_past_a_short_page(table, stub):
    stub.add_response("query", {"Items": [item(A)], "LastEvaluatedKey": key_item(A)})
    stub.add_response("query", {"Items": [item(B), item(Key("p", "c"))], "LastEvaluatedKey": key_item(B)})
    assert table.due(0, 9, 2) == [(5, A), (5, B)]


@pytest.mark.parametrize(
    ("reasons", "expected"),
    [
        (["None", "TransactionConflict"], WriteConflict),
        (["ThrottlingError", "ConditionalCheckFailed"], WriteConflict),
        (["ThrottlingError", "None"], Throttled),
        (["None", "ProvisionedThroughputExceeded"], Throttled),
        (["ValidationError", "TransactionConflict"], LimitExceeded),
        (["None", "InternalServerError"], Unavailable),
    ],
)
def test_a_cancelled_transaction_is_reported_by_its_reasons(table, stub, reasons, expected):
    fields = {"CancellationReasons": [{"Code": code} for code in reasons]}
    stub.add_client_error("transact_write_items", "TransactionCanceledException", modeled_fields=fields)
    with pytest.raises(expected):
        CALLS["transact_write_items"](table)


@pytest.mark.parametrize("operation", ["put_item", "delete_item"])
def test_a_single_write_that_meets_a_transaction_is_a_conflict(table, stub, operation):
    stub.add_client_error(operation, "TransactionConflictException")
    with pytest.raises(WriteConflict):
        CALLS[operation](table)


@pytest.mark.parametrize(
    ("code", "status", "expected"),
    [
        ("ProvisionedThroughputExceededException", 400, Throttled),
        ("ThrottlingException", 400, Throttled),
        ("RequestLimitExceeded", 400, Throttled),
        ("InternalServerError", 500, Unavailable),
        ("TransactionInProgressException", 400, Unavailable),
        ("AccessDeniedException", 400, Misconfigured),
        ("UnrecognizedClientException", 400, Misconfigured),
        ("ValidationException", 400, Misconfigured),
    ],
)
def test_a_refusal_names_the_table_and_quotes_nothing(table, stub, code, status, expected):
    for operation, call in CALLS.items():
        stub.add_client_error(operation, code, PRIVATE, status)
        with pytest.raises(expected, match=f"DynamoDB table main .*{code}") as caught:
            call(table)
        assert caught.type is expected
        assert PRIVATE not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("fault", "expected", "attempts"),
    [
        (EndpointConnectionError(endpoint_url=""), Unavailable, 3),
        (ReadTimeoutError(endpoint_url=""), Unavailable, 3),
        (NoCredentialsError(), Misconfigured, 1),
    ],
)
def test_a_call_that_gets_no_reply_ends_after_a_few_attempts(client, table, monkeypatch, fault, expected, attempts):
    sent = []

    def fail(request, **_):
        sent.append(request)
        raise fault

    monkeypatch.setattr(time, "sleep", lambda _: None)
    client.meta.events.register_first("before-send.dynamodb", fail)
    with pytest.raises(expected, match="DynamoDB") as caught:
        table.get([A])
    assert (caught.type, len(sent)) == (expected, attempts)


def test_a_missing_table_is_named(client):
    for call in CALLS.values():
        with pytest.raises(Misconfigured, match="DynamoDB table absent"):
            call(DynamoTable(client, "absent"))


def test_a_missing_region_names_the_setting(aws, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(Misconfigured, match="AWS_DEFAULT_REGION"):
        aws_client("dynamodb")


@pytest.mark.parametrize("expect", [Expect.ABSENT, "r0"])
def test_a_put_that_is_retried_after_it_landed_succeeds(client, table, expect):
    if expect == "r0":
        table.write([Put(Row(A, "r0", ""))])
    sent = lose_first_reply(client, "PutItem")
    table.write([Put(ROW, expect)])
    assert len(sent) == 2
    assert table.get([A]) == {A: ROW}


def test_a_retried_put_that_was_overwritten_since_is_not_called_a_conflict(client, table):
    rival = DynamoTable(aws_client("dynamodb"), "main")
    lose_first_reply(client, "PutItem", meanwhile=lambda: rival.write([Put(Row(A, "r2", ""), "r1")]))
    with pytest.raises(Unavailable, match="may have been applied"):
        table.write([Put(ROW, Expect.ABSENT)])
    assert table.get([A])[A].revision == "r2"


def test_a_delete_that_is_retried_after_it_landed_is_not_called_a_conflict(client, table):
    table.write([Put(ROW)])
    lose_first_reply(client, "DeleteItem")
    with pytest.raises(Unavailable, match="may have been applied"):
        table.write([Delete(A, "r1")])


def test_a_retried_transaction_keeps_its_idempotency_token(client, table):
    sent = lose_first_reply(client, "TransactWriteItems")
    CALLS["transact_write_items"](table)
    first, second = (request["ClientRequestToken"] for request in sent)
    assert first == second
