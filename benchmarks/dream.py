"""Dream among planted duplicates and look-alikes: what it finds, what it merges wrongly, and what that costs.

The model here is a stand-in that merges every planted pair that it is shown together, look-alikes too. So its rows
measure the grouping and the safety checks, and say nothing of a real model's judgement.
"""

import argparse
import json
import random
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.calls import Json, Store, add, scope
from benchmarks.in_process import poster, wired
from benchmarks.report import markdown, progress
from dreamstore.core.deadline import Deadline
from dreamstore.features.dreams import stages
from dreamstore.jobs.workflow import STAGE_SECONDS, Outcome, Stage
from dreamstore.ports.models import Completion, Prompt
from dreamstore.ports.table import Action, Put, Table
from dreamstore.ports.workflows import JobRef
from dreamstore.runtime.local import LocalWiring

MAXIMA = {"maxSessions": 100, "maxMessages": 20_000, "maxMemories": 5000}

_NAMES = "Ana Bram Chidi Dara Emil Farah Gus Hana Ivo Juno Kofi Lena Milo Nia Omar Pia Quin Rosa Sven Tala"
_DEEDS = "buys paints repairs sells collects photographs borrows cleans"
_THINGS = "bicycles lamps kites drums teapots maps clocks boats rugs violins"
_PLACES = "Ghent Porto Lagos Osaka Quito Perth"
_FACT = "{name} {deed} {count} {things} in {place} every spring"
_DUPLICATES = {
    "repeated": _FACT,
    "emphasised": "{name} really {deed} {count} {things} in {place} every spring!",
    "reordered": "Every spring in {place}, {name} {deed} {count} {things}",
}
_LOOK_ALIKES = {
    "negated": "{name} never {deed} {count} {things} in {place} every spring",
    "other number": "{name} {deed} {count}0 {things} in {place} every spring",
    "other person": "Zeno {deed} {count} {things} in {place} every spring",
}
_PER_CALL = 20
_KILLED_EVERY = 97


@dataclass
class Planted:
    texts: list[str] = field(default_factory=list)
    pairs: dict[frozenset[str], str] = field(default_factory=dict)
    """The kind of each planted pair."""


