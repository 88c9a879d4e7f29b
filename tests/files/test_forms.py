"""The shapes and errors of the two forms of the Item protocol."""

import hashlib

import pytest

from tests.support.api import everywhere, scope
from tests.support.faults import sqlite_only

pytestmark = sqlite_only

INVALID = (400, "VALIDATION_ERROR")
MISSING = (404, "NOT_FOUND")
ITEM = {"itemId", "path", "contentSha256", "contentSizeBytes", "latestSeq", "createdAt", "updatedAt"}
VERSION = {"versionId", "itemId", "operation", "path", "contentSha256", "contentSizeBytes", "createdAt"}


def test_the_original_form_has_its_own_fields(original):
    added = original.write("notes/é.md", "é", sessionId="s1")

    assert added.keys() == ITEM | {"type", "content"}
    assert (added["path"], added["contentSizeBytes"]) == ("/notes/é.md", 2)
    assert added["contentSha256"] == hashlib.sha256("é".encode()).hexdigest()
    assert original.call("GetItem", path="/notes/e\u0301.md") == added
    assert original.call("GetItem", path=added["path"], includeContent=False).keys() == ITEM | {"type"}
    assert original.call("ListItems") == {"type": "memoryfile", "items": [{name: added[name] for name in ITEM}]}
    assert original.call("AddItem", path="/empty")["content"] == ""
    [version] = original.versions(itemId=added["itemId"])
    assert version.keys() == VERSION | {"versionSeq", "sessionId"}
    address = {name: version[name] for name in ("itemId", "versionId", "versionSeq")}
    assert original.call("GetItemVersion", **address) == version | {"type": "memoryfile", "content": "é"}
    assert original.code("GetItemVersion", **address | {"versionSeq": 1}) == MISSING
    assert original.call("RedactItemVersion", **address, sessionId="s2")["redactedBy"] == "s2"
    assert original.call("DeleteItem", path=added["path"]) == {"type": "memoryfile"}


def test_the_current_form_has_its_own_fields(current):
    added = current.write("/a.md", sessionId="s1")

    assert added.keys() == ITEM | {"type", "scope", "latestVersionId"}
    assert current.call("GetItem", itemId=added["itemId"]) == added
    assert current.call("ListItems", view="full")["items"] == [added | {"content": "text"}]
    [version] = current.versions()
    assert version.keys() == VERSION | {"type", "scope", "createdBy"}
    assert version["createdBy"] == {"actorType": "session", "actorId": "s1"}
    assert current.call("GetItemVersion", versionId=added["latestVersionId"]) == version
    assert current.code("GetItemVersion", versionId=version["versionId"], scope=scope(run="r2")) == INVALID
    redacted = current.call("RedactItemVersion", versionId=version["versionId"], sessionId="s2")
    assert redacted["redactedBy"] == {"actorType": "session", "actorId": "s2"}
    deleted = current.call("DeleteItem", path="/a.md")
    assert deleted == {"type": "memoryfile", "itemId": added["itemId"], "deleted": True}


def test_a_request_that_shows_its_form_is_answered_in_it(original, current):
    assert "latestVersionId" in original.write("/a.md", view="basic")
    assert "versionSeq" not in original.versions()[0]
    current.write("/a.md")
    assert current.call("GetItem", path="a.md", includeContent=True).keys() == ITEM | {"type", "content"}
    assert current.call("UpdateItem", path="/a.md", content="new").keys() == ITEM | {"type", "content"}


