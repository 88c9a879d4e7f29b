"""The service on one thread, where a seed decides what runs next, how long it takes and which port call fails.

Work interleaves by nesting: at any port call the caller may be held while requests, stages and sweeps of others run.
"""

import json
import logging
import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from dreamstore.adapters.embedded_index.index import EmbeddedIndex
from dreamstore.adapters.local_worker import LocalWorker
from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.api.http import HttpRequest
from dreamstore.api.operations import OPERATIONS
from dreamstore.api.workflows import WORKFLOWS
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Throttled, Unavailable
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.settings import Settings
from dreamstore.jobs.workflow import STAGE_SECONDS, StageFailed
from dreamstore.ports.table import WriteConflict
from dreamstore.runtime.local import LocalWiring
from tests.proof.reference import BROKE, UNENDED, Violation
from tests.proof.stand_ins import FakeClock, LockerModel, SlowIndex, WordEmbedder
from tests.proof.workload import NoReply
from tests.support.faults import Crash
from tests.support.service import CountedMetrics

EFFECTS = {"table.write", "audit.write", "index.write", "workflows.start"}
"""The calls after which the world is not as it was before."""

_RACY = {"table.write", "index.write", "language_model.complete", "embedder.embed_documents"}
_DEEPEST = 2
_MOST_STEPS = 2000
_LONG_HOLD_STEPS = 12
"""Enough for an erasure to begin and end while one call is held."""
_SETTINGS = Settings()
_IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
"""Each run makes, rewrites and removes its databases. On a disk, that takes far longer than the work."""


@dataclass(frozen=True)
class Fault:
    after_effect: bool
    fatal: bool
    """Whether the process dies, as opposed to getting an error."""


@dataclass(frozen=True)
class Weather:
    """The chance of each kind of trouble."""

    fault: float = 0
    """At a port call."""
    outage: float = 0
    """That a fault lasts for dozens of calls of its kind."""
    hold: float = 0
    """That other work runs just before a write or a model's answer, where races are lost. At reads it is rarer."""
    delay: float = 0
    """That seconds or minutes pass, between steps or during a hold."""
    repeat: float = 0
    """That a stage is delivered again, at any later time."""


class _Port:
    def __init__(self, name, real, call):
        self._name, self._real, self._call = name, real, call

    def __getattr__(self, attribute):
        value = getattr(self._real, attribute)
        return partial(self._call, f"{self._name}.{attribute}", value) if callable(value) else value


class _Worker(LocalWorker):
    """The local worker's rules for what follows a stage, with a queue that the world takes from in any order."""

    def __init__(self, runner, queue):
        super().__init__(runner)
        self._enqueue = lambda step, _pause=0: queue.append(step)
        self.run = self._run


class _Bugs(logging.Handler):
    def emit(self, record):
        if record.levelno >= logging.ERROR:
            raise Violation(BROKE, record.getMessage())


