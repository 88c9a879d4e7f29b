"""Stores of files, in each form of the protocol."""

import pytest

from tests.support.api import Api, scope


class Files(Api):
    """Calls Item operations on one store, in the default scope unless given another."""

    def __init__(self, service, name, **kind):
        super().__init__(service.post, service.key)
        self.name = name
        service.call("CreateMemoryStore", memoryStoreName=name, **kind)

    def call(self, operation, /, **fields):
        common = {"type": "memoryfile"} if "Item" in operation else {}
        return super().call(operation, **common | {"memoryStoreName": self.name, "scope": scope()} | fields)

    def write(self, path, content="text", **fields):
        return self.call("AddItem", path=path, content=content, **fields)

    def read(self, path, **fields):
        return self.call("GetItem", path=path, view="full", **fields)["content"]

    def paths(self, **fields):
        return [item["path"] for item in self.pages("ListItems", "items", **fields)]

    def versions(self, **fields):
        return self.pages("ListItemVersions", "versions", **fields)

    def code(self, operation, /, **fields):
        error = self.refused(operation, **fields)
        return error.status, error.code


@pytest.fixture
def make_files(service):
    return lambda name, **kind: Files(service, name, **kind)


@pytest.fixture
def original(make_files):
    return make_files("original", storageMode="filemem")


@pytest.fixture
def current(make_files):
    return make_files("current", inputType="file", outputTypes=["file"])


@pytest.fixture
def views(make_files):
    return make_files("views", inputType="messages", outputTypes=["structured", "file"])
