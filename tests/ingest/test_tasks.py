"""Every task ends, and says how."""

import re
from datetime import datetime

from dreamstore.core.errors import Misconfigured
from tests.support.api import STORE, everywhere, said, scope
from tests.support.examples import PRIVATE_TEXT
from tests.support.faults import down, sqlite_only


def listed(service, **fields):
    return [task["requestId"] for task in service.pages("ListMemoryTasks", "tasks", scope=everywhere(), **fields)]


def test_a_task_can_be_read_from_its_acknowledgement_to_its_end(service):
    written = service.add("My bike is green.", "ok", sync=False)
    queued = service.task(written)
    service.drain()
    task = service.task(written)

    assert (queued["status"], "finishedAt" in queued) == ("queued", False)
    assert (task["eventType"], task["memoryStoreName"], task["status"]) == ("ingest", STORE, "completed")
    assert (task["scope"], task["conversationKey"], task["acceptedMessages"]) == (scope(), "app/t1/helper/r1", 2)
    assert task["derivedUnitIds"] == [memory["id"] for memory in service.memories()]
    assert task["createdAt"] <= task["updatedAt"] == task["finishedAt"]
    assert [decision["outcome"] for decision in task["decisions"]] == ["ADD", "REJECT"]
    assert service.pages("ListMemoryTasks", "tasks", scope=scope()) == [task]


@sqlite_only
def test_a_scope_given_with_a_tasks_id_must_match_it(service):
    task_id = service.add("ok")["requestId"]

    for matching in (scope(), everywhere(), {"appId": "*"}):
        assert service.call("GetMemoryTask", requestId=task_id, scope=matching)["task"]["requestId"] == task_id
    assert service.refused("GetMemoryTask", requestId=task_id, scope=scope(run="r2")).status == 400
    assert service.refused("GetMemoryTask", requestId="0" * 32).status == 404


def test_tasks_are_filtered_by_status_and_by_milliseconds(service):
    done = service.add("ok")
    service.advance(5)
    waiting = service.add("ok", sync=False)
    at_ms = round(datetime.fromisoformat(service.task(done)["createdAt"]).timestamp() * 1000)

    assert listed(service, status="completed") == listed(service, maxTimestamp=at_ms) == [done["requestId"]]
    assert listed(service, status="queued") == listed(service, minTimestamp=str(at_ms + 1)) == [waiting["requestId"]]
    assert listed(service, status="failed") == []


def test_extraction_that_keeps_breaking_fails_keeps_its_messages_and_leaks_no_text(service, caplog):
    message = said(PRIVATE_TEXT, messageId="m1")
    with down(service.wiring.embedder, "embed_documents", error=ValueError(PRIVATE_TEXT)):
        written = service.add(message, sync=False)
        service.drain()

    task = service.task(written)
    assert (task["status"], "finishedAt" in task) == ("failed", True)
    assert "Quillon" not in task["lastError"] + caplog.text
    assert service.wiring.metrics["FailedTasks"] == 1
    assert service.add(message)["unitsCreated"] == 1
    assert len(service.pages("ListMemoryStoreMessages", "messages", scope=scope())) == 1


def test_the_error_of_a_synchronous_write_carries_its_tasks_id(service):
    with down(service.wiring.embedder, "embed_documents", error=Misconfigured("the model is not enabled")):
        error = service.refused("AddMemories", scope=scope(), text="My bike is green.", sync=True)

    task = service.task({"requestId": re.search("[0-9a-f]{32}", error.message)[0]})
    assert error.status == 503
    assert (task["status"], task["lastError"]) == ("failed", "the model is not enabled")


def test_with_the_index_down_memories_are_stored_unreconciled_and_indexed_later(service):
    with down(service.wiring.index, "search", "write", "revisions"):
        written = service.add("My bike is green.")
        service.advance(11)
        assert service.texts() == ["My bike is green."]

    assert written["status"] == service.task(written)["status"] == "needs_reconcile"
    assert service.found("bike") == ["My bike is green."]
    service.advance(11)
    assert service.found("bike") == ["My bike is green."]
