"""The past states of a memory."""

from tests.support.language_model import ScriptedModel, action


def test_history_shows_the_whole_chain_from_any_link_until_it_is_deleted(make_service):
    model = ScriptedModel().decides(action("UPDATE", 1))
    service = make_service({"language_model": model})
    first = service.add("I live in Porto")
    [porto] = first["memoryIds"]
    service.call("UpdateMemory", memoryId=porto, text="I live in central Porto")
    second = service.add("I live in Ghent")
    [ghent] = second["memoryIds"]

    history = service.call("ListMemoryHistory", memoryId=porto)["history"]

    assert [(state["memory"]["text"], state["cause"]["by"], state["cause"]["action"]) for state in history] == [
        ("I live in Porto", "task", "ADD"),
        ("I live in central Porto", "edit", "UPDATE"),
        ("I live in Ghent", "task", "UPDATE"),
    ]
    assert (history[0]["cause"]["id"], history[1]["end"]["id"]) == (first["requestId"], second["requestId"])
    assert "end" not in history[2]
    assert service.pages("ListMemoryHistory", "history", memoryId=ghent, limit=1) == history
    stranger = service.using(service.new_key("read", "notes", "app", "t2"))
    assert stranger.refused("ListMemoryHistory", memoryId=ghent).status == 404

    service.call("DeleteMemory", memoryId=porto)
    assert service.call("ListMemoryHistory", memoryId=ghent)["history"] == history[2:]
    assert service.refused("ListMemoryHistory", memoryId=porto).status == 404
