"""Tours of the operations that Tablestore's clients have. Each takes any `Api` that has the store `notes`."""

from tests.support.api import STORE, everywhere, said, scope
from tests.support.deployed_ministack import eventually

BEES = "I keep bees on the roof, près de Genève."
MILK = "I take oat milk in my coffee."


def tour_stores(client):
    name = {"memoryStoreName": "short_lived"}
    assert client.call("CreateMemoryStore", **name, description="Première")["storageMode"] == "ots"
    assert client.refused("CreateMemoryStore", **name).code == "CONFLICT"
    client.call("UpdateMemoryStore", **name, description="记忆")
    assert client.call("GetMemoryStore", **name)["description"] == "记忆"
    assert client.call("DeleteMemoryStore", **name)["deleted"] is True
    assert client.refused("GetMemoryStore", **name).code == "NOT_FOUND"
    assert STORE in [store["memoryStoreName"] for store in client.pages("ListMemoryStores", "stores", limit=1)]


def tour_memories(client):
    turn = {"sessionId": "s1", "turnId": "t1"}
    [memory_id] = client.add(said(BEES), metadata={}, interaction=turn)["memoryIds"]
    only = {"op": "in", "field": "runId", "values": ["r1"]}
    assert client.found("beekeeping", topK=0, thresholds={"minSimilarity": 0.1}, filter=only) == [BEES]
    assert client.texts(filter={"op": "not", "condition": only}) == []
    client.call("UpdateMemory", memoryId=memory_id, scope=scope(), text="I keep hens.")
    assert client.call("GetMemory", memoryId=memory_id)["memory"]["text"] == "I keep hens."
    [message] = client.pages("ListMemoryStoreMessages", "messages", scope=scope())
    assert (message["content"], message["interaction"]) == (BEES, turn)
    assert client.call("DeleteMemory", memoryId=memory_id, scope=scope())["deleted"] is True
    assert client.texts() == []
    assert len(client.pages("ListMemoryStoreRequests", "requests", scope=scope(), operation="AddMemories")) == 1


def tour_tasks(client):
    own = scope("tasks")
    written = client.add("My bike is green.", scope=own, sync=False)
    eventually(lambda: client.task(written)["status"] == "completed")
    assert [task["requestId"] for task in client.pages("ListMemoryTasks", "tasks", scope=own)] == [written["requestId"]]
    assert client.pages("ListMemoryStoreScopes", "scopes", scope=everywhere("tasks")) == [own]


def tour_dreams(client):
    anywhere = everywhere("dreams")
    for run in ("r1", "r2"):
        client.add(MILK, scope=scope("dreams", run=run))
    asked = {"scopes": [anywhere], "applyMode": "proposal", "effort": "low", "minTimestamp": 1, "instructions": None}
    dream = {"dreamId": client.call("CreateMemoryDreamTask", **asked)["dreamId"]}
    eventually(lambda: client.call("GetMemoryDreamTask", **dream)["status"] == "completed")
    [listed] = client.pages("ListMemoryDreamTasks", "tasks", scope=anywhere, minTimestamp="1")
    [merge] = client.pages("ListMemoryDreamActions", "actions", **dream)
    assert (listed["dreamId"], merge["action"]) == (dream["dreamId"], "MERGE")
    assert client.call("ApplyMemoryDreamActions", **dream, actionIds=[merge["actionId"]])["applied"] == 1
    assert client.texts(scope=anywhere) == [MILK]
    assert client.refused("CancelMemoryDreamTask", **dream).code == "CONFLICT"


def tour_files(client):
    """In the original form of the protocol."""
    store = {"memoryStoreName": "files", "scope": scope()}
    client.call("CreateMemoryStore", memoryStoreName="files", storageMode="filemem")
    added = client.call("AddItem", **store, path="/喜好.md", content=MILK)
    assert client.call("GetItem", **store, path="/喜好.md")["content"] == MILK
    guard = {"path": "/喜好.md", "expectedSha256": added["contentSha256"]}
    client.call("UpdateItem", **store, **guard, content=BEES)
    assert client.refused("DeleteItem", **store, **guard).code == "SHA_MISMATCH"
    assert [item["path"] for item in client.pages("ListItems", "items", **store)] == ["/喜好.md"]
    client.call("DeleteItem", **store, path="/喜好.md")
    versions = client.pages("ListItemVersions", "versions", **store, itemId=added["itemId"], limit=2)
    assert [version["operation"] for version in versions] == ["deleted", "modified", "created"]
    first = {name: versions[-1][name] for name in ("itemId", "versionId", "versionSeq")}
    assert client.call("GetItemVersion", **store, **first)["content"] == MILK
    assert client.call("RedactItemVersion", **store, **first)["redacted"] is True
    assert "content" not in client.call("GetItemVersion", **store, versionId=first["versionId"], view="full")
    client.call("DeleteMemoryStore", memoryStoreName="files")


def tour_current_files(client):
    store = {"memoryStoreName": "drawer", "scope": scope()}
    anywhere = store | {"scope": everywhere()}
    client.call("CreateMemoryStore", memoryStoreName="drawer", inputType="file", outputTypes=["file"])
    added = client.call("AddItem", **store, path="/notes/a.md", content=MILK, sessionId="s1")
    guard = {"itemId": added["itemId"], "precondition": {"expectedVersionId": added["latestVersionId"]}}
    assert client.call("UpdateItem", **store, **guard, path="/notes/b.md", content=BEES, view="full")["content"] == BEES
    assert client.refused("DeleteItem", **store, **guard).code == "PRECONDITION_FAILED"
    assert client.call("GetItem", **store, itemId=added["itemId"])["path"] == "/notes/b.md"
    assert [item["path"] for item in client.pages("ListItems", "items", **anywhere, depth=1)] == ["/notes/"]
    [first] = client.pages("ListItemVersions", "versions", **anywhere, sessionId="s1", view="full")
    assert (first["content"], first["createdBy"]["actorId"]) == (MILK, "s1")
    assert client.call("DeleteItem", **anywhere, pathPrefix="/notes/")["status"] == "pending"
    eventually(lambda: not client.call("ListItems", **store)["items"])
    client.call("DeleteMemoryStore", memoryStoreName="drawer")
