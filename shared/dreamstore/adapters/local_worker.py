"""Runs workflows on threads of this process. Its queue is in memory: the table knows what a restart must resume."""

import heapq
import itertools
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from dreamstore.core.deadline import Deadline
from dreamstore.core.faults import describe_fault
from dreamstore.jobs.runner import Runner
from dreamstore.jobs.workflow import FIRST_RETRY_SECONDS, RETRIES, RETRY_BACKOFF, STAGE_SECONDS, Outcome, StageFailed
from dreamstore.ports.workflows import JobRef

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Step:
    job: JobRef
    stage: int = 0
    failures: int = 0


class LocalWorker:
    """Runs one batch of a job and then queues it again, so a long job holds up no other."""

    def __init__(self, runner: Callable[[], Runner], first_retry_seconds: float = FIRST_RETRY_SECONDS) -> None:
        self._runner = runner
        self._first_retry_seconds = first_retry_seconds
        self._changed = threading.Condition()
        self._steps: dict[str, _Step] = {}
        self._queue: list[tuple[float, int, str]] = []
        self._arrivals = itertools.count()
        self._threads: list[threading.Thread] = []
        self._stopping = False

    def start(self, job: JobRef) -> None:
        self._enqueue(_Step(job))

    def begin(self, threads: int) -> None:
        self._threads = [threading.Thread(target=self._work, name="worker", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def stop(self, seconds: float) -> None:
        """Give the batches at work a moment to commit. What is cut off resumes at the next start."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        deadline = Deadline.after(seconds)
        for thread in self._threads:
            thread.join(deadline.remaining)

    def drain(self) -> None:
        """Run all that is queued in the caller's thread, with no pause before a retry."""
        while step := self._take(wait=False):
            self._run(step)

    def _work(self) -> None:
        while step := self._take(wait=True):
            try:
                self._run(step)
            except Exception as error:  # noqa: BLE001  The thread must live on. The sweeper will restart the job.
                log.error("Job %s broke its worker: %s", step.job.job_id, describe_fault(error))

    def _enqueue(self, step: _Step, pause: float = 0) -> None:
        name = step.job.job_id
        with self._changed:
            queued = self._steps.get(name)
            if queued is None:
                heapq.heappush(self._queue, (time.monotonic() + pause, next(self._arrivals), name))
                self._changed.notify()
            if queued is None or queued.job.attempt < step.job.attempt:  # A later attempt keeps the job's place.
                self._steps[name] = step

    def _take(self, *, wait: bool) -> _Step | None:
        with self._changed:
            while not self._stopping and (wait or self._queue):
                pause = self._queue[0][0] - time.monotonic() if self._queue else None
                if pause is not None and (pause <= 0 or not wait):
                    return self._steps.pop(heapq.heappop(self._queue)[2])
                self._changed.wait(pause)
        return None

    def _run(self, step: _Step) -> None:
        runner = self._runner()
        workflow = runner.workflows[step.job.workflow]
        try:
            outcome = runner.run_stage(workflow.all_stages[step.stage], step.job, Deadline.after(STAGE_SECONDS))
        except StageFailed:
            if step.failures < RETRIES:
                pause = self._first_retry_seconds * RETRY_BACKOFF**step.failures
                self._enqueue(replace(step, failures=step.failures + 1), pause)
            elif workflow.give_up and step.stage < len(workflow.stages):
                self._enqueue(_Step(step.job, len(workflow.stages)))
            return
        if outcome is Outcome.AGAIN:
            self._enqueue(_Step(step.job, step.stage))
        elif outcome is Outcome.DONE and step.stage + 1 < len(workflow.stages):
            self._enqueue(_Step(step.job, step.stage + 1))
