"""Any sequence of file operations, in either form, leaves what a dict of paths and a list of versions predict."""

import itertools
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dreamstore.features.files import changes
from tests.support.api import ApiError, scope

QUOTA = 4
LONG = "/" + "x" * 800
PATHS = st.sampled_from(["/a", "/a.md", "/a/b", "/é", f"{LONG}/2", f"{LONG}/1"])
CONTENTS = st.sampled_from(["", "one", "二\n"])
GUARDS = st.sampled_from(["none", "right", "right", "stale"])


@dataclass
class Version:
    item_id: str
    operation: str
    path: str
    content: str | None


class FileModel(RuleBasedStateMachine):
    def __init__(self, api, run):
        super().__init__()
        self.api, self.scope = api, scope(run=run)
        self.files, self.history, self.last_seq = {}, [], 0

    def attempt(self, operation, error, **fields):
        try:
            reply, code = self.api.call(operation, scope=self.scope, **fields), None
        except ApiError as refusal:
            reply, code = None, refusal.code
        assert code == error
        return reply

    def written(self, reply, operation, content):
        assert reply["latestSeq"] > self.last_seq
        self.last_seq = reply["latestSeq"]
        self.files[reply["path"]] = (reply["itemId"], content)
        self.history.append(Version(reply["itemId"], operation, reply["path"], content))

    def removed(self, path):
        self.history.append(Version(self.files.pop(path)[0], "deleted", path, None))

    def addressed(self, path, by_id, guard):
        """The fields that name and guard a file, and the error that the guard should cause."""
        seen = self.attempt("GetItem", None, path=path, view="basic")
        name, right = ("expectedVersionId", "latestVersionId") if by_id else ("expectedSha256", "contentSha256")
        given = {"none": None, "right": {name: seen[right]}, "stale": {name: "0" * 64}}[guard]
        fields = {"itemId": seen["itemId"], "precondition": given} if by_id else {"path": path, **(given or {})}
        return fields, ("PRECONDITION_FAILED" if by_id else "SHA_MISMATCH") if guard == "stale" else None

    def some_file(self, choice):
        return sorted(self.files)[choice % len(self.files)]

    @initialize(paths=st.lists(PATHS, min_size=QUOTA, max_size=QUOTA, unique=True), by_id=st.booleans())
    def crowd(self, paths, by_id):
        """From an empty scope, a short run would hardly ever reach the quota or rename a file onto another."""
        for path in [*paths, "/one-too-many"]:
            self.add(path, path)
        for overwrite in (False, True):
            self.rename(0, max(paths), overwrite, by_id, "right")

    @rule(path=PATHS, content=CONTENTS)
    def add(self, path, content):
        error = "PATH_EXISTS" if path in self.files else "QUOTA_EXCEEDED" if len(self.files) == QUOTA else None
        if reply := self.attempt("AddItem", error, path=path, content=content):
            self.written(reply, "created", content)

    @precondition(lambda self: self.files)
    @rule(choice=st.integers(0, 3), content=CONTENTS, by_id=st.booleans(), guard=GUARDS)
    def rewrite(self, choice, content, by_id, guard):
        path = self.some_file(choice)
        fields, error = self.addressed(path, by_id, guard)
        reply = self.attempt("UpdateItem", error, content=content, **fields)
        if reply and content != self.files[path][1]:
            self.written(reply, "modified", content)

    @precondition(lambda self: self.files)
    @rule(choice=st.integers(0, 3), to=PATHS, overwrite=st.booleans(), by_id=st.booleans(), guard=GUARDS)
    def rename(self, choice, to, overwrite, by_id, guard):
        path = self.some_file(choice)
        fields, error = self.addressed(path, by_id, guard)
        error = error or ("PATH_EXISTS" if to != path and to in self.files and not overwrite else None)
        reply = self.attempt("UpdateItem", error, overwrite=overwrite, **fields, **{"path" if by_id else "newPath": to})
        if reply and to != path:
            if to in self.files:
                self.removed(to)
            item_id, content = self.files.pop(path)
            assert reply["itemId"] == item_id
            self.written(reply, "modified", content)

    @precondition(lambda self: self.files)
    @rule(choice=st.integers(0, 3), by_id=st.booleans(), guard=GUARDS)
    def delete(self, choice, by_id, guard):
        path = self.some_file(choice)
        fields, error = self.addressed(path, by_id, guard)
        if self.attempt("DeleteItem", error, **fields):
            self.removed(path)

    @precondition(lambda self: self.history)
    @rule(choice=st.integers(0, 30))
    def redact(self, choice):
        version = self.history[choice % len(self.history)]
        listed = self.api.versions(scope=self.scope)[::-1][choice % len(self.history)]
        self.attempt("RedactItemVersion", None, versionId=listed["versionId"])
        version.path, version.content = "", None

    @invariant()
    def the_listing_agrees(self):
        listed = self.api.pages("ListItems", "items", scope=self.scope, limit=3, view="full")
        assert [(item["path"], (item["itemId"], item["content"])) for item in listed] == sorted(self.files.items())

    def teardown(self):
        def history(**fields):
            listed = self.api.versions(scope=self.scope, view="full", **fields)
            return [Version(v["itemId"], v["operation"], v["path"], v.get("content")) for v in reversed(listed)]

        assert history() == self.history
        for item_id in sorted({version.item_id for version in self.history}):
            assert history(itemId=item_id) == [version for version in self.history if version.item_id == item_id]
            is_live = any(item_id == live for live, _ in self.files.values())
            self.attempt("GetItem", None if is_live else "NOT_FOUND", itemId=item_id)


def test_file_operations_agree_with_the_model(original, backend, monkeypatch):
    monkeypatch.setattr(changes, "MAX_FILES", QUOTA)
    runs = itertools.count()
    budget = settings(max_examples=20 if backend == "sqlite" else 3, stateful_step_count=20)

    run_state_machine_as_test(lambda: FileModel(original, f"r{next(runs)}"), settings=budget)
