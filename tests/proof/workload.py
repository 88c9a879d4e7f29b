"""A tenant's client. It sends one request at a time, repeats it until it is answered, and tells the reference model."""

import json
import re
from collections import Counter
from random import Random

from tests.proof.reference import (
    BROKE,
    FILES,
    LOST,
    RUNS,
    UNENDED,
    Edit,
    Reference,
    Statement,
    message_id,
    require,
)
from tests.support.api import Api, ApiError, everywhere, said, scope

MIX = {
    "add": 6,
    "repeat": 5,
    "contradict": 4,
    "search": 2,
    "update": 3,
    "delete": 2,
    "undo_task": 2,
    "dream": 4,
    "promote": 1,
    "distil": 2,
    "cancel_dream": 1,
    "apply_dream": 2,
    "undo_dream": 2,
    "write_file": 2,
    "delete_file": 1,
    "erase_message": 3,
    "erase_scope": 2,
    "erase_files": 1,
}

_MOST_TRIES = 200
_MOST_REPEATS = 6
_STORED_BUT_FAILED = re.compile(r"the messages are stored, but task (\w+)")


class NoReply(Exception):
    """The request may or may not have taken effect."""


def create_stores(api, **options):
    api.call("CreateMemoryStore", **options)
    api.call("CreateMemoryStore", memoryStoreName="files", inputType="file", outputTypes=["file"])


