"""Cancelling, failing, waiting and resuming."""

import logging
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from dreamstore.core.errors import Misconfigured, Unavailable
from dreamstore.features.dreams import stages, survey
from dreamstore.jobs.workflow import Outcome
from tests.dreams.dreaming import (
    CONSOLIDATE,
    FIND_MISSED,
    actions,
    apply,
    change,
    changes,
    dream,
    in_runs,
    outcomes,
    read,
    start,
)
from tests.support.api import everywhere, scope
from tests.support.faults import Crash, around, sqlite_only

pytestmark = sqlite_only

BIKE, KILN = "My bike is green", "My kiln is electric"


def test_cancelling_stops_at_the_next_batch(thinking, model):
    in_runs(thinking, BIKE, BIKE, KILN)
    dream_id = start(thinking, applyMode="safe_auto")

    def cancel(data):
        assert read(thinking, dream_id)["status"] == "planning"
        thinking.call("CancelMemoryDreamTask", dreamId=dream_id)
        return changes(change("DELETE", "kiln"))(data)

    model.script(CONSOLIDATE, cancel)
    thinking.drain()
    thinking.advance(3600)

    task = read(thinking, dream_id)
    assert (task["status"], task["actions"]["total"], model.asked(FIND_MISSED)) == ("cancelled", 1, [])
    assert outcomes(apply(thinking, task)) == ["task_cancelled"]
    assert thinking.refused("CancelMemoryDreamTask", dreamId=dream_id).status == 409
    assert dream(thinking, incremental=True)["input"]["memoryCount"] == 3


@pytest.mark.parametrize("fault", ["not JSON", Unavailable("the model is down"), KeyError(KILN)])
def test_a_failed_batch_sinks_no_other_and_is_taken_up_next_time(thinking, model, fault, caplog):
    in_runs(thinking, BIKE, BIKE, KILN)
    model.defaults[FIND_MISSED] = lambda data: fault if KILN in str(data) else {"memories": []}

    with caplog.at_level(logging.DEBUG, "dreamstore"):
        task = dream(thinking, incremental=True, applyMode="safe_auto", instructions="Mind the kiln.")

    assert (task["status"], task["actions"]["applied"]) == ("completed_with_failures", 1)
    assert task["lastError"]
    assert "kiln" not in task["lastError"] + caplog.text
    model.defaults[FIND_MISSED] = {"memories": []}
    again = dream(thinking, incremental=True)
    assert (again["status"], again["input"]["messageCount"]) == ("completed", 1)


def test_a_passing_fault_in_every_batch_fails_none(thinking, model):
    in_runs(thinking, *(f"Shelf {number} holds jam" for number in range(9)))
    model.script(FIND_MISSED, *[Unavailable("the model is busy"), {"memories": []}] * 9)

    task = dream(thinking)

    assert (task["status"], task["lastError"]) == ("completed", "")


@pytest.mark.parametrize("fault", [Misconfigured("the model is not enabled"), Unavailable("the model is down")])
def test_a_model_that_never_answers_fails_the_dream_and_skips_nothing(thinking, model, fault):
    in_runs(thinking, *(f"Shelf {number} holds jam" for number in range(12)))
    model.defaults[FIND_MISSED] = fault

    task = dream(thinking, incremental=True)

    assert (task["status"], str(fault) in task["lastError"]) == ("failed", True)
    assert dream(thinking, incremental=True)["input"]["messageCount"] == 12


def test_a_spent_budget_holds_the_dream_until_it_is_raised(thinking, model):
    in_runs(thinking, BIKE)
    thinking.call("UpdateMemoryStore", dailyTokenBudget=1)

    task = dream(thinking)
    assert (task["status"], "dailyTokenBudget" in task["lastError"], model.asked(CONSOLIDATE)) == ("queued", True, [])

    thinking.call("UpdateMemoryStore", dailyTokenBudget=0)
    thinking.advance(1000)
    task = read(thinking, task["dreamId"])
    assert (task["status"], task["lastError"]) == ("completed", "")


def test_a_held_dream_can_be_cancelled(thinking):
    in_runs(thinking, BIKE)
    thinking.call("UpdateMemoryStore", dailyTokenBudget=1)
    dream_id = dream(thinking)["dreamId"]

    thinking.call("CancelMemoryDreamTask", dreamId=dream_id)
    thinking.advance(24 * 3600)

    task = read(thinking, dream_id)
    assert (task["status"], task["lastError"], "usage" in task) == ("cancelled", "", False)


def test_a_dream_that_is_held_for_months_ends(thinking):
    in_runs(thinking, BIKE)
    thinking.call("UpdateMemoryStore", dailyTokenBudget=1)
    dream_id = dream(thinking)["dreamId"]

    thinking.advance(91 * 24 * 3600)

    task = read(thinking, dream_id)
    assert (task["status"], "expired" in task["lastError"]) == ("failed", True)


def test_a_dream_may_move_to_a_new_execution_after_any_step(service, monkeypatch):
    monkeypatch.setattr(stages, "SHIFT_SECONDS", 0)
    in_runs(service, BIKE, BIKE, KILN, KILN)
    wiring, runner, attempts = service.wiring, service.wiring.runner, set()

    def handing_over(stage, job, deadline):
        attempts.add(job.attempt)
        if (outcome := runner.call(stage, job, deadline)) is not Outcome.AGAIN:
            return outcome
        wiring.launcher.hand_over(job)
        return Outcome.STOP

    monkeypatch.setattr(wiring, "runner", replace(runner, call=handing_over))
    task = dream(service, applyMode="safe_auto")

    assert (task["status"], task["actions"]["applied"], attempts) == ("completed", 2, {0, 1, 2})


def test_a_dream_killed_after_any_write_resumes_and_makes_no_action_twice(thinking, model, monkeypatch):
    monkeypatch.setattr(survey, "DUPLICATES_PER_BATCH", 2)
    model.defaults[CONSOLIDATE] = changes(change("MERGE", "tea", text="I drink green tea every morning"))

    def dying(write, rows):
        write(rows)
        if next(writes) == fatal:
            raise Crash

    for fatal in count():
        tenant, writes = f"k{fatal}", count()
        thinking.add(BIKE, KILN, "I drink green tea", scope=scope(tenant))
        thinking.add(BIKE, KILN, "I drink tea every morning", scope=scope(tenant, run="r2"))
        dream_id = start(thinking, scopes=[everywhere(tenant)], applyMode="safe_auto")
        with around(thinking.wiring.db.table, "write", dying), suppress(Crash):
            thinking.drain()
            break
        thinking.advance(601)

        task = read(thinking, dream_id)
        assert (task["status"], task["actions"]["total"], task["actions"]["applied"]) == ("completed", 3, 3), fatal
        assert (len(actions(thinking, task)), task["input"]["memoryCount"]) == (3, 6)
        assert len(thinking.texts(scope=everywhere(tenant))) == 3
    assert fatal > 20
