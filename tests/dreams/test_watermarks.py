"""An incremental Dream skips only what was really processed."""

import pytest

from tests.dreams.dreaming import CONSOLIDATE, PROFILE, dream, in_runs
from tests.support.api import said
from tests.support.faults import sqlite_only

pytestmark = sqlite_only

BIKE = "My bike is green"
IN_2022 = 1_640_995_200_000


def repeat_what_was_processed(service):
    in_runs(service, said(BIKE, timestamp="2020-01-01T00:00:00Z"))
    dream(service, incremental=True)
    in_runs(service, said(BIKE, timestamp="2024-01-01T00:00:00Z"), first=2)


def test_a_full_dream_over_a_time_range_hides_nothing_from_the_next(service):
    repeat_what_was_processed(service)

    assert dream(service, minTimestamp=IN_2022)["actions"]["total"] == 0
    assert dream(service, incremental=True)["actions"]["total"] == 1


def test_an_incremental_dream_from_a_given_time_still_compares_with_the_old(service):
    repeat_what_was_processed(service)

    assert dream(service, incremental=True, minTimestamp=IN_2022)["actions"]["total"] == 1


@pytest.mark.parametrize("limit", ["expandedScopeLimit", "maxSessions"])
def test_a_capped_full_dream_hides_nothing_from_the_next(service, limit):
    in_runs(service, "My kiln is electric", BIKE)
    dream(service, incremental=True)
    in_runs(service, BIKE)

    assert dream(service, **{limit: 1})["actions"]["total"] == 0
    assert dream(service, incremental=True)["actions"]["total"] == 1


def test_a_whole_full_dream_leaves_nothing_for_the_next(service):
    in_runs(service, BIKE, BIKE)
    dream(service)

    assert dream(service, incremental=True)["input"]["memoryCount"] == 0


def test_agents_that_were_consolidated_apart_are_new_to_a_promotion(service):
    for agent in ("helper", "planner"):
        in_runs(service, BIKE, agent=agent)
    dream(service, incremental=True)

    promotions = [dream(service, incremental=True, scopeOutputMode="promote_scope") for _ in range(2)]

    assert [task["actions"]["total"] for task in promotions] == [1, 0]


def test_what_a_memory_dream_made_is_new_to_a_profile(thinking, model):
    in_runs(thinking, BIKE, BIKE)
    dream(thinking, applyMode="safe_auto")

    dream(thinking, taskType="profile", incremental=True)

    assert [memory["text"] for data in model.asked(PROFILE) for memory in data["memories"]] == [BIKE]


def test_a_dream_with_nothing_new_calls_no_model(thinking, model):
    in_runs(thinking, BIKE, "My kiln is electric")

    tasks = [dream(thinking, incremental=True) for _ in range(2)]

    assert (["usage" in task for task in tasks], len(model.asked(CONSOLIDATE))) == ([True, False], 1)
