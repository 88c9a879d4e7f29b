"""Reading, correcting and deleting a memory."""

import json
from datetime import datetime

import pytest

from tests.support.api import STORE, said, scope
from tests.support.faults import Crash, Ledger, around, sqlite_only

STRINGS = "id conversation_key memcell_id unit_type title text search_text type_label date_bucket metadata_json"
UNIT = dict.fromkeys(
    f"{STRINGS} metadata_flat created_at effective_at updated_at time_source time_precision".split(), str
)
UNIT |= {"scope": dict, "keywords": list, "source_turn_ids": list, "metadata": dict, "deleted": bool}
UNIT |= {"salience": float, "version": int, "speaker": str, "source_turn_refs": list}


def remember(service, text="My bike is green.", **fields):
    return service.add(text, **fields)["memoryIds"][0]


def read(service, memory_id):
    return service.call("GetMemory", memoryId=memory_id)["memory"]


def test_get_list_and_search_show_the_same_whole_unit(service):
    message = said("My bike is green.", name="Ines", messageId="m1", timestamp="2026-05-13T12:00:00+02:00")
    written = service.add(message, metadata={"source": "chat"})

    unit = read(service, written["memoryIds"][0])

    assert {name: type(unit.get(name)) for name in UNIT} == UNIT
    assert service.memories() == [unit] == [hit["unit"] for hit in service.search("bike")["results"]]
    assert (unit["scope"], unit["conversation_key"]) == (scope(), "app/t1/helper/r1")
    assert (unit["speaker"], unit["version"], unit["deleted"]) == ("Ines", 1, False)
    assert unit["metadata"] == json.loads(unit["metadata_json"]) == {"source": "chat"}
    assert unit["source_turn_refs"] == [{"messageId": "m1", "timestampMs": 1778666400000}]
    assert datetime.fromisoformat(unit["effective_at"]) == datetime.fromisoformat(message["timestamp"])
    assert (unit["time_source"], unit["time_precision"]) == ("source_message", "second")
    assert unit["memcell_id"] == service.task(written)["derivedMemcellId"]
    assert not {"vector", "embedding", "superseded_by", "supersedes_id"} & unit.keys()


def test_a_memory_is_absent_from_any_other_scope_or_store(service):
    memory_id = remember(service)
    service.call("CreateMemoryStore", memoryStoreName="other")
    elsewhere = [
        {"memoryStoreName": "other"},
        {"memoryId": "0" * 32},
        *({"scope": scope() | {n: "x"}} for n in scope()),
    ]

    for operation, fields in (("GetMemory", {}), ("UpdateMemory", {"text": "x"}), ("DeleteMemory", {})):
        for place in elsewhere:
            assert service.refused(operation, **{"memoryId": memory_id} | fields | place).status == 404
    assert service.call("GetMemory", memoryId=memory_id, scope=scope())["memory"]["version"] == 1


def test_an_update_keeps_the_id_raises_the_version_and_leaves_other_fields(service):
    memory_id = remember(service, metadata={"a": "1"}, referenceTime="2024-01-10T08:00:00Z")
    before = read(service, memory_id)
    service.advance(1)

    service.call("UpdateMemory", memoryId=memory_id, title="Transport", keywords=["velocipede"])
    reply = service.call("UpdateMemory", memoryId=memory_id, text="I sail a dinghy.")

    after = reply["memory"]
    assert (reply["updated"], after["version"], after["text"]) == (True, 3, "I sail a dinghy.")
    assert (after["title"], after["keywords"]) == ("Transport", ["velocipede"])
    assert all(after[name] == before[name] for name in ("id", "metadata", "effective_at", "created_at"))
    assert after["updated_at"] > before["updated_at"]
    assert service.memories() == [after]
    assert "text" in service.search("velocipede")["results"][0]["source"]


def test_metadata_is_replaced_and_empty_values_clear(service):
    memory_id = remember(service, metadata={"a": "1"})

    service.call("UpdateMemory", memoryId=memory_id, metadata={"b": "2"}, title="Bike", keywords=["bike"])
    assert (service.found("bike", metadata={"a": "1"}), len(service.found("bike", metadata={"b": "2"}))) == ([], 1)

    cleared = service.call("UpdateMemory", memoryId=memory_id, metadata={}, title="", keywords=[])["memory"]
    assert (cleared["metadata"], cleared["title"], cleared["keywords"]) == ({}, "", [])


