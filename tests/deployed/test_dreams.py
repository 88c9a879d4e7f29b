"""Dream on the deployed stacks: its state machine, its functions and their grants."""

import pytest

from tests.dreams.dreaming import (
    CONSOLIDATE,
    PROFILE,
    actions,
    apply,
    change,
    changes,
    emitted,
    follow_the_guide,
    in_runs,
    quiet_model,
    read,
    start,
    undo,
)
from tests.support.api import everywhere
from tests.support.deployed_ministack import eventually

pytestmark = pytest.mark.servers

BIKE, TEA, MORNING = "My bike is green.", "I drink green tea.", "I drink tea every morning."
BOTH = "I drink green tea every morning."


def test_the_guides_four_steps_work_as_written(deployed):
    model = deployed.bedrock.model = quiet_model()

    follow_the_guide(deployed, model, eventually)


def test_merges_across_runs_are_applied_and_undone(deployed):
    model = deployed.bedrock.model = quiet_model()
    model.script(CONSOLIDATE, changes(change("MERGE", "tea", text=BOTH)))
    in_runs(deployed, BIKE, BIKE, TEA, MORNING)

    dream_id = start(deployed, taskType="memory", applyMode="proposal")
    task = eventually(lambda: "finishedAt" in (task := read(deployed, dream_id)) and task)

    assert (task["status"], task["actions"]["proposed"]) == ("completed", 2)
    assert [action["newMemory"]["text"] for action in actions(deployed, task)] == [BIKE, BOTH]
    assert apply(deployed, task)["applied"] == 2
    assert sorted(deployed.found("green")) == [BOTH, BIKE]
    assert undo(deployed, task)["undone"] == 2
    assert deployed.texts() == [BIKE, BIKE, TEA, MORNING]


def test_a_later_profile_supersedes_the_first(deployed):
    model = deployed.bedrock.model = quiet_model()
    model.defaults[PROFILE] = {"traits": [{"topic": "Bikes", "text": BIKE, "sources": [1]}], "confidence": 0.8}
    in_runs(deployed, BIKE)

    for _ in range(2):
        dream_id = start(deployed, taskType="profile")
        eventually(lambda dream_id=dream_id: read(deployed, dream_id)["status"] == "completed")

    assert [action["status"] for action in emitted(deployed, "EMIT_PROFILE")] == ["skipped", "applied"]


def test_the_sweep_starts_a_stores_schedule(deployed):
    deployed.bedrock.model = quiet_model()
    in_runs(deployed, BIKE, BIKE)
    deployed.call("UpdateMemoryStore", dreamSchedule={"everyHours": 24, "applyMode": "safe_auto"})

    deployed.sweep()

    [task] = eventually(lambda: deployed.call("ListMemoryDreamTasks", scope=everywhere(), status="completed")["tasks"])
    assert (task["appliedCount"], deployed.texts()) == (1, [BIKE])
