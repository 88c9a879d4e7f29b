"""A model's proposals among other proposals and live writes."""

import pytest

from tests.dreams.dreaming import (
    CONSOLIDATE,
    FIND_MISSED,
    actions,
    apply,
    change,
    changes,
    dream,
    in_runs,
    missed,
    outcomes,
)
from tests.support.api import said
from tests.support.faults import sqlite_only

pytestmark = sqlite_only

TWO_FACTS = "I keep bees and my daughter is called Runa"
SKATES, BOOTS = "My locker holds skates", "My locker holds boots"


def outdates(later, earlier):
    def propose(data):
        [number] = change("DELETE", later)(data)["targets"]
        return change("DELETE", earlier, outdated_by=number)(data)

    return propose


def homes(service, *towns):
    """Said at one time, so that no date tells which is true."""
    return in_runs(service, *(said(f"I live in {town}", timestamp="2024-01-10T00:00:00Z") for town in towns))


@pytest.mark.parametrize(
    ("proposed", "left"),
    [
        ([outdates("Ghent", "Porto"), outdates("Porto", "Ghent")], "Porto Ghent Oslo"),
        ([outdates("Ghent", "Porto"), change("DELETE", "Ghent")], "Porto Oslo"),
        ([outdates("Oslo", "Ghent"), outdates("Ghent", "Porto")], "Oslo"),
    ],
)
def test_one_dream_never_deletes_both_sides_of_a_contradiction(thinking, model, proposed, left):
    homes(thinking, "Porto", "Ghent", "Oslo")
    model.script(CONSOLIDATE, changes(*proposed))

    task = dream(thinking)
    if task["actions"]["total"]:
        apply(thinking, task)

    assert thinking.texts() == [f"I live in {town}" for town in left.split()]


@pytest.mark.parametrize("meanwhile", ["another Dream", "DeleteMemory", "UpdateMemory"])
def test_a_delete_is_skipped_once_what_outdated_its_target_is_gone(thinking, model, meanwhile):
    _, ghent = homes(thinking, "Porto", "Ghent")
    model.script(CONSOLIDATE, changes(outdates("Ghent", "Porto")), changes(outdates("Porto", "Ghent")))
    task = dream(thinking)
    if meanwhile == "another Dream":
        apply(thinking, dream(thinking))
    else:
        thinking.call(meanwhile, memoryId=ghent, **{"text": "I work in Ghent"} if meanwhile == "UpdateMemory" else {})

    assert outcomes(apply(thinking, task)) == ["conflicting_action"]
    assert "I live in Porto" in thinking.texts()


def test_a_missed_fact_is_added_once_whoever_else_adds_it(thinking, model):
    model.extracts("I keep bees")
    thinking.add(said(TWO_FACTS, metadata={"topic": "home"}))
    model.script(FIND_MISSED, missed("My daughter is called Runa"), missed("The user has a daughter called Runa"))
    tasks = [dream(thinking), dream(thinking)]

    assert [outcomes(apply(thinking, task)) for task in tasks] == [["applied"], ["conflicting_action"]]
    assert [memory["metadata"] for memory in thinking.memories()] == [{"topic": "home"}] * 2
    model.script(FIND_MISSED, missed("My daughter is called Runa"))
    assert dream(thinking)["rejected"] == {"already_remembered": 1}


def test_a_live_write_of_the_missed_fact_is_not_duplicated(thinking, model):
    model.extracts("I keep bees").script(FIND_MISSED, missed("My daughter is called Runa"))
    thinking.add(TWO_FACTS)
    task = dream(thinking)
    thinking.add("My daughter is called Runa")

    assert outcomes(apply(thinking, task)) == ["conflicting_action"]


@pytest.mark.parametrize("times_said", [1, 2])
def test_a_dream_does_not_bring_back_what_is_corrected_while_it_plans(thinking, model, times_said):
    [memory_id] = thinking.add(SKATES)["memoryIds"]
    thinking.add(*[f"{SKATES}!"] * (times_said - 1), "I drink green tea")

    def correct(_data):
        thinking.call("UpdateMemory", memoryId=memory_id, text=BOOTS)
        return {"actions": []}

    model.script(CONSOLIDATE, correct).script(FIND_MISSED, missed(SKATES, times_said))
    task = dream(thinking, applyMode="safe_auto")

    assert task["actions"]["skippedByReason"] == {"conflicting_action": 1}
    assert SKATES not in thinking.texts()


@pytest.mark.parametrize(("edited", "outcome"), [(False, "applied"), (True, "conflicting_action")])
def test_an_add_survives_its_own_dreams_merge_but_not_an_edit_of_it(thinking, model, edited, outcome):
    model.extracts("I keep bees").script(FIND_MISSED, missed("My daughter is called Runa"))
    in_runs(thinking, TWO_FACTS, "I keep bees")
    task = dream(thinking)
    merge, add = actions(thinking, task)

    [result] = apply(thinking, task, [merge])["results"]
    if edited:
        thinking.call("UpdateMemory", memoryId=result["memoryId"], text="I keep wasps")

    assert outcomes(apply(thinking, task, [add])) == [outcome]
