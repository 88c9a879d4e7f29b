"""A valid request for each operation, and the role that it needs. The access and protocol tests walk this table."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from tests.support.api import STORE, said, scope
from tests.support.faults import down

PRIVATE_TEXT = "My zither is called Quillon."
_IN_FILES = {"memoryStoreName": "files", "type": "memoryfile", "scope": scope()}


class Seed:
    """Records in the default scope of the default store, each made when an example first asks for it."""

    def __init__(self, service):
        self.service = service

    @cached_property
    def written(self):
        return self.service.add(PRIVATE_TEXT)

    @property
    def task_id(self):
        return self.written["requestId"]

    @property
    def memory_id(self):
        return self.written["memoryIds"][0]

    @cached_property
    def unreconciled_task_id(self):
        with down(self.service.wiring.index, "search"):
            return self.service.add("My zither has thirty strings.")["requestId"]

    @cached_property
    def dream_id(self):
        """Still queued."""
        return self.service.call("CreateMemoryDreamTask", scopes=[scope(run="*")])["dreamId"]

    @cached_property
    def dreamt(self):
        """A finished Dream and its one action."""
        self.service.add(PRIVATE_TEXT, scope=scope(run="r2"))
        dream_id = self.dream_id
        self.service.drain()
        [action] = self.service.call("ListMemoryDreamActions", dreamId=dream_id)["actions"]
        return {"dreamId": dream_id, "actionIds": [action["actionId"]]}

    @cached_property
    def erasure_id(self):
        return self.service.call("EraseMemories", scope=scope(), messageIds=["absent"])["erasureId"]

    @cached_property
    def file(self):
        self.service.call("CreateMemoryStore", memoryStoreName="files", inputType="file", outputTypes=["file"])
        return self.service.call("AddItem", **_IN_FILES, path="/a.md", content=PRIVATE_TEXT)


class Example(NamedTuple):
    role: str
    fields: Callable[[Seed], dict]
    about_tenant: bool = True
    """Whether the request reaches a tenant's data, and not just a store's settings."""


def _scoped(role, **fields):
    return Example(role, lambda _: {"scope": scope(), **fields})


def _on_file(role, fields):
    return Example(role, lambda seed: _IN_FILES | fields(seed.file))


EXAMPLES = {
    "CreateMemoryStore": Example("admin", lambda _: {"memoryStoreName": "fresh"}, about_tenant=False),
    "GetMemoryStore": Example("read", lambda _: {}, about_tenant=False),
    "UpdateMemoryStore": Example("admin", lambda _: {"description": PRIVATE_TEXT}, about_tenant=False),
    "DeleteMemoryStore": Example("admin", lambda _: {}, about_tenant=False),
    "ListMemoryStores": Example("read", lambda _: {"memoryStoreName": None}, about_tenant=False),
    "ListMemoryStoreScopes": _scoped("read"),
    "ListMemoryStoreRequests": _scoped("read"),
    "AddMemories": _scoped("write", messages=[said(PRIVATE_TEXT)]),
    "GetMemoryTask": Example("read", lambda seed: {"requestId": seed.task_id}),
    "ListMemoryTasks": _scoped("read"),
    "SearchMemories": _scoped("read", query=PRIVATE_TEXT, includeEvidence=True),
    "ListMemories": _scoped("read"),
    "GetMemory": Example("read", lambda seed: {"memoryId": seed.memory_id}),
    "UpdateMemory": Example("write", lambda seed: {"memoryId": seed.memory_id, "text": PRIVATE_TEXT}),
    "DeleteMemory": Example("write", lambda seed: {"memoryId": seed.memory_id}),
    "ListMemoryStoreMessages": _scoped("read"),
    "RetryMemoryTask": Example("write", lambda seed: {"requestId": seed.unreconciled_task_id}),
    "UndoMemoryTask": Example("write", lambda seed: {"requestId": seed.task_id}),
    "ListMemoryHistory": Example("read", lambda seed: {"memoryId": seed.memory_id}),
    "CreateMemoryDreamTask": Example("write", lambda _: {"scopes": [scope()], "instructions": PRIVATE_TEXT}),
    "GetMemoryDreamTask": Example("read", lambda seed: {"dreamId": seed.dream_id}),
    "ListMemoryDreamTasks": _scoped("read"),
    "CancelMemoryDreamTask": Example("write", lambda seed: {"dreamId": seed.dream_id}),
    "ListMemoryDreamActions": Example("read", lambda seed: {"dreamId": seed.dreamt["dreamId"]}),
    "ApplyMemoryDreamActions": Example("write", lambda seed: seed.dreamt),
    "UndoMemoryDreamActions": Example("write", lambda seed: seed.dreamt),
    "EraseMemories": _scoped("write"),
    "GetErasure": Example("read", lambda seed: {"erasureId": seed.erasure_id}),
    "AddItem": _on_file("write", lambda _: {"path": "/b.md", "content": PRIVATE_TEXT}),
    "ListItems": _on_file("read", lambda _: {"view": "full"}),
    "GetItem": _on_file("read", lambda file: {"itemId": file["itemId"], "view": "full"}),
    "UpdateItem": _on_file("write", lambda file: {"itemId": file["itemId"], "content": PRIVATE_TEXT * 2}),
    "DeleteItem": _on_file("write", lambda file: {"itemId": file["itemId"]}),
    "SearchItems": _on_file("read", lambda _: {"query": PRIVATE_TEXT}),
    "ListItemVersions": _on_file("read", lambda file: {"itemId": file["itemId"]}),
    "GetItemVersion": _on_file("read", lambda file: {"versionId": file["latestVersionId"]}),
    "RedactItemVersion": _on_file("write", lambda file: {"versionId": file["latestVersionId"]}),
    "DeleteItemVersions": _on_file("write", lambda _: {"scope": scope(agent="idle", run="*")}),
}


def example_request(operation, service):
    """Makes what the request refers to, and a memory in its scope."""
    assert operation in EXAMPLES, f"give {operation} an entry in tests/support/examples.py"
    seed = Seed(service)
    assert seed.memory_id
    fields = {"memoryStoreName": STORE} | EXAMPLES[operation].fields(seed)
    return {name: value for name, value in fields.items() if value is not None}