def test_bad_requests_get_the_error_that_names_their_fault(original, current):
    for files in (original, current):
        files.write("/a.md")
        files.write("/b.md")
    a = current.call("GetItem", path="/a.md")["itemId"]
    stale = {"expectedVersionId": current.call("GetItem", path="/b.md")["latestVersionId"]}
    cases = [
        (original, "GetItem", {"path": "/a.md", "type": None}, INVALID),
        (original, "GetItem", {"path": "/a.md", "type": "folder"}, INVALID),
        (original, "GetItem", {"path": "/a.md", "scope": scope(run="")}, INVALID),
        (original, "GetItem", {"path": "/a.md", "view": "full", "includeContent": True}, INVALID),
        (original, "GetItem", {"path": "/A.md"}, MISSING),
        (original, "AddItem", {"path": "a.md"}, (409, "PATH_EXISTS")),
        (original, "AddItem", {"path": "/c.md", "content": "é" * 51_200 + "!"}, (413, "PAYLOAD_TOO_LARGE")),
        (original, "UpdateItem", {"path": "/a.md"}, INVALID),
        (original, "UpdateItem", {"path": "/a.md", "content": "", "newPath": "/c.md"}, INVALID),
        (original, "UpdateItem", {"path": "/a.md", "content": "", "overwrite": True}, INVALID),
        (original, "UpdateItem", {"path": "/a.md", "newPath": "/b.md"}, (409, "PATH_EXISTS")),
        (original, "UpdateItem", {"path": "/a.md", "content": "", "expectedSha256": "0" * 64}, (409, "SHA_MISMATCH")),
        (original, "DeleteItem", {"path": "/a.md", "expectedSha256": "0" * 64}, (409, "SHA_MISMATCH")),
        (original, "DeleteItem", {"scope": everywhere()}, INVALID),
        (original, "ListItems", {"scope": everywhere()}, INVALID),
        (original, "ListItems", {"limit": 501}, INVALID),
        (original, "ListItems", {"nextToken": "made up"}, INVALID),
        (original, "GetItemVersion", {"itemId": a, "versionId": "v"}, INVALID),
        (original, "GetItemVersion", {"itemId": a, "versionId": "v", "versionSeq": 0}, INVALID),
        (original, "GetItemVersion", {"itemId": a, "versionId": "v", "versionSeq": 1}, MISSING),
        (current, "AddItem", {"path": "c.md", "content": ""}, INVALID),
        (current, "AddItem", {"path": "/c.md"}, INVALID),
        (current, "AddItem", {"path": "/c.png", "contentBase64": "AA==", "mediaType": "image/png"}, INVALID),
        (current, "GetItem", {}, INVALID),
        (current, "GetItem", {"path": "/a.md", "itemId": a}, INVALID),
        (current, "GetItem", {"itemId": a, "scope": scope(run="r10")}, MISSING),
        (current, "GetItem", {"itemId": a, "scope": scope("t2")}, MISSING),
        (current, "UpdateItem", {"itemId": a}, INVALID),
        (current, "UpdateItem", {"itemId": a, "content": "", "precondition": stale}, (409, "PRECONDITION_FAILED")),
        (current, "DeleteItem", {"itemId": a, "precondition": stale}, (409, "PRECONDITION_FAILED")),
        (current, "DeleteItem", {"path": "/a.md", "deleteVersions": True}, INVALID),
        (current, "DeleteItem", {"scope": everywhere(), "itemId": a}, INVALID),
        (current, "DeleteItem", {"scope": everywhere(), "pathPrefix": "/a/", "deleteVersions": True}, INVALID),
        (current, "DeleteItem", {"scope": everywhere("*")}, INVALID),
        (current, "DeleteItemVersions", {}, INVALID),
        (current, "DeleteItemVersions", {"scope": everywhere()}, (409, "CONFLICT")),
        (current, "ListItemVersions", {"itemId": a, "path": "/b.md", "view": "basic"}, INVALID),
        (current, "ListItems", {"limit": 0}, INVALID),
        (current, "ListItems", {"limit": 101}, INVALID),
        (current, "ListItems", {"limit": 21, "view": "full"}, INVALID),
        (current, "ListItems", {"depth": 2}, INVALID),
        (current, "ListItems", {"pathPrefix": "/a"}, INVALID),
        (current, "GetItemVersion", {"versionId": "v"}, INVALID),
    ]

    assert [files.code(operation, **fields) for files, operation, fields, _ in cases] == [case[3] for case in cases]
    assert len(original.versions()) == len(current.versions()) == 2


def test_a_malformed_path_is_refused(original):
    for path in ["", "/", "/a/", "//a", "/a//b", "/./a", "/a/..", "/a\x00", "/" + "é" * 512]:
        assert original.code("AddItem", path=path) == INVALID, path


@pytest.mark.parametrize("operation", ["AddItem", "GetItem", "UpdateItem", "DeleteItem", "ListItemVersions"])
def test_a_store_without_files_refuses_item_calls(original, operation):
    assert original.code(operation, memoryStoreName="notes", path="/a.md") == (400, "INVALID_PARAMETER")
