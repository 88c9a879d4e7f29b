"""Remember and recall, from end to end."""

from tests.support.api import everywhere, said


def test_what_was_said_is_found_again_with_its_evidence(service):
    written = service.add(
        said("You are a travel agent.", "system"),
        said("I always book a window seat.", messageId="m1"),
        said("Got it, thanks!", "assistant"),
        "My sister keeps bees.",
    )

    reply = service.search("Where do I like to sit on a plane?", includeEvidence=True)

    assert (written["status"], written["unitsCreated"]) == ("completed", 2)
    assert reply["results"][0]["unit"]["text"] == "I always book a window seat."
    assert reply["evidence"][0]["unit"]["source_turn_ids"] == ["m1"]


def test_a_write_in_the_background_can_be_edited_and_deleted(service):
    written = service.add("My bike is green.", sync=False)
    assert service.task(written)["status"] == "queued"
    service.drain()
    [memory_id] = service.task(written)["derivedUnitIds"]

    service.call("UpdateMemory", memoryId=memory_id, text="My bike is red.")
    assert service.found("bike") == ["My bike is red."]

    service.call("DeleteMemory", memoryId=memory_id)
    assert service.search("bike", includeEvidence=True)["evidence"] == []
    assert service.texts() == []
    audited = service.pages("ListMemoryStoreRequests", "requests", scope=everywhere(), operation="DeleteMemory")
    assert [request["targetId"] for request in audited] == [memory_id]


def test_a_store_made_again_under_its_old_name_starts_empty(service):
    service.add(" ".join(f"Shelf {number} holds the jars of plum jam from that autumn." for number in range(500)))
    assert len(service.texts()) > 40

    service.call("DeleteMemoryStore")
    service.call("CreateMemoryStore")
    service.drain()
    service.advance(61)

    assert service.texts() == []


def test_a_real_server_remembers(start_server):
    server = start_server()
    server.call("CreateMemoryStore")
    server.add("My kiln fires at 1,200 degrees.")

    assert server.found("pottery oven") == ["My kiln fires at 1,200 degrees."]
