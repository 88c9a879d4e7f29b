"""How the local worker runs a workflow's stages."""

import threading
from types import SimpleNamespace

from dreamstore.adapters.local_worker import LocalWorker
from dreamstore.jobs.workflow import RETRIES, Outcome, Stage, StageFailed, Workflow
from dreamstore.ports.workflows import JobRef

WORKFLOWS = {"w": Workflow("w", (Stage("first", ""), Stage("second", "")), give_up=Stage("give_up", ""))}


def job(name, attempt=0):
    return JobRef("w", "store", name, attempt)


def worker_of(run):
    return LocalWorker(lambda: SimpleNamespace(workflows=WORKFLOWS, run_stage=lambda s, ref, _: run(s.name, ref)))


def test_jobs_take_turns_batch_by_batch_and_only_their_latest_attempt_runs():
    ran, outcomes = [], {"long": [Outcome.AGAIN, Outcome.DONE, Outcome.DONE], "short": [Outcome.STOP]}

    def run(stage, ref):
        ran.append((ref.job_id, ref.attempt, stage))
        return outcomes[ref.job_id].pop(0)

    worker = worker_of(run)
    for ref in (job("long"), job("short"), job("short", 2), job("short", 1)):
        worker.start(ref)
    worker.drain()

    assert ran == [("long", 0, "first"), ("short", 2, "first"), ("long", 0, "first"), ("long", 0, "second")]


def test_retries_are_bounded_even_when_giving_up_fails():
    ran = []

    def run(stage, _ref):
        ran.append(stage)
        raise StageFailed

    worker = worker_of(run)
    worker.start(job("doomed"))
    worker.drain()

    assert ran == ["first"] * (RETRIES + 1) + ["give_up"] * (RETRIES + 1)


def test_a_bug_in_one_job_does_not_end_the_thread_that_ran_it(caplog):
    reached = threading.Event()

    def run(_stage, ref):
        if ref.job_id == "broken":
            raise ValueError(ref.store.upper())
        reached.set()
        return Outcome.STOP

    worker = worker_of(run)
    worker.start(job("broken"))
    worker.start(job("sound"))
    worker.begin(1)
    try:
        assert reached.wait(10)
    finally:
        worker.stop(10)

    assert "ValueError" in caplog.text
    assert "STORE" not in caplog.text
