"""While a dependency fails, each operation answers or says what is wrong. Afterwards, nothing is missing."""

import json
import resource
from contextlib import contextmanager

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.core.errors import Throttled, Unavailable
from tests.support.api import ApiError
from tests.support.examples import PRIVATE_TEXT, example_request
from tests.support.faults import down, sqlite_only
from tests.support.language_model import ScriptedModel
from tests.support.server import dreamstore

OUTAGES = {
    "throttled writes": (lambda wiring: wiring.db.table, ["write"], Throttled, 429),
    "a throttled table": (lambda wiring: wiring.db.table, ["get", "query", "write"], Throttled, 429),
    "the index": (lambda wiring: wiring.index, ["search", "write", "revisions"], Unavailable, 503),
    "the embedder": (lambda wiring: wiring.embedder, ["embed_documents", "embed_query"], Unavailable, 503),
}


@sqlite_only
@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_operation_answers_or_names_the_outage_and_can_then_be_repeated(service, operation, outage):
    part, methods, error, status = OUTAGES[outage]
    request = example_request(operation, service)

    with down(part(service.wiring), *methods, error=error(outage)):
        answer, reply = service.post(
            f"/{operation}", {"authorization": f"Bearer {service.key}"}, json.dumps(request).encode()
        )

    if answer != 200:
        assert (answer, outage in reply["message"]) == (status, True), reply
        service.call(operation, **request)
    assert answer != 200 or outage != "a throttled table"


@sqlite_only
@pytest.mark.parametrize("operation", ["SearchMemories", "SearchItems"])
@pytest.mark.parametrize("outage", ["the index", "the embedder"])
def test_a_search_that_cannot_be_made_is_503_and_never_empty(service, operation, outage):
    part, methods, *_ = OUTAGES[outage]
    request = example_request(operation, service)

    with down(part(service.wiring), *methods):
        assert service.refused(operation, **request).status == 503


def test_what_is_written_while_the_index_is_down_is_found_afterwards(service):
    with down(service.wiring.index, "search", "write", "revisions"):
        written = service.add(PRIVATE_TEXT)
        service.advance(60)
    service.advance(60)

    assert (written["status"], service.task(written)["lastError"]) == ("needs_reconcile", "it is down")
    assert service.found("zither") == [PRIVATE_TEXT]


@pytest.mark.parametrize(("model", "method"), [("language_model", "complete"), ("embedder", "embed_documents")])
def test_a_model_that_stays_down_fails_the_task_with_the_cause_and_a_retry_completes_it(make_service, model, method):
    service = make_service({"language_model": ScriptedModel()})

    with down(getattr(service.wiring, model), method):
        written = service.add(PRIVATE_TEXT, sync=False)
        service.drain()
    failed = service.task(written)
    service.call("RetryMemoryTask", requestId=written["requestId"])
    service.drain()

    assert (failed["status"], failed["lastError"]) == ("failed", "it is down")
    assert service.found("zither") == [PRIVATE_TEXT]


@sqlite_only
def test_a_task_outlasts_a_table_that_is_throttled_for_longer_than_its_retries(service):
    written = service.add(PRIVATE_TEXT, sync=False)

    with down(service.wiring.db.table, "write", error=Throttled("slow down")):
        service.drain()
        service.advance(700)
    service.advance(700)

    assert service.task(written)["status"] == "completed"
    assert service.texts() == [PRIVATE_TEXT]


@contextmanager
def files_cannot_grow(server):
    """The system refuses the server's writes past a size, as it would on a full disk. Python ignores the signal."""
    largest = max(path.stat().st_size for path in server.folder.iterdir())
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (largest + 200_000, unlimited[1]))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)


def test_a_real_server_that_runs_out_of_room_says_so_and_goes_on_when_there_is_room(start_server):
    server, sent = start_server(DREAMSTORE_RERANK_PROVIDER="none"), {}
    server.call("CreateMemoryStore")

    def fill():
        for number in range(500):
            text = f"Locker {number} holds my skates."
            sent[server.add(text, sync=False, metadata=dict.fromkeys("abcdefgh", "x" * 1000))["requestId"]] = text

    with files_cannot_grow(server), pytest.raises(ApiError) as refusal:
        fill()
    last = server.add("My bike is green.")

    assert refusal.value.status == 503
    assert "disk" in refusal.value.message
    assert last["status"] == "completed"
    assert sent
    assert server.texts() == [*sent.values(), "My bike is green."]
    server.close()
    assert dreamstore("verify", "--data-dir", server.folder).returncode == 0
