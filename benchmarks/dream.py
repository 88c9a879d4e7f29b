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
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.calls import Json, Store, add, scope
from benchmarks.in_process import poster, wired
from benchmarks.report import markdown, progress
from dreamstore.core.deadline import Deadline
from dreamstore.jobs.workflow import Outcome, Stage
from dreamstore.ports.models import Completion, Prompt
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
    for start in range(0, len(texts), _PER_CALL):
        add(store, tenant, f"run{start // per_run:03}", texts[start : start + _PER_CALL])


def dream(wiring: LocalWiring, store: Store, tenant: str, **fields: object) -> tuple[Json, float]:
    """The finished task, and the CPU seconds that it took."""
    began = time.process_time()
    dream_id = store.call("CreateMemoryDreamTask", scopes=[scope(tenant)], **MAXIMA, **fields)["dreamId"]
    wiring.workflows.drain()
    return store.call("GetMemoryDreamTask", dreamId=dream_id), time.process_time() - began


def merged(store: Store, task: Json, planted: Planted) -> Counter[str]:
    """How many proposals merge each kind of pair."""
    kinds: Counter[str] = Counter()
    page: Json = {"nextToken": ""}
    while "nextToken" in page:
        page = store.call("ListMemoryDreamActions", dreamId=task["dreamId"], nextToken=page["nextToken"])
        sets = (frozenset(memory["text"] for memory in action["sourceMemories"]) for action in page["actions"])
        kinds.update(planted.pairs.get(texts, "unrelated") for texts in sets)
    return kinds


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


def at_the_maxima(wiring: LocalWiring, store: Store) -> str:
    progress("the maxima")
    planted = plant(MAXIMA["maxMemories"])
    wiring.language_model = None
    remember(store, "maxima", planted.texts * 4, MAXIMA["maxMessages"] // MAXIMA["maxSessions"])
    wiring.language_model = EagerModel(planted)
    calls, runner = defaultdict(list), wiring.runner

    def timed(stage: Stage, job: JobRef, deadline: Deadline) -> Outcome:
        began = time.monotonic()
        outcome = runner.call(stage, job, deadline)
        calls[stage.name].append(time.monotonic() - began)
        return outcome

    wiring.runner = replace(runner, call=timed)
    task, seconds = dream(wiring, store, "maxima", applyMode="safe_auto")
    rows = [[name, str(len(spans)), f"{max(spans):.1f}"] for name, spans in calls.items()]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    summary = {name: task[name] for name in ("status", "input", "actions", "usage")}
    table = markdown(["Stage", "Calls", "Longest call, seconds"], rows)
    return f"{table}\n\n{summary}\n\n{seconds:.0f} CPU seconds; the whole process peaked at {megabytes} MB."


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