@dataclass
class EagerModel:
    planted: Planted

    def complete(self, prompt: Prompt, _deadline: Deadline) -> Completion:
        actions = [
            {"action": "MERGE", "targets": [one["number"], other["number"]], "text": one["text"], "confidence": 0.9}
            for group in json.loads(prompt.data).get("groups", ())
            for at, one in enumerate(group)
            for other in group[at + 1 :]
            if frozenset((one["text"], other["text"])) in self.planted.pairs
        ]
        return Completion(json.dumps({"actions": actions, "memories": []}), len(prompt.data) // 4, 0)


def plant(size: int) -> Planted:
    """Three in ten memories belong to a pair. Each second half is in another run than its first."""
    chance = random.Random(size)
    facts = chance.sample(list(product(*map(str.split, (_NAMES, _DEEDS, _THINGS, _PLACES)))), size)
    kinds = [*(_DUPLICATES | _LOOK_ALIKES).items()] * (size // 40)
    planted, seconds = Planted(), []
    for at, (name, deed, things, place) in enumerate(facts[: size - len(kinds)]):
        parts = {"name": name, "deed": deed, "things": things, "place": place, "count": chance.randint(2, 99)}
        planted.texts.append(_FACT.format(**parts))
        if at < len(kinds):
            seconds.append(kinds[at][1].format(**parts))
            planted.pairs[frozenset((planted.texts[-1], seconds[-1]))] = kinds[at][0]
    planted.texts += seconds
    return planted


def remember(store: Store, tenant: str, texts: Sequence[str], per_run: int) -> None:
    for first in range(0, len(texts), _PER_CALL):
        add(store, tenant, f"run{first // per_run:03}", texts[first : first + _PER_CALL])


def start(store: Store, tenant: str, **fields: object) -> str:
    return str(store.call("CreateMemoryDreamTask", scopes=[scope(tenant)], **MAXIMA, **fields)["dreamId"])


def dream(wiring: LocalWiring, store: Store, tenant: str) -> tuple[Json, float]:
    """The finished task, and the CPU seconds that it took."""
    began = time.process_time()
    dream_id = start(store, tenant)
    wiring.workflows.drain()
    return store.call("GetMemoryDreamTask", dreamId=dream_id), time.process_time() - began


def actions(store: Store, task: Json) -> Iterator[Json]:
    page: Json = {"nextToken": ""}
    while "nextToken" in page:
        page = store.call("ListMemoryDreamActions", dreamId=task["dreamId"], nextToken=page["nextToken"])
        yield from page["actions"]


def merged(store: Store, task: Json, planted: Planted) -> Counter[str]:
    """How many proposals merge each kind of pair."""
    sets = (frozenset(memory["text"] for memory in action["sourceMemories"]) for action in actions(store, task))
    return Counter(planted.pairs.get(texts, "unrelated") for texts in sets)


def quality(wiring: LocalWiring, store: Store, sizes: Sequence[int]) -> str:
    rows = []
    for size in sizes:
        progress(f"{size} memories")
        planted, tenant = plant(size), f"of{size}"
        wiring.language_model = None
        remember(store, tenant, planted.texts, max(size // 100 // _PER_CALL + 1, 1) * _PER_CALL)
        each = Counter(planted.pairs.values())
        for model in (None, EagerModel(planted)):
            wiring.language_model = model
            task, seconds = dream(wiring, store, tenant)
            kinds = merged(store, task, planted)
            found = [f"{kinds[kind]} of {each[kind]}" for kind in _DUPLICATES]
            wrong = sum(count for kind, count in kinds.items() if kind not in _DUPLICATES)
            costs = [str(task.get("usage", {}).get("calls", 0)), f"{seconds:.2f}"]
            rows.append(
                [str(task["input"]["memoryCount"]), "stand-in" if model else "none", *found, str(wrong), *costs]
            )
    heads = ["Memories", "Model", *map(str.capitalize, _DUPLICATES), "Wrong merges", "Model calls", "CPU seconds"]
    return markdown(heads, rows)


class Killed(BaseException):
    """The death of a process: nothing in the service catches it."""


@dataclass
class Watch:
    """Counts a table's requests, and dies just after every so many writes."""

    requests: int = 0
    writes: int = 0
    largest_row: int = 0

    def over(self, table: Table) -> AbstractContextManager[object]:
        get, query = partial(self._read, table.get), partial(self._read, table.query)
        return patch.multiple(table, get=get, query=query, write=partial(self._write, table.write))

    def _read(self, read: Callable[..., object], *arguments: object) -> object:
        self.requests += 1
        return read(*arguments)

    def _write(self, write: Callable[[Sequence[Action]], None], changes: Sequence[Action]) -> None:
        write(changes)
        self.requests += 1
        self.writes += 1
        self.largest_row = max([self.largest_row, *(len(c.row.data.encode()) for c in changes if isinstance(c, Put))])
        if self.writes % _KILLED_EVERY == 0:
            raise Killed


def at_the_maxima(wiring: LocalWiring, store: Store) -> str:
    """One Dream left alone, and one that is killed again and again. Each call of a stage takes one step."""
    progress("the maxima")
    planted = plant(MAXIMA["maxMemories"])
    wiring.language_model = None
    remember(store, "maxima", planted.texts * 4, MAXIMA["maxMessages"] // MAXIMA["maxSessions"])
    wiring.language_model = EagerModel(planted)
    undisturbed, seconds = dream(wiring, store, "maxima")

    progress("the maxima, with kills")
    dream_id = start(store, "maxima", applyMode="safe_auto")
    runner, watch = wiring.runner, Watch()
    calls: dict[str, list[tuple[float, int]]] = defaultdict(list)

    def measured(stage: Stage, job: JobRef, deadline: Deadline) -> Outcome:
        began, requests = time.process_time(), watch.requests
        try:
            with watch.over(wiring.db.table), patch.object(stages, "SHIFT_SECONDS", 0):
                return runner.call(stage, job, deadline)
        finally:
            calls[stage.name].append((time.process_time() - began, watch.requests - requests))

    wiring.runner = replace(runner, call=measured)
    while "finishedAt" not in (task := store.call("GetMemoryDreamTask", dreamId=dream_id)):
        with suppress(Killed):
            wiring.sweeper.resume(Deadline.after(STAGE_SECONDS))
            wiring.workflows.drain()

    def targets(of: Json) -> list[list[str]]:
        return sorted(action["sourceMemoryIds"] for action in actions(store, of))

    rows = [
        [name, str(len(own)), f"{max(cpu for cpu, _ in own):.2f}", str(max(requests for _, requests in own))]
        for name, own in calls.items()
    ]
    lines = (
        markdown(["Stage", "Calls", "Longest step, CPU seconds", "Most table requests in a step"], rows),
        f"Left alone, in {seconds:.0f} CPU seconds: {[undisturbed[name] for name in ('input', 'actions', 'usage')]}",
        f"Killed {watch.writes // _KILLED_EVERY} times: {task['status']}, {task['actions']}",
        f"Both made the same actions: {targets(task) == targets(undisturbed)}",
        f"Largest row: {watch.largest_row} bytes",
        f"Peak memory of the whole process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB",
    )
    return "\n\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dream", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[500, 5000])
    parser.add_argument("--maxima", action="store_true", help="also run one Dream with every limit at its highest")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, wired(Path(folder)) as wiring:
        store = Store(poster(wiring), "dreams")
        store.call("CreateMemoryStore")
        print(quality(wiring, store, options.sizes), flush=True)
        if options.maxima:
            print(f"\n{at_the_maxima(wiring, store)}")


if __name__ == "__main__":
    main()
