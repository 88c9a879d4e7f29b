"""Cheap and repeatable stand-ins for the clock, the models and an index that lags."""

import json
import re
import zlib
from collections import defaultdict, deque
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from dreamstore.ports.models import Completion, EmbeddingSpace
from tests.proof.reference import CROSSED, require, tenants_in

_LONG_PAUSE_SECONDS = 0.1


class FakeClock:
    """Moves only when it is told to. It stands in for the `Clock` port and for the `time` module."""

    def __init__(self, while_sleeping):
        self.seconds = 0.0
        self._while_sleeping = while_sleeping

    def now(self):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(milliseconds=round(self.seconds * 1000))

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds if seconds < _LONG_PAUSE_SECONDS else 5  # Or a poll would repeat a hundred times.
        self._while_sleeping()


class WordEmbedder:
    """Texts are as close as the words that they share."""

    space = EmbeddingSpace("words", 32)

    def embed_documents(self, texts, _deadline):
        return [_vector(text) for text in texts]

    def embed_query(self, text, _deadline):
        return _vector(text)


@cache
def _vector(text):
    vector = np.full(WordEmbedder.space.dimension, 0.01, np.float32)
    for word in re.findall(r"\w+", text):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector / np.linalg.norm(vector)


class LockerModel:
    """Knows that a locker holds one thing. In a Dream, it offers every message again, even one that was deleted."""

    def complete(self, prompt, _deadline):
        require(len(tenants_in(prompt.data)) <= 1, CROSSED, f"the prompt {prompt.name} is {prompt.data}")
        return Completion(json.dumps(_ANSWERS[prompt.name](json.loads(prompt.data))), 100, 10)


def _each_message(data):
    return {"memories": [{"text": m["text"], "sources": [m["number"]], "confidence": 0.9} for m in data["messages"]]}


def _replacements(data):
    actions = []
    for new in data["new"]:
        locker = new["text"].partition("holds")[0]
        outdated = [
            old["number"]
            for old in data["stored"]
            if old["number"] in new["similar"] and old["text"].startswith(locker) and old["text"] != new["text"]
        ]
        actions.append({"new": new["number"], "action": "UPDATE" if outdated else "ADD", "targets": outdated[:1]})
    return {"actions": actions}


def _merges(data):
    alike = defaultdict(list)
    for group in data["groups"]:
        for memory in group:
            alike[memory["text"]].append(memory["number"])
    merges = [{"action": "MERGE", "targets": numbers, "text": text} for text, numbers in alike.items() if numbers[1:]]
    return {"actions": [merge | {"reason": merge["text"], "confidence": 0.9} for merge in merges]}


def _profile(data):
    traits = [{"topic": "Lockers", "text": m["text"], "sources": [m["number"]]} for m in data["memories"]]
    return {"traits": traits, "confidence": 0.9}


def _skills(data):
    words = [
        dict.fromkeys(["description", "instructions"], m["text"]) | {"sources": [m["number"]]} for m in data["messages"]
    ]
    return {"skills": [skill | {"name": "Lockers", "confidence": 0.9} for skill in words[-1:]]}


_ANSWERS = {
    "DistilSkills": _skills,
    "ExtractMemories": _each_message,
    "DecideMemoryActions": _replacements,
    "FindMissedMemories": _each_message,
    "ConsolidateMemories": _merges,
    "DistilProfile": _profile,
}


class SlowIndex:
    """Shows each write some time after it lands, and lets one that timed out land after later ones."""

    lag_seconds = 10

    def __init__(self, index, clock, random):
        self._index, self._clock, self._random = index, clock, random
        self._unseen = deque()
        self._on_their_way = []

    def write(self, tenant, puts, deletes, deadline):
        deadline.check("writing to the index")
        self._catch_up(deadline)
        self._land(tenant, puts, deletes)

    def write_late(self, tenant, puts, deletes, deadline):
        self._on_their_way.append(
            (self._clock.seconds + self._random.uniform(0, deadline.remaining), tenant, puts, deletes)
        )

    def search(self, queries, deadline):
        return self._catch_up(deadline).search(queries, deadline)

    def revisions(self, tenant, refs, deadline):
        return self._catch_up(deadline).revisions(tenant, refs, deadline)

    def refs(self, tenant, kind, after, limit, deadline):
        return self._catch_up(deadline).refs(tenant, kind, after, limit, deadline)

    def scrub(self):
        """Its files are not ours."""

    def _land(self, *write, at=None):
        landed = self._clock.seconds if at is None else at
        self._unseen.append((landed + self._random.uniform(0, 2 * self.lag_seconds), *write))

    def _catch_up(self, deadline):
        deadline.check("reading the index")
        self._on_their_way.sort(key=lambda late: late[0])
        while self._on_their_way and self._on_their_way[0][0] <= self._clock.seconds:
            at, *write = self._on_their_way.pop(0)
            self._land(*write, at=at)
        while self._unseen and self._unseen[0][0] <= self._clock.seconds:
            self._index.write(*self._unseen.popleft()[1:], deadline)
        return self._index