@sqlite_only
def test_a_manual_time_is_written_in_the_form_of_its_precision(service):
    memory_id = remember(service)
    forms = {
        "second": ("2024-02-29T10:00:00+02:00", "2024-02-29T08:00:00Z"),
        "day": ("2024-02-29", "2024-02-29T00:00:00Z"),
        "month": ("2024-02", "2024-02-01T00:00:00Z"),
        "year": ("1969", "1969-01-01T00:00:00Z"),
    }

    for precision, (given, shown) in forms.items():
        unit = service.call("UpdateMemory", memoryId=memory_id, effectiveAt=given, timePrecision=precision)["memory"]
        assert (unit["effective_at"], unit["time_precision"], unit["time_source"]) == (shown, precision, "manual")
        for other in forms.keys() - {precision}:
            error = service.refused("UpdateMemory", memoryId=memory_id, effectiveAt=given, timePrecision=other)
            assert (error.status, "effectiveAt" in error.message) == (400, True)
    for fields in (
        {},
        {"text": " "},
        {"effectiveAt": "2024"},
        {"timePrecision": "year"},
        {"effectiveAt": "2023-02-29", "timePrecision": "day"},
        {"effectiveAt": "2024", "timePrecision": "unknown"},
    ):
        assert service.refused("UpdateMemory", memoryId=memory_id, **fields).status == 400


@sqlite_only
def test_with_second_version_writes_off_only_text_and_metadata_change(make_service):
    service = make_service(memory_unit_v2_write_enabled=False)
    memory_id = remember(service)

    for fields in ({"title": "t"}, {"title": ""}, {"keywords": []}, {"effectiveAt": "2024", "timePrecision": "year"}):
        error = service.refused("UpdateMemory", memoryId=memory_id, text="My bike is blue.", **fields)
        assert (error.status, error.code) == (409, "CONFLICT")
    assert service.call("UpdateMemory", memoryId=memory_id, text="Red.", metadata={"a": "1"})["memory"]["version"] == 2


def test_a_deleted_memory_leaves_its_text_only_in_the_message_that_was_sent(service):
    ledger = Ledger(service)
    message = said("I smoke cigars.", messageId="m1")
    memory_id, _ = service.add(message, "My bike is green.")["memoryIds"]
    service.call("UpdateMemory", memoryId=memory_id, text="I smoke cigars on Sundays.")

    reply = service.call("DeleteMemory", memoryId=memory_id)

    assert reply == {"deleted": True, "memoryId": memory_id, "memoryStoreName": STORE}
    for operation, fields in (("GetMemory", {}), ("UpdateMemory", {"text": "x"}), ("DeleteMemory", {})):
        assert service.refused(operation, memoryId=memory_id, **fields).status == 404
    assert [row.data.split(" ")[0] for row in ledger.rows() if "cigars" in row.data] == ["msg"]
    assert service.add(message)["unitsCreated"] == 0
    assert "cigars" not in json.dumps(service.search("cigars", includeEvidence=True))
    assert service.add("I smoke cigars.")["unitsCreated"] == 1


@sqlite_only
def test_deleting_a_history_longer_than_a_transaction_can_be_cut_short_and_asked_again(service):
    ledger = Ledger(service)
    memory_id = remember(service, "I smoke cigars.")
    for number in range(110):
        service.call("UpdateMemory", memoryId=memory_id, title=str(number))

    def die_after(write, actions):
        write(actions)
        raise Crash

    with around(service.wiring.db.table, "write", die_after), pytest.raises(Crash):
        service.call("DeleteMemory", memoryId=memory_id)
    service.call("DeleteMemory", memoryId=memory_id)
    service.advance(11)

    assert [row.data.split(" ")[0] for row in ledger.rows() if "cigars" in row.data] == ["msg"]
    assert ledger.documents() == []


def test_an_update_that_loses_a_race_is_made_on_top_of_the_winner(service):
    memory_id, rivals = remember(service), [{"title": "Bike"}]

    def rival_first(write, actions):
        if rivals:
            service.call("UpdateMemory", memoryId=memory_id, **rivals.pop())
        write(actions)

    with around(service.wiring.db.table, "write", rival_first):
        unit = service.call("UpdateMemory", memoryId=memory_id, text="My bike is red.")["memory"]

    assert (unit["version"], unit["title"], unit["text"]) == (3, "Bike", "My bike is red.")