class Client(Api):
    def __init__(self, tenant, seed, post, key, pause):
        """`post` may raise `NoReply`. `pause` is called before a request is sent again."""
        super().__init__(self._until_answered, key)
        self.reference = Reference(tenant)
        self.done = Counter()
        self._tenant, self._send, self._pause = tenant, post, pause
        self._random = Random(f"{seed} {tenant}")
        self._dreams, self._erasures = [], []

    def act(self, action=None):
        action = action or self._random.choices(list(MIX), list(MIX.values()))[0]
        getattr(self, f"_{action}")()

    def unfinished(self):
        """The work that has not ended. Tasks that ended badly are retried, and so count."""
        tasks = self.pages("ListMemoryTasks", "tasks", scope=everywhere(self._tenant))
        for task in tasks:
            if task["status"] in ("failed", "needs_reconcile"):
                self._unless({409}, "RetryMemoryTask", requestId=task["requestId"])
        dreams = self.pages("ListMemoryDreamTasks", "tasks", scope=everywhere(self._tenant))
        erasures = [self.call("GetErasure", **erasure) for erasure in self._erasures]
        return [each for each in (*tasks, *erasures) if each["status"] != "completed"] + [
            dream for dream in dreams if "finishedAt" not in dream
        ]

    def _add(self):
        marks = [self.reference.new_mark() for _ in range(self._random.randint(1, 3))]
        self._say([(int(mark.partition("x")[2]), mark) for mark in marks])

    def _repeat(self):
        said_so_far = Counter((each.locker, each.content) for each in self.reference.statements)
        if earlier := self._any([fact for fact, times in said_so_far.items() if times < _MOST_REPEATS]):
            self._say([earlier])

    def _contradict(self):
        if earlier := self._any(self.reference.statements):
            self._say([(earlier.locker, self.reference.new_mark())], earlier.run)

    def _say(self, facts, run=None):
        run = run or self._random.choice(RUNS)
        statements = [Statement(self.reference.new_mark(), run, *fact) for fact in facts]
        messages = [said(s.text, messageId=message_id(s.mark), metadata={s.mark: "1"}) for s in statements]
        options = {"sync": self._random.random() < 0.3, "clientToken": statements[0].mark}
        task = self.add(*messages, scope=scope(self._tenant, run=run), **options)["requestId"]
        for statement in statements:
            statement.task = task
        self.reference.statements += statements

    def _search(self):
        self.search("What does my locker hold?", scope=everywhere(self._tenant), includeEvidence=True)
        self.call("SearchItems", **FILES, scope=everywhere(self._tenant), query="locker")

    def _update(self):
        if memory := self._any(self.memories(scope=everywhere(self._tenant))):
            edit = Edit(self.reference.new_mark(), _locker_of(memory), set(memory["metadata"]))
            text = f"My locker {edit.locker} holds {edit.mark}."
            # An edit that is refused on its second try may have been made on its first.
            edit.owed = bool(self._unless({404, 409}, "UpdateMemory", memoryId=memory["id"], text=text))
            self.reference.edits.append(edit)

    def _delete(self):
        if memory := self._any(self.memories(scope=everywhere(self._tenant))):
            self._unless({404}, "DeleteMemory", memoryId=memory["id"])
            # If a Dream merged it first, what it said lives on in the result.
            merged = {mark for live in self.memories(scope=everywhere(self._tenant)) for mark in live["metadata"]}
            self.reference.delete(memory["id"], _locker_of(memory), memory["metadata"].keys() - merged)

    def _undo_task(self):
        chosen = self._any(self.reference.statements)
        if chosen and (reply := self._unless({409}, "UndoMemoryTask", requestId=chosen.task)):
            undone = {
                result["memoryId"]
                for result in reply["results"]
                if result["status"] == "undone" or result.get("reason") == "already_undone"
            }
            decisions = self.task({"requestId": chosen.task})["decisions"]
            messages = {name for each in decisions if each.get("memoryId") in undone for name in each["messageIds"]}
            for statement in self.reference.statements:
                if message_id(statement.mark) in messages:
                    statement.owed, statement.withdrawn = False, True

    def _dream(self):
        self._start_dream(
            applyMode=self._random.choice(["safe_auto", "safe_auto", "proposal"]),
            incremental=self._random.random() < 0.5,
        )

    def _promote(self):
        self._start_dream(scopeOutputMode="promote_scope")

    def _distil(self):
        self._start_dream(taskType=self._random.choice(["profile", "skill"]))

    def _cancel_dream(self):
        for dream in self._dreams[-1:]:
            self._unless({404, 409}, "CancelMemoryDreamTask", dreamId=dream["dreamId"])

    def _start_dream(self, **options):
        fields = {"scopes": [everywhere(self._tenant)], "clientToken": self.reference.new_mark()} | options
        # With no language model, a profile or a skill is refused.
        if dream := self._unless({400} if "taskType" in options else (), "CreateMemoryDreamTask", **fields):
            self._dreams.append({"dreamId": dream["dreamId"]} | options)

    def _apply_dream(self):
        self._review("ApplyMemoryDreamActions", "proposed")

    def _undo_dream(self):
        self._review("UndoMemoryDreamActions", "applied")

    def _review(self, operation, status):
        for dream in self._dreams[::-1][:3]:
            listed = self._unless({404}, "ListMemoryDreamActions", dreamId=dream["dreamId"], status=status)
            if listed and listed["actions"] and "taskType" not in dream:
                action_ids = [action["actionId"] for action in listed["actions"]]
                self._unless({404}, operation, dreamId=dream["dreamId"], actionIds=action_ids)
                return

    def _write_file(self):
        run, path, content = (
            self._random.choice(RUNS),
            self._random.choice(["/a.md", "/b.md"]),
            self.reference.new_mark(),
        )
        where = FILES | {"scope": scope(self._tenant, run=run)}
        if (run, path) in self.reference.files:
            self.call("UpdateItem", **where, itemId=self._file_id(where, path), content=content)
        else:
            self._unless({409}, "AddItem", **where, path=path, content=content)
        self.reference.files[run, path] = content
        self.reference.versions[run].append(content)

    def _delete_file(self):
        if place := self._any(list(self.reference.files)):
            where = FILES | {"scope": scope(self._tenant, run=place[0])}
            self._unless({404}, "DeleteItem", **where, itemId=self._file_id(where, place[1]))
            del self.reference.files[place]

    def _file_id(self, where, path):
        file = self._unless({404}, "GetItem", **where, path=path)
        require(file, LOST, f"the file {path} is gone")
        return file["itemId"]

    def _erase_message(self):
        if chosen := self._any(self.reference.statements):
            self._erase(scope=everywhere(self._tenant), messageIds=[message_id(chosen.mark)])
            self.reference.erase(lambda statement: statement is chosen)
            self._look_around()

    def _erase_scope(self):
        selected, runs = self._some_scope()
        self._erase(scope=selected)
        self.reference.erase(lambda statement: statement.run in runs)
        self._look_around()

    def _erase_files(self):
        selected, runs = self._some_scope()
        self._erase(memoryStoreName="files", scope=selected)
        self.reference.erase_files(runs)
        self.call("ListItems", **FILES, scope=everywhere(self._tenant), view="full")

    def _some_scope(self):
        run = self._random.choice([*RUNS, None])
        return (scope(self._tenant, run=run), [run]) if run else (everywhere(self._tenant), RUNS)

    def _erase(self, **fields):
        started = self.call("EraseMemories", **fields)
        self._erasures.append({name: started[name] for name in ("memoryStoreName", "erasureId")})

    def _look_around(self):
        self.memories(scope=everywhere(self._tenant))
        for dream in self._dreams[-2:]:
            self._unless({404}, "ListMemoryDreamActions", dreamId=dream["dreamId"])

    def _any(self, choices):
        """The newest are the likeliest, as work on them may still be under way."""
        return self._random.choice(choices[-self._random.choice([2, len(choices)]) :]) if choices else None

    def _unless(self, statuses, operation, **fields):
        try:
            return self.call(operation, **fields)
        except ApiError as error:
            if error.status not in statuses:
                raise
        return None

    def _until_answered(self, path, headers, body):
        for _ in range(_MOST_TRIES):
            try:
                status, reply = self._send(path, headers, body)
            except NoReply:
                status, reply = 503, {}
            self.reference.check_reply(path, reply)
            require(status != 500, BROKE, f"{path} {json.loads(body)}")
            if stored := _STORED_BUT_FAILED.match(reply.get("message", "")):
                status, reply = 200, {"requestId": stored[1]}
            if status not in (429, 503) and reply.get("code") != "LOCK_CONFLICT":
                self.done[path[1:]] += status == 200
                return status, reply
            self._pause()
        return require(False, UNENDED, f"{path} is never answered: {reply}")


def _locker_of(memory):
    return int(re.search(r"locker (\d+)", memory["text"])[1])
