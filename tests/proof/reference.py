"""The reference model: what one tenant was promised, and the checks that the service keeps to it.

Every message, edit and file version carries a mark such as `t1x17`, which names its tenant and occurs nowhere else.
A message has its mark in its metadata, where it survives a merge, and a second one in its text, which repeats share.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count

from tests.support.api import everywhere, scope

FILES = {"memoryStoreName": "files", "type": "memoryfile"}
RUNS = ("r1", "r10", "r2")

LOST = "an acknowledged write is lost"
CROSSED = "a tenant is crossed"
RETURNED = "something erased has returned"
FORKED = "a chain has more than one live memory"
UNENDED = "a task does not end"
BROKE = "the service has an internal error"

_MARK = re.compile(r"\b(t\d+)x\d+\b")


class Violation(BaseException):
    """Not an `Exception`, so that the service cannot catch one that is raised inside a port."""

    def __init__(self, invariant, detail):
        super().__init__(f"{invariant}: {detail}")
        self.invariant = invariant


def require(holds, invariant, detail):
    if not holds:
        raise Violation(invariant, detail)


def marks_in(text):
    return {found[0] for found in _MARK.finditer(text)}


def tenants_in(text):
    return set(_MARK.findall(text))


def message_id(mark):
    """Receipts and tasks may keep a message's id, so it must not look like a mark."""
    return "m" + mark.partition("x")[2]


@dataclass
class Statement:
    mark: str
    run: str
    locker: int
    content: str
    """The mark in its text."""
    task: str = ""
    owed: bool = True
    """Whether a live memory must hold it, or have replaced one that does. A deletion or an undo ends that."""
    withdrawn: bool = False
    """Whether its memory was deleted or undone, so that it may be neither a memory nor evidence again."""

    @property
    def text(self):
        return f"My locker {self.locker} holds {self.content}."


@dataclass
class Edit:
    mark: str
    locker: int
    sources: set[str]
    owed: bool = True


@dataclass
class Reference:
    tenant: str
    statements: list[Statement] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    files: dict[tuple[str, str], str] = field(default_factory=dict)
    """The content of each file, by run and path."""
    versions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Every content that each run's files have had."""
    erased: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)
    """The ids of memories."""
    numbers: count = field(default_factory=count)

    def new_mark(self):
        return f"{self.tenant}x{next(self.numbers)}"

    def delete(self, memory_id, locker, marks):
        """What the memory replaced goes with it. Background work decides what that is, but it is about this locker."""
        self.deleted.add(memory_id)
        for promise in (*self.statements, *self.edits):
            promise.owed &= promise.locker != locker
        for statement in self.statements:
            statement.withdrawn |= statement.mark in marks

    def erase(self, is_selected):
        gone = [statement for statement in self.statements if is_selected(statement)]
        self.statements = [statement for statement in self.statements if statement not in gone]
        self.erased |= {statement.mark for statement in gone}
        self.erased |= {statement.content for statement in gone} - {kept.content for kept in self.statements}
        self.erased |= {edit.mark for edit in self.edits if edit.sources & self.erased}
        self.edits = [edit for edit in self.edits if edit.mark not in self.erased]

    def erase_files(self, runs):
        self.files = {place: content for place, content in self.files.items() if place[0] not in runs}
        self.erased |= {content for run in runs for content in self.versions.pop(run, ())}

    def check_reply(self, operation, reply):
        """Holds at every moment, so every reply goes through it."""
        text = json.dumps(reply)
        require(tenants_in(text) <= {self.tenant}, CROSSED, f"{operation} showed {self.tenant} {marks_in(text)}")
        require(not (shown := marks_in(text) & self.erased), RETURNED, f"{operation} showed {shown}")
        units = [*reply.get("memories", ()), *(hit.get("unit", {}) for hit in reply.get("results", ()))]
        shown = self.deleted & {unit.get("id") for unit in units}
        require(not shown, RETURNED, f"{operation} showed the deleted {shown}")

    def check_at_rest(self, api):
        """Holds once all background work has ended."""
        for run in RUNS:
            self._check_messages(api, run)
            self._check_files(api, run)
        live = {memory["id"]: memory for memory in api.memories(scope=everywhere(self.tenant))}
        states = [
            entry["memory"]
            for memory_id in live
            for entry in api.pages("ListMemoryHistory", "history", memoryId=memory_id)
        ]
        self._check_chains(live, states)
        self._check_memories(live, states)
        for gone in (statement for statement in self.statements if statement.withdrawn):
            found = api.search(gone.text, scope=everywhere(self.tenant), includeEvidence=True)
            require(gone.mark not in marks_in(json.dumps([found, live])), RETURNED, f"{gone.mark} was withdrawn")

    def _check_messages(self, api, run):
        listed = api.pages("ListMemoryStoreMessages", "messages", scope=scope(self.tenant, run=run))
        found = [(message["messageId"], message["content"]) for message in listed]
        sent = [(message_id(each.mark), each.text) for each in self.statements if each.run == run]
        require(found == sent, LOST, f"{run} has the messages {found}, not {sent}")

    def _check_files(self, api, run):
        where = FILES | {"scope": scope(self.tenant, run=run), "view": "full"}
        found = {item["path"]: item["content"] for item in api.pages("ListItems", "items", **where)}
        written = {path: content for (its_run, path), content in self.files.items() if its_run == run}
        require(found == written, LOST, f"{run} has the files {found}, not {written}")
        versions = api.pages("ListItemVersions", "versions", **where)
        # An update whose reply was lost is sent again, and may make a second version.
        contents = sorted({version["content"] for version in versions if version.get("content")})
        require(contents == sorted(self.versions[run]), LOST, f"{run} has the versions {contents}")

    @staticmethod
    def _check_chains(live, states):
        parents = defaultdict(set)
        for state in states:
            parents[state["id"]] |= {*state.get("merged_from_memory_ids", ()), state.get("supersedes_id")} - {None}
        heirs = Counter(ancestor for memory_id in live for ancestor in _reached(memory_id, parents))
        heirs += Counter(mark for memory in live.values() for mark in memory["metadata"])
        forks = [name for name, living in heirs.items() if living > 1]
        require(not forks, FORKED, f"more than one comes from {forks}")

    def _check_memories(self, live, states):
        successors = defaultdict(set)
        for state in states:
            if state["deleted"] and "superseded_by" in state:
                successors[state["id"]].add(state["superseded_by"])
        kept = marks_in(json.dumps([state for state in states if _reached(state["id"], successors) & live.keys()]))
        lost = {promise.mark for promise in (*self.statements, *self.edits) if promise.owed} - kept
        require(not lost, LOST, f"no memory holds {lost}")


def _reached(start, links):
    reached, waiting = {start}, [start]
    while waiting:
        fresh = links[waiting.pop()] - reached
        reached |= fresh
        waiting += fresh
    return reached
