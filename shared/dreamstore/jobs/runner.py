"""Runs stages, and decides what their failures mean."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Misconfigured
from dreamstore.core.faults import describe_fault
from dreamstore.jobs.claims import Job
from dreamstore.jobs.workflow import Outcome, Stage, StageFailed, Workflow
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.transaction import Transaction

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Runner:
    db: Database
    workflows: Mapping[str, Workflow]
    call: Callable[[Stage, JobRef, Deadline], Outcome]

    def run_stage(self, stage: Stage, job: JobRef, deadline: Deadline) -> Outcome:
        """Raises `StageFailed` when a retry may help. When none can, the job is given up at once."""
        try:
            return self.call(stage, job, deadline)
        except DreamstoreError as error:
            log.warning("Stage %s of job %s failed: %s", stage.name, job.job_id, error)
            code, reason, hopeless = error.code, str(error), isinstance(error, Misconfigured)
        except Exception as error:  # noqa: BLE001  Its message may quote a user, so it must not travel on.
            log.error("Stage %s of job %s broke: %s", stage.name, job.job_id, describe_fault(error))
            code, reason, hopeless = DreamstoreError.code, "an internal error, which the service's log shows", False
        with suppress(DreamstoreError):
            self._record(job, reason)
        give_up = self.workflows[job.workflow].give_up
        if hopeless and give_up and stage != give_up:
            return self.run_stage(give_up, job, deadline)
        raise StageFailed(code)

    def run_inline(self, job: JobRef, deadline: Deadline) -> bool:
        """Run an attempt in the caller's thread, with no retry. False means that another must finish it."""
        for stage in self.workflows[job.workflow].stages:
            outcome = Outcome.AGAIN
            while outcome is Outcome.AGAIN:
                if not deadline.remaining:
                    return False
                try:
                    outcome = self.run_stage(stage, job, deadline)
                except StageFailed:
                    return False
            if outcome is Outcome.STOP:
                break
        return True

    def _record(self, ref: JobRef, reason: str) -> None:
        key = self.db.locate(ref.store, ref.workflow, ref.job_id)

        def note(tx: Transaction) -> None:
            if job := Job.held(tx, key, ref):
                tx.put(job.changed(claim=job.claim.changed(error=reason)))

        self.db.transact(note)
