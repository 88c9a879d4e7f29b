"""Taking a write back."""

import pytest

from tests.support.faults import sqlite_only
from tests.support.language_model import action


def undo(service, written):
    return service.call("UndoMemoryTask", requestId=written["requestId"])


@pytest.mark.parametrize("outcome", ["UPDATE", "DELETE"])
def test_undo_restores_what_the_write_replaced_and_only_once(modelled, model, outcome):
    [first] = modelled.add("I enjoy olives")["memoryIds"]
    model.decides(action(outcome, 1))
    written = modelled.add("I can't stand olives now")

    reply, again = undo(modelled, written), undo(modelled, written)

    assert (reply["undone"], reply["skipped"], reply["results"][0]["restoredIds"]) == (1, 0, [first])
    assert (again["undone"], again["results"][0]["reason"]) == (0, "already_undone")
    found = modelled.search("olives", includeEvidence=True)
    assert [hit["unit"]["id"] for hit in found["results"]] == [first]
    assert [hit["unit"]["text"] for hit in found["evidence"]] == ["I enjoy olives"]


@sqlite_only
def test_undo_skips_what_was_edited_or_deleted_since(service):
    written = service.add("My bike is green.", "I smoke cigars.", "I keep bees.")
    bike, cigars, _ = written["memoryIds"]
    service.call("UpdateMemory", memoryId=bike, text="My bike is red.")
    service.call("DeleteMemory", memoryId=cigars)

    reply = undo(service, written)

    assert [result.get("reason") for result in reply["results"]] == ["changed", "deleted", None]
    assert (reply["undone"], reply["skipped"], service.texts()) == (1, 2, ["My bike is red."])


@sqlite_only
def test_writes_are_undone_newest_first(modelled, model):
    porto = modelled.add("I live in Porto")
    model.decides(action("UPDATE", 1))
    ghent = modelled.add("I live in Ghent")

    assert [undo(modelled, written)["undone"] for written in (porto, ghent, porto)] == [0, 1, 1]
    assert modelled.texts() == []


@sqlite_only
def test_a_deleted_memory_is_not_restored(modelled, model):
    [porto] = modelled.add("I live in Porto")["memoryIds"]
    model.decides(action("UPDATE", 1))
    ghent = modelled.add("I live in Ghent")
    modelled.call("DeleteMemory", memoryId=porto)

    assert undo(modelled, ghent)["results"][0]["restoredIds"] == []
    assert modelled.texts() == []


@sqlite_only
@pytest.mark.parametrize("operation", ["UndoMemoryTask", "RetryMemoryTask"])
def test_a_task_must_have_ended_and_be_the_keys_to_see(service, operation):
    task_id = service.add("My bike is green.", sync=False)["requestId"]

    assert service.refused(operation, requestId=task_id).status == 409
    assert (
        service.using(service.new_key("write", "notes", "app", "t2")).refused(operation, requestId=task_id).status
        == 404
    )
