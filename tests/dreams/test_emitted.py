"""Listing skills and profiles by scope."""

from contextlib import suppress
from itertools import count

from tests.dreams.dreaming import SKILLS, dream, emitted, in_runs, start
from tests.support.api import everywhere, scope
from tests.support.faults import Crash, around, sqlite_only

pytestmark = sqlite_only

STEPS = "To release, tag the commit and then upload the wheel"


def skill(name, confidence=0.7):
    fields = {"description": "When shipping.", "instructions": STEPS, "sources": [1], "confidence": confidence}
    return {"skills": [{"name": name, **fields}]}


def test_skills_of_many_runs_are_filtered_and_ordered(thinking, model):
    for run, name, confidence in [("z", "first", 0.5), ("a", "second", 0.9), ("m", "third", 0.7)]:
        thinking.add(STEPS, scope=scope(run=run))
        model.script(SKILLS, skill(name, confidence))
        dream(thinking, taskType="skill", incremental=True)

    for fields, expected in [
        ({}, "first second third"),
        ({"orderBy": "created_at_desc"}, "third second first"),
        ({"orderBy": "confidence_desc"}, "second third first"),
        ({"minConfidence": 0.6, "maxConfidence": 0.8}, "third"),
        ({"scope": scope(run="a")}, "second"),
        ({"scope": {"appId": "*"}, "targetScope": scope(run="m")}, "third"),
        ({"status": "skipped"}, ""),
        ({"action": "MERGE"}, ""),
        ({"sourceMemoryId": "other"}, ""),
    ]:
        listed = emitted(thinking, "EMIT_SKILL", limit=1, **fields)
        assert [action["newExtract"]["name"] for action in listed] == expected.split(), fields


def test_a_skill_supersedes_its_namesake_whenever_its_dream_is_killed(thinking, model):
    model.defaults[SKILLS] = skill("Release")

    def dying(write, rows):
        write(rows)
        if next(writes) == fatal:
            raise Crash

    in_runs(thinking, STEPS)
    for fatal in count():
        writes, dream_id = count(), start(thinking, taskType="skill")
        with around(thinking.wiring.db.table, "write", dying), suppress(Crash):
            thinking.drain()
            break
        thinking.advance(601)

        current = emitted(thinking, "EMIT_SKILL", status="applied", orderBy="confidence_desc")
        assert [action["dreamId"] for action in current] == [dream_id], fatal

    old = emitted(thinking, "EMIT_SKILL", scope=everywhere(), status="skipped")
    assert [action["skippedReason"] for action in old] == ["superseded_by_skill"] * fatal
    assert fatal > 10
