"""What AddMemories keeps, and what it answers."""

import time
from datetime import datetime

from tests.support.api import STORE, said, scope
from tests.support.faults import Ledger, down, sqlite_only

DAY = 24 * 60 * 60


def messages(service, **fields):
    return service.pages("ListMemoryStoreMessages", "messages", **{"scope": scope()} | fields)


def test_a_write_is_asynchronous_by_default_and_its_messages_show_at_once(service):
    reply = service.call("AddMemories", scope=scope(), text="My bike is green.")

    assert reply == {
        "requestId": reply["requestId"],
        "status": "running",
        "acceptedMessages": 1,
        "scope": scope(),
        "memoryStoreName": STORE,
    }
    [message] = messages(service)
    assert (message["role"], message["speaker"], message["content"]) == ("user", "user", "My bike is green.")
    assert abs(datetime.fromisoformat(message["timestamp"]).timestamp() - time.time()) < 600
    assert service.texts() == []


def test_a_synchronous_write_counts_what_it_made(service):
    reply = service.add("My bike is green.", said(""), said(" \n"), text="My sister keeps bees.")

    assert (reply["status"], reply["acceptedMessages"]) == ("completed", 2)
    assert (reply["memcellsCreated"], reply["unitsCreated"]) == (1, 2)
    assert reply["memoryIds"] == [memory["id"] for memory in service.memories()]


@sqlite_only
def test_a_write_of_empty_messages_completes_with_nothing(service):
    reply = service.add(said(""))

    assert (reply["status"], reply["acceptedMessages"], reply["memoryIds"]) == ("completed", 0, [])
    assert service.call("ListMemoryStoreMessages", scope=scope())["session"] == {"scope": scope(), "messages": []}


def test_messages_come_back_as_sent_in_conversation_order(service):
    own = {"name": "Inês", "messageId": "m/1", "timestamp": "2026-05-13T10:00:00+09:00", "metadata": {"b": "own"}}
    usual = {"referenceTime": "2024-01-10T08:00:00Z", "metadata": {"a": "1", "b": "2"}, "sync": False}
    service.add(said(" 第一\n🚲 ", **own), said("second", "assistant"), **usual)

    first, second = messages(service)

    assert first == {
        "messageId": "m/1",
        "role": "user",
        "speaker": "Inês",
        "content": " 第一\n🚲 ",
        "timestamp": own["timestamp"],
        "metadata": {"a": "1", "b": "own"},
    }
    assert (second["speaker"], second["timestamp"]) == ("assistant", usual["referenceTime"])
    assert second["messageId"]
    assert messages(service, minTimestamp="2026-05-13T01:00:00Z") == [first]
    assert messages(service, maxTimestamp=1704873600000) == [second]
    assert messages(service, maxTimestamp="1704873599999") == []


def test_a_client_token_returns_the_first_call_for_seven_days(service):
    first = service.add("My bike is green.", clientToken="once")
    service.advance(7 * DAY - 600)

    assert service.add("My bike is green.", clientToken="once") == first
    for change in ({"text": "My bike is red."}, {"scope": scope("t2")}):
        fields = {"scope": scope(), "messages": [said("My bike is green.")], "sync": True} | change
        error = service.refused("AddMemories", clientToken="once", **fields)
        assert (error.status, error.code) == (409, "CONFLICT")
    assert len(messages(service)) == 1

    service.advance(601)
    assert service.add("My bike is red.", clientToken="once")["requestId"] != first["requestId"]


def test_a_message_sent_again_is_stored_and_extracted_once(make_service):
    service = make_service(reconcile_enabled=False)
    bike, bees = said("My bike is green.", messageId="m1"), said("My sister keeps bees.", messageId="m2")

    service.add(bike, bike, sync=False)
    service.add(bike, bees, sync=False)
    service.drain()

    assert [message["messageId"] for message in messages(service)] == ["m1", "m2"]
    assert service.texts() == ["My bike is green.", "My sister keeps bees."]
    assert service.add(said("My boat is blue.", messageId="m1"))["unitsCreated"] == 1
    assert service.add(bike, scope=scope(run="r2"))["unitsCreated"] == 1


def test_a_write_that_cannot_be_stored_is_not_acknowledged_and_leaves_nothing(service):
    ledger = Ledger(service)

    with down(service.wiring.db.table, "write"):
        assert service.refused("AddMemories", scope=scope(), text="I row.", clientToken="once").status == 503

    assert ledger.kinds() == {"audit"}


@sqlite_only
def test_a_synchronous_write_that_runs_out_of_time_answers_running_and_goes_on(service):
    service.send = lambda http: service.wiring.handle(http, 0)

    reply = service.add("My bike is green.")
    service.send = service.wiring.handle
    service.drain()

    assert (reply["status"], "memoryIds" in reply) == ("running", False)
    assert service.task(reply)["status"] == "completed"
    assert service.texts() == ["My bike is green."]


def test_a_message_without_an_id_does_not_get_its_memorys(service):
    service.add("I keep bees.")

    [unit] = service.memories()
    assert unit["id"] not in unit["source_turn_ids"]
