"""Finding dropped work."""

from dataclasses import replace

import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.jobs import sweeper
from dreamstore.jobs.workflow import StageFailed
from dreamstore.ports.table import Put
from tests.support.api import scope
from tests.support.examples import PRIVATE_TEXT
from tests.support.faults import Crash, Ledger, around, down, sqlite_only


def dropped(service, count):
    with down(service.wiring.workflows, "start"):
        return [service.add("ok", scope=scope(run=str(number)), sync=False) for number in range(count)]


def test_resuming_starts_each_unfinished_job_once_however_many_pages_they_fill(service, monkeypatch):
    monkeypatch.setattr(sweeper, "_BATCH", 1)
    service.add("ok")
    written, started = dropped(service, 6), []

    with around(service.wiring.workflows, "start", lambda _start, job: started.append(job.job_id)):
        service.wiring.sweeper.resume(Deadline.after(60))

    assert sorted(started) == sorted(each["requestId"] for each in written)


@sqlite_only
@pytest.mark.parametrize("data", ["task 999 {}", 'task 1 {"novelty":1}', "garbled"])
def test_a_job_that_cannot_be_read_holds_up_no_other(service, data):
    ledger = Ledger(service)
    written = dropped(service, 12)
    rows = [row for row in ledger.rows() if row.due and written[0]["requestId"] not in row.data]
    service.wiring.db.table.write([Put(replace(row, data=data)) for row in rows])

    service.advance(61)

    assert service.task(written[0])["status"] == "completed"


@sqlite_only
def test_a_bug_in_starting_a_workflow_fails_no_request_whose_work_is_stored(service, caplog):
    with down(service.wiring.workflows, "start", error=RuntimeError(PRIVATE_TEXT)):
        written = service.add("ok", sync=False)
    service.advance(61)

    assert service.task(written)["status"] == "completed"
    assert PRIVATE_TEXT not in caplog.text


@sqlite_only
def test_a_task_that_kills_its_process_every_time_ends_as_failed(service):
    written = service.add("My bike is green.", sync=False)

    with down(service.wiring.embedder, "embed_documents", error=Crash()):
        for _ in range(30):
            try:
                service.advance(601)
            except Crash:
                continue

    assert service.task(written)["status"] == "failed"


@sqlite_only
def test_a_failed_stage_gives_workflow_history_a_code_and_nothing_else(service):
    runner, started = service.wiring.runner, []
    with around(service.wiring.workflows, "start", lambda _start, job: started.append(job)):
        service.add(PRIVATE_TEXT, sync=False)

    with (
        down(service.wiring.embedder, "embed_documents", error=ValueError(PRIVATE_TEXT)),
        pytest.raises(StageFailed, match=r"^INTERNAL_ERROR$") as failure,
    ):
        runner.run_stage(runner.workflows["ingest"].stages[0], started[0], Deadline.after(60))

    assert failure.value.__context__ is failure.value.__cause__ is None
