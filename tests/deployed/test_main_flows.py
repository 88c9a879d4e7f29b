"""The API's main flows, over HTTP, on the deployed stacks."""

import json
import math
import re

import pytest

from dreamstore.adapters.bedrock.language_model import DEFAULT_MODEL
from dreamstore.console.assets import console_asset
from tests.support.api import everywhere, said, scope
from tests.support.deployed_ministack import eventually

pytestmark = pytest.mark.servers


def test_what_was_said_is_found_at_once_with_its_evidence(deployed):
    written = deployed.add(said("I always book a window seat.", messageId="m1"), "My sister keeps bees.")

    reply = deployed.search("Where do I like to sit on a plane?", includeEvidence=True)

    assert (written["status"], written["unitsCreated"]) == ("completed", 2)
    assert reply["results"][0]["unit"]["text"] == "I always book a window seat."
    assert reply["evidence"][0]["unit"]["source_turn_ids"] == ["m1"]
    assert "warnings" not in reply
    assert deployed.found("window seat", scope=everywhere("t2")) == []


def test_a_write_runs_on_step_functions_and_can_be_edited_and_deleted(deployed):
    written = deployed.add("My bike is green.", sync=False)
    [memory_id] = deployed.finished(written)["derivedUnitIds"]

    deployed.call("UpdateMemory", memoryId=memory_id, text="My bike is red.")
    assert deployed.found("bike") == ["My bike is red."]

    deployed.call("DeleteMemory", memoryId=memory_id)
    assert deployed.found("bike") == deployed.texts() == []
    audited = deployed.pages("ListMemoryStoreRequests", "requests", scope=everywhere(), operation="SearchMemories")
    assert len(audited) == 2


def test_the_language_model_decides_what_is_remembered(deployed):
    deployed.bedrock.model.extracts("The user's daughter is called Runa.")

    task = deployed.finished(deployed.add("Runa, my girl, starts school tomorrow.", sync=False))

    assert task["status"] == "completed"
    assert deployed.texts() == ["The user's daughter is called Runa."]
    assert {call.model for call in deployed.bedrock.calls if call.operation == "Converse"} == {DEFAULT_MODEL}


def test_a_model_that_is_not_enabled_fails_the_task_and_keeps_its_message(deployed):
    deployed.bedrock.fail("InvokeModel", "AccessDeniedException", times=math.inf)

    task = deployed.finished(deployed.add("My locker is number 88.", sync=False))

    assert task["status"] == "failed"
    assert "amazon.titan-embed-text-v2:0" in json.dumps(task)
    messages = deployed.pages("ListMemoryStoreMessages", "messages", scope=scope())
    assert [message["content"] for message in messages] == ["My locker is number 88."]


def test_a_deleted_store_is_purged_from_the_table(deployed):
    deployed.add("The spare key is under the zinc bucket.")
    assert any("zinc bucket" in row for row in deployed.rows())

    deployed.call("DeleteMemoryStore")

    eventually(lambda: not any("zinc bucket" in row for row in deployed.rows()))
    assert deployed.refused("ListMemories", scope=scope()).status == 404


def test_a_sweep_drops_the_markers_of_what_the_index_shows(deployed):
    deployed.add("My kiln fires at 1,200 degrees.", scope=scope("potter"))

    def markers():
        return [row for row in deployed.rows() if '"refs"' in row and "potter" in row]

    assert markers()
    eventually(lambda: deployed.sweep() or not markers())
    assert deployed.found("pottery oven", scope=everywhere("potter")) == ["My kiln fires at 1,200 degrees."]


def test_routes_that_name_no_operation_are_answered_by_the_fallback(deployed):
    assert deployed.http.get("/health").json() == {"status": "ok", "extractionMode": "model"}
    description = deployed.http.get("/openapi.json")
    assert "/AddMemories" in description.json()["paths"]
    assert description.headers["content-type"] == "application/json"
    assert description.headers["x-content-type-options"] == "nosniff"
    assert deployed.http.get("/AddMemories").status_code == 405
    assert "POST /AddMemories" in deployed.refused("AddMemory").message


def test_the_console_comes_through_the_gateway_with_the_headers_that_confine_it(deployed, assembly):
    static = assembly.bundle / "dreamstore" / "console" / "static"
    page = deployed.http.get("/console")
    linked = {link.rpartition("/")[2]: deployed.http.get(link) for link in re.findall(r'="(/[^"]+)"', page.text)}

    expected = console_asset("console").headers
    assert {name: page.headers.get(name) for name in expected} == expected
    assert linked["main.js"].headers["content-type"].startswith("text/javascript")
    for name, reply in linked.items():
        assert (reply.content, reply.headers["x-content-type-options"]) == ((static / name).read_bytes(), "nosniff")


def test_an_operation_is_served_with_a_slash_too_many(deployed):
    assert deployed.call("/ListMemories", scope=scope())["memories"] == []
    assert deployed.using("wrong").refused("/ListMemories", scope=scope()).status == 401
