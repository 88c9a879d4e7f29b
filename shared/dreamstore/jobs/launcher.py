"""Starting and restarting the attempts of a job."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from dreamstore.core.errors import DreamstoreError
from dreamstore.core.faults import describe_fault
from dreamstore.jobs.claims import Job
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.ports.table import Key
from dreamstore.ports.workflows import JobRef, Workflows
from dreamstore.storage.database import Database
from dreamstore.storage.transaction import Transaction

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Launcher:
    db: Database
    workflows: Workflows
    metrics: Metrics

    def start(self, job: JobRef) -> None:
        """Never fails its caller: the job is stored, so the sweeper will start it."""
        try:
            self.workflows.start(job)
        except Exception as error:  # noqa: BLE001  Or the caller would be told that stored work had failed.
            reason = error if isinstance(error, DreamstoreError) else describe_fault(error)
            log.warning("The %s job %s did not start: %s", job.workflow, job.job_id, reason)
            self.metrics.add(Metric.WORKFLOW_START_FAILURES)

    def restart(self, key: Key, when: Callable[[Job], bool]) -> bool:
        """Take an unfinished job from its present attempt, and start the next."""

        def next_attempt(tx: Transaction) -> JobRef | None:
            job = tx.get(Job, key)
            if job is None or job.ended_ms is not None or not when(job):
                return None
            job = job.changed(claim=job.claim.next_attempt(tx.now_ms))
            tx.put(job)
            return job.ref

        if ref := self.db.transact(next_attempt):
            self.start(ref)
        return ref is not None

    def hand_over(self, ref: JobRef) -> None:
        """Pass on the work of an attempt that must stop, as when a request's time is up."""
        if key := self.db.locate(ref.store, ref.workflow, ref.job_id):
            self.restart(key, when=lambda job: job.is_held_by(ref))