class World:
    def __init__(self, seed, table, index, *, lagging, with_model):
        self.random = random.Random(seed)
        self.clock = FakeClock(self._while_sleeping)
        self.table = table
        self.index = SlowIndex(index, self.clock, self.random) if lagging else index
        self.weather = Weather()
        self.planned = {}
        """By the number of a port call: a fault, or the name of a request that cuts in before it."""
        self.calls = []
        self.races = []
        """The numbers of the calls before which a request could cut in and matter."""
        self.tally = Counter()
        self.idle_clients = []
        self.requests_left = 0
        self.steps = []
        self._repeats = []
        self._written = set()
        self._outages = Counter()
        self._with_model = with_model
        self._running = []
        self._processes = [self._process() for _ in range(_DEEPEST + 1)]

    @property
    def wiring(self):
        return self._processes[0].wiring

    def rows(self):
        return self.table.get(self._written).values()

    def post(self, path, headers, body):
        with self._in_a_process() as process:
            reply = process.wiring.handle(HttpRequest("POST", path, headers, body))
            return reply.status, json.loads(reply.body)
        raise NoReply

    def request(self, action=None):
        """Have one of the clients that are not waiting for a reply do something."""
        self.idle_clients.sort(key=lambda client: client.reference.tenant)
        client = self.idle_clients.pop(0 if self._happens(0.8) else -1)  # Races need two pieces of one tenant's work.
        self.requests_left -= 1
        client.act(action)
        self.idle_clients.append(client)

    def work(self):
        """One piece of background work, if there is any."""
        if self._happens(self.weather.delay):
            self.pass_time(self.random.choice([1, 15, 70, 700]))
        if self._repeats and self._happens(self.weather.repeat):
            self._deliver_again(self._repeats.pop(self.random.randrange(len(self._repeats))))
        elif self.steps:
            step = self.steps.pop(self.random.randrange(len(self.steps)))
            if self._happens(self.weather.repeat):
                self._repeats.append(step)
            with self._in_a_process() as process:
                process.worker.run(step)

    def drain(self):
        for _ in range(_MOST_STEPS):
            if not self.steps:
                return
            self.work()
        raise Violation(UNENDED, f"{self.steps} go on and on")

    def pass_time(self, seconds):
        self.clock.seconds += seconds
        with self._in_a_process() as process, suppress(DreamstoreError):
            process.wiring.sweeper.sweep(Deadline.after(STAGE_SECONDS))

    def calm_down(self):
        self.weather, self.planned = Weather(), {}
        self._outages.clear()
        while self._repeats:
            self._deliver_again(self._repeats.pop())

    def _deliver_again(self, step):
        self.tally["repeated stages"] += 1
        stage = WORKFLOWS[step.job.workflow].all_stages[step.stage]
        with self._in_a_process() as process, suppress(StageFailed):
            process.wiring.runner.run_stage(stage, step.job, Deadline.after(STAGE_SECONDS))

    def _process(self):
        wiring = LocalWiring(_SETTINGS)
        process = SimpleNamespace(wiring=wiring, worker=_Worker(lambda: wiring.runner, self.steps), dead=False)
        ports = {"index": self.index, "workflows": process.worker, "embedder": WordEmbedder()}
        ports |= {"language_model": LockerModel()} if self._with_model else {}
        vars(wiring).update(
            {name: _Port(name, real, self._call) for name, real in ports.items()},
            tables=tuple(_Port(name, self.table, self._call) for name in ("table", "audit")),
            secret=DeploymentSecret("made up"),
            clock=self.clock,
            metrics=CountedMetrics(),
            reranker=None,
        )
        if not self.index.lag_seconds:
            wiring.indexer.push = partial(self._undisturbed, wiring.indexer.push)
        return process

    def _undisturbed(self, push, *arguments):
        """An index with no lag has one writing process, in which a lock keeps a tenant's pushes apart."""
        weather, self.weather = self.weather, Weather(self.weather.fault, self.weather.outage)
        idle, self.idle_clients = self.idle_clients, []
        try:
            push(*arguments)
        finally:
            self.weather, self.idle_clients = weather, idle

    @contextmanager
    def _in_a_process(self):
        process = self._processes[len(self._running)]
        process.dead = False
        self._running.append(process)
        try:
            with suppress(Crash):
                yield process
        finally:
            self._running.pop()

    def _call(self, name, real, *arguments, **options):
        if name in ("table.write", "audit.write"):
            self._written.update(action.key for action in arguments[0])
        if not self._running:
            return real(*arguments, **options)
        if self._running[-1].dead:
            raise Crash
        if self._happens(self.weather.hold if name in _RACY else self.weather.hold / 20):
            self._let_others_run()
        if name in _RACY and self.idle_clients:
            self.races.append(len(self.calls))
        if isinstance(self.planned.get(len(self.calls)), str):
            self.tally["races"] += 1
            self.request(self.planned.pop(len(self.calls)))
            self.drain()
        self.clock.seconds += 0.001
        fault = self._fault(name)
        self.calls.append(name)
        if fault is None:
            return real(*arguments, **options)
        self.tally["deaths" if fault.fatal else "errors"] += 1
        if fault.after_effect:
            late = name == "index.write" and self.index.lag_seconds
            with suppress(WriteConflict):
                (self.index.write_late if late else real)(*arguments, **options)
        self._running[-1].dead = fault.fatal
        raise Crash if fault.fatal else Unavailable("no answer") if fault.after_effect else Throttled("not now")

    def _fault(self, name):
        if self._outages[name]:
            self._outages[name] -= 1
            return Fault(after_effect=False, fatal=False)
        if not self._happens(self.weather.fault):
            return self.planned.get(len(self.calls))
        if self._happens(self.weather.outage):
            self._outages[name] = self.random.randint(5, 40)
        return Fault(after_effect=name in EFFECTS and self._happens(0.5), fatal=self._happens(0.5))

    def _let_others_run(self):
        if len(self._running) <= _DEEPEST:
            self.tally["holds"] += 1
            for _ in range(self.random.randint(1, 5)):
                if self.idle_clients and self.requests_left > 0 and self._happens(0.3):
                    self.request()
                else:
                    self.work()
            for _ in range(_LONG_HOLD_STEPS if self._happens(0.5) else 0):
                if self.steps:
                    self.work()

    def _while_sleeping(self):
        if len(self._running) <= _DEEPEST:
            self.work()

    def _happens(self, chance):
        return chance and self.random.random() < chance


@contextmanager
def new_world(seed, **options):
    """For as long as it lasts, the service's time and chance are the world's."""
    stages = [stage for workflow in WORKFLOWS.values() for stage in workflow.all_stages]
    for entry in (*OPERATIONS.values(), *stages):
        import_module(f"dreamstore.features.{entry.module}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=_IN_MEMORY)))
        table = stack.enter_context(closing(SqliteTable(folder / "table.sqlite", durable=False)))
        index = stack.enter_context(closing(EmbeddedIndex(folder / "index.sqlite", WordEmbedder.space)))
        world, chance = World(seed, table, index, **options), random.Random(seed)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(secrets, "token_hex", lambda size: chance.randbytes(size).hex())
        patch.setattr(logging.getLogger("dreamstore"), "handlers", [_Bugs()])
        patch.setattr(logging.getLogger("dreamstore"), "propagate", False)
        for name, module in list(sys.modules.items()):
            if name.startswith(("dreamstore.core", "dreamstore.storage", "dreamstore.jobs", "dreamstore.features")):
                for real, fake in ((time, world.clock), (random, chance)):
                    if vars(module).get(real.__name__) is real:
                        patch.setattr(module, real.__name__, fake)
        yield world
