"""The operation table. Dispatch, the Lambda handlers, the routes, their grants and the OpenAPI file all come from it.

It imports no feature until an operation is used, so a Lambda function loads only its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from importlib import import_module

from pydantic.alias_generators import to_snake

from dreamstore.core.wire import Reply, Request
from dreamstore.features.access.rows import Role


class Subject(Enum):
    """What an operation works on."""

    SERVICE = auto()
    NEW_STORE = auto()
    STORE = auto()
    MEMORIES = auto()
    """A store that holds structured memories."""


@dataclass(frozen=True)
class Operation:
    """`AddMemories` is `add_memories` in its module, with `AddMemoriesRequest` and `-Reply` in the feature's `wire`."""

    name: str
    module: str
    role: Role
    subject: Subject

    @property
    def function_name(self) -> str:
        return to_snake(self.name)

    @cached_property
    def function(self) -> Callable[..., Reply]:
        module = import_module(f"dreamstore.features.{self.module}")
        function: Callable[..., Reply] = getattr(module, self.function_name)
        return function

    @cached_property
    def request(self) -> type[Request]:
        model: type[Request] = getattr(import_module(self._wire), f"{self.name}Request")
        return model

    @cached_property
    def reply(self) -> type[Reply]:
        model: type[Reply] = getattr(import_module(self._wire), f"{self.name}Reply")
        return model

    @property
    def feature(self) -> str:
        return self.module.partition(".")[0]

    @property
    def _wire(self) -> str:
        return f"dreamstore.features.{self.feature}.wire"


OPERATIONS = {
    operation.name: operation
    for operation in (
        Operation("CreateMemoryStore", "stores.operations", Role.ADMIN, Subject.NEW_STORE),
        Operation("GetMemoryStore", "stores.operations", Role.READ, Subject.STORE),
        Operation("UpdateMemoryStore", "stores.operations", Role.ADMIN, Subject.STORE),
        Operation("DeleteMemoryStore", "stores.operations", Role.ADMIN, Subject.STORE),
        Operation("ListMemoryStores", "stores.operations", Role.READ, Subject.SERVICE),
        Operation("ListMemoryStoreScopes", "stores.scopes", Role.READ, Subject.STORE),
        Operation("ListMemoryStoreRequests", "audit.operations", Role.READ, Subject.STORE),
        Operation("AddMemories", "ingest.accept", Role.WRITE, Subject.MEMORIES),
        Operation("GetMemoryTask", "ingest.tasks", Role.READ, Subject.MEMORIES),
        Operation("ListMemoryTasks", "ingest.tasks", Role.READ, Subject.MEMORIES),
        Operation("RetryMemoryTask", "ingest.retrying", Role.WRITE, Subject.MEMORIES),
        Operation("UndoMemoryTask", "ingest.undoing", Role.WRITE, Subject.MEMORIES),
        Operation("SearchMemories", "search.operations", Role.READ, Subject.MEMORIES),
        Operation("ListMemories", "memories.operations", Role.READ, Subject.MEMORIES),
        Operation("GetMemory", "memories.operations", Role.READ, Subject.MEMORIES),
        Operation("UpdateMemory", "memories.editing", Role.WRITE, Subject.MEMORIES),
        Operation("DeleteMemory", "memories.editing", Role.WRITE, Subject.MEMORIES),
        Operation("ListMemoryHistory", "memories.history", Role.READ, Subject.MEMORIES),
        Operation("ListMemoryStoreMessages", "memories.operations", Role.READ, Subject.MEMORIES),
        Operation("CreateMemoryDreamTask", "dreams.operations", Role.WRITE, Subject.MEMORIES),
        Operation("GetMemoryDreamTask", "dreams.operations", Role.READ, Subject.MEMORIES),
        Operation("ListMemoryDreamTasks", "dreams.operations", Role.READ, Subject.MEMORIES),
        Operation("CancelMemoryDreamTask", "dreams.operations", Role.WRITE, Subject.MEMORIES),
        Operation("ListMemoryDreamActions", "dreams.listing", Role.READ, Subject.MEMORIES),
        Operation("ApplyMemoryDreamActions", "dreams.review", Role.WRITE, Subject.MEMORIES),
        Operation("UndoMemoryDreamActions", "dreams.review", Role.WRITE, Subject.MEMORIES),
        Operation("EraseMemories", "erasure.operations", Role.WRITE, Subject.STORE),
        Operation("GetErasure", "erasure.operations", Role.READ, Subject.STORE),
        Operation("AddItem", "files.writing", Role.WRITE, Subject.STORE),
        Operation("ListItems", "files.reading", Role.READ, Subject.STORE),
        Operation("GetItem", "files.reading", Role.READ, Subject.STORE),
        Operation("UpdateItem", "files.writing", Role.WRITE, Subject.STORE),
        Operation("DeleteItem", "files.writing", Role.WRITE, Subject.STORE),
        Operation("SearchItems", "files.searching", Role.READ, Subject.STORE),
        Operation("ListItemVersions", "files.versions", Role.READ, Subject.STORE),
        Operation("GetItemVersion", "files.versions", Role.READ, Subject.STORE),
        Operation("RedactItemVersion", "files.versions", Role.WRITE, Subject.STORE),
        Operation("DeleteItemVersions", "files.ranged", Role.WRITE, Subject.STORE),
    )
}
