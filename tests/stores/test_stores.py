"""Creating, changing and deleting stores."""

from datetime import datetime

import pytest

from dreamstore.ports.table import Delete
from tests.support.api import STORE, said, scope
from tests.support.examples import EXAMPLES, example_request
from tests.support.faults import Ledger, around, down, sqlite_only


def test_a_store_reads_back_as_it_was_created(service):
    given = {"memoryStoreName": "Trips_2", "description": "Voyages à vélo", "extractInstructions": "Note routes."}

    created = service.call("CreateMemoryStore", **given)

    assert created.items() >= (given | {"storageMode": "ots", "reconcileAcrossRuns": False}).items()
    assert created["otsInstance"]
    assert created["createdAt"] == created["updatedAt"]
    assert datetime.fromisoformat(created["createdAt"]).tzinfo
    assert service.call("GetMemoryStore", memoryStoreName="Trips_2") == created
    assert created in service.pages("ListMemoryStores", "stores")


def test_a_name_is_taken_once(service):
    error = service.refused("CreateMemoryStore", description="another")

    assert (error.status, error.code, error.message) == (409, "CONFLICT", "memory store already exists")
    assert "description" not in service.call("GetMemoryStore")


def test_an_update_changes_what_is_given_and_an_empty_string_clears(service):
    service.advance(1)
    both = service.call("UpdateMemoryStore", description="one", extractInstructions="two")
    service.advance(1)

    assert both["updatedAt"] > both["createdAt"]
    assert service.call("UpdateMemoryStore") == service.call("UpdateMemoryStore", description=None) == both
    cleared = service.call("UpdateMemoryStore", description="")
    assert (cleared.get("description"), cleared["extractInstructions"]) == (None, "two")
    assert service.call("GetMemoryStore") == cleared


@sqlite_only
def test_the_storage_mode_decides_whether_a_store_takes_memories(service):
    for name, mode in (("files", "filemem"), ("both", "file+ots")):
        assert service.call("CreateMemoryStore", memoryStoreName=name, storageMode=mode)["storageMode"] == mode

    assert service.add("My bike is green.", memoryStoreName="both")["unitsCreated"] == 1
    assert service.refused("AddMemories", memoryStoreName="files", scope=scope(), text="x").status == 400


def test_a_deleted_store_is_hidden_at_once_and_then_purged_of_everything(service):
    service.call("CreateMemoryStore", memoryStoreName="kept")
    service.add("My kiln is in the shed.", memoryStoreName="kept")
    ledger = Ledger(service)
    lockers = [said(f"Locker {number} holds my skates.", messageId=str(number)) for number in range(20)]
    edited, *_ = service.add(*lockers, clientToken="once")["memoryIds"]
    service.call("UpdateMemory", memoryId=edited, text="My locker is empty.")
    service.add("I row on Sundays.", scope=scope("t2", app="other"))
    service.add("This is still queued.", sync=False)
    assert len(ledger.documents()) > 20

    assert service.call("DeleteMemoryStore") == {"deleted": True, "memoryStoreName": STORE}

    assert service.refused("GetMemory", memoryId=edited).message == "memory store not found"
    assert service.refused("DeleteMemoryStore").status == 404
    assert [store["memoryStoreName"] for store in service.pages("ListMemoryStores", "stores")] == ["kept"]
    service.drain()
    service.advance(61)
    assert (ledger.rows(), ledger.documents()) == ([], [])
    assert service.found("kiln", memoryStoreName="kept") == ["My kiln is in the shed."]


@sqlite_only
def test_a_purge_with_the_index_down_clears_the_index_once_it_is_back(service):
    ledger = Ledger(service)
    service.add("My kiln is in the shed.")

    with down(service.wiring.index, "write"):
        service.call("DeleteMemoryStore")
        service.drain()
        service.advance(61)
    assert ledger.documents()
    service.advance(61)

    assert (ledger.rows(), ledger.documents()) == ([], [])


@sqlite_only
def test_a_write_that_lands_just_as_its_tenant_is_purged_is_purged_too(service):
    ledger, table, held = Ledger(service), service.wiring.db.table, []
    service.add("My kiln is in the shed.")
    with around(table, "write", lambda _write, actions: held.append(actions)):
        service.add("This one is slow to land.", scope=scope(run="late"), sync=False)
    service.drain()

    def land_first(write, actions):
        if held and any(isinstance(action, Delete) and "directory" in action.key.partition for action in actions):
            write(held.pop())
        write(actions)

    service.call("DeleteMemoryStore")
    with around(table, "write", land_first):
        service.drain()

    assert held == []
    assert "msg" not in ledger.kinds()
    service.advance(61)
    assert ledger.rows() == []


@sqlite_only
@pytest.mark.parametrize("operation", [name for name, example in EXAMPLES.items() if example.role == "write"])
def test_whatever_an_operation_writes_goes_with_its_store(service, operation):
    ledger = Ledger(service)
    service.call(operation, **example_request(operation, service))

    for store in service.pages("ListMemoryStores", "stores"):
        service.call("DeleteMemoryStore", memoryStoreName=store["memoryStoreName"])
    service.drain()
    service.advance(61)

    assert (ledger.rows(), ledger.documents()) == ([], [])
