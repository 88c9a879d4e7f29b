"""Finds unfinished work that is overdue, and takes it up again."""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError
from dreamstore.core.faults import describe_fault
from dreamstore.jobs.claims import LEASE_MS, Job
from dreamstore.jobs.launcher import Launcher
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import Marker
from dreamstore.storage.records import DUE_SHARDS, Record

log = logging.getLogger(__name__)

_BATCH = 100


@dataclass(frozen=True, slots=True)
class Sweeper:
    db: Database
    launcher: Launcher
    metrics: Metrics
    settle: Callable[[Sequence[Marker], Deadline], None]

    def sweep(self, deadline: Deadline) -> None:
        now = self.db.now_ms()
        self._take_up(now, lambda job: job.claim.due_ms <= now, deadline)

    def resume(self, deadline: Deadline) -> None:
        """For a lone worker that has just started: whatever was at work died with the last one."""
        self._take_up(self.db.now_ms() + LEASE_MS, lambda job: not job.claim.resting, deadline)

    def _take_up(self, until_ms: int, is_dropped: Callable[[Job], bool], deadline: Deadline) -> None:
        backlog_ms = 0
        for keys in self._due(until_ms):
            if not deadline.remaining:
                break
            view = self.db.view()
            view.load(keys)
            markers = []
            for key in keys:
                try:
                    record = view.get(Record, key)
                    if isinstance(record, Marker):
                        markers.append(record)
                        backlog_ms = max(backlog_ms, view.now_ms - record.made_ms)
                    elif isinstance(record, Job) and is_dropped(record):
                        self._restart(record, is_dropped)
                except Exception as error:  # noqa: BLE001  One record must not hold up the rest.
                    reason = error if isinstance(error, DreamstoreError) else describe_fault(error)
                    log.warning("Overdue work was left for the next sweep: %s", reason)
            self.settle(markers, deadline)
        self.metrics.add(Metric.INDEX_BACKLOG_SECONDS, backlog_ms / 1000)

    def _restart(self, job: Job, is_dropped: Callable[[Job], bool]) -> None:
        if self.launcher.restart(job.key, when=is_dropped) and not job.claim.resting:
            self.metrics.add(Metric.RESTARTED_JOBS)

    def _due(self, until_ms: int) -> Iterator[list[Key]]:
        # In random order, so that sweeps that run out of time starve no shard.
        for shard in random.sample(range(DUE_SHARDS), DUE_SHARDS):
            after = None
            seen: set[Key] = set()  # A restarted job has a later due time, at which it may be listed again.
            while entries := self.db.table.due(shard, until_ms, _BATCH, after):
                yield [key for _, key in entries if key not in seen]
                seen.update(key for _, key in entries)
                if len(entries) < _BATCH:
                    break
                after = entries[-1]
