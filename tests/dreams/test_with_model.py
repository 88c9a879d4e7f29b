"""The model proposes, and code decides."""

import pytest

from dreamstore.core.errors import Unavailable
from dreamstore.storage.keys import Tenant
from tests.dreams.dreaming import (
    CONSOLIDATE,
    FIND_MISSED,
    PROFILE,
    SKILLS,
    actions,
    apply,
    change,
    changes,
    dream,
    emitted,
    follow_the_guide,
    in_runs,
    missed,
    undo,
)
from tests.support.api import everywhere, said, scope
from tests.support.faults import Ledger, sqlite_only
from tests.support.language_model import DECIDE

TEA, MORNING, BOTH = "I drink green tea", "I drink tea every morning", "I drink green tea every morning"
TWO_FACTS = "I keep bees and my daughter is called Runa"
DEBT = "I owe Bram 400 euros"


def profile_of_all(data):
    traits = [{"topic": "Life", "text": m["text"], "sources": [m["number"]]} for m in data["memories"]]
    return {"traits": traits, "confidence": 0.8}


def kept_anywhere(ledger, word):
    """Messages stay until they are erased."""
    return [row.data[:12] for row in ledger.rows() if word in row.data and not row.data.startswith("msg")]


def test_the_guides_four_steps_work_as_written(thinking, model):
    follow_the_guide(thinking, model, lambda poll: thinking.drain() or poll())


def test_each_kind_of_action_is_applied_and_undone(thinking, model):
    model.extracts("I keep bees")
    in_runs(thinking, TWO_FACTS, TEA, MORNING, "bike is green", "I live in Porto", "My kiln is electric")
    before = thinking.texts()
    proposed = changes(
        change("MERGE", "tea", text=BOTH),
        change("UPDATE", "bike", text="The user's bike is green"),
        change("DELETE", "Porto", confidence=1),
        change("NOOP", "kiln"),
    )
    model.script(CONSOLIDATE, proposed).script(FIND_MISSED, missed("My daughter is called Runa"))

    task = dream(thinking, applyMode="safe_auto", instructions="Mind the family.")

    assert {action["action"]: action["status"] for action in actions(thinking, task)} == {
        "MERGE": "applied",
        "UPDATE": "applied",
        "DELETE": "proposed",
        "NOOP": "skipped",
        "ADD": "applied",
    }
    assert "Mind the family." in model.prompts[-1].instructions
    assert TWO_FACTS in str(model.asked(CONSOLIDATE))
    assert task["usage"]["calls"] == 7
    apply(thinking, task, actions(thinking, task, action="DELETE"))
    after = {"I keep bees", "My daughter is called Runa", BOTH, "The user's bike is green", "My kiln is electric"}
    assert set(thinking.texts()) == after
    assert thinking.found("What is my child's name?")[0] == "My daughter is called Runa"
    assert undo(thinking, task)["undone"] == 4
    assert thinking.texts() == before


@sqlite_only
@pytest.mark.parametrize(
    ("texts", "proposal", "reason"),
    [
        (["Ich spiele dienstags Cello"], ("UPDATE", "The user plays the cello on Tuesdays"), "wrong_language"),
        (["I am allergic to penicillin"], ("UPDATE", "I am not allergic to penicillin"), "wrong_polarity"),
        (["I run 5 km with Ana on Sundays"], ("UPDATE", "I run with Ana on Sundays"), "drops_detail"),
        ([TEA], ("UPDATE", "Tomas won a chess cup"), "unsupported"),
        ([TEA], ("MERGE", TEA), "wrong_number_of_targets"),
        (["I like olives", "I do not like olives"], ("MERGE", "I like olives"), "different_polarity"),
        (["We board at gate 14", "We board at gate 41"], ("MERGE", "We board at gate 14"), "different_numbers"),
        (
            ["Ana's birthday is in May", "Bob's birthday is in May"],
            ("MERGE", "Ana's birthday is in May"),
            "different_entities",
        ),
        (
            ["I'm a nurse at Elm Clinic", "I run Elm Clinic's book club"],
            ("MERGE", "I run Elm Clinic's book club"),
            "drops_detail",
        ),
    ],
)
def test_a_proposal_that_would_distort_a_memory_is_rejected(thinking, model, texts, proposal, reason):
    in_runs(thinking, *texts)
    model.script(CONSOLIDATE, changes(change(proposal[0], "", text=proposal[1], confidence=1)))

    task = dream(thinking, applyMode="safe_auto")

    assert (task["actions"]["total"], task["rejected"]) == (0, {reason: 1})
    assert thinking.texts() == texts


@sqlite_only
def test_no_two_actions_touch_one_memory_and_none_reaches_past_the_prompt(thinking, model):
    in_runs(thinking, TEA, MORNING)
    model.script(
        CONSOLIDATE,
        changes(change("MERGE", "tea", text=BOTH), change("DELETE", "green"), change("DELETE", targets=[3])),
    )

    task = dream(thinking)

    assert (task["actions"]["total"], task["rejected"]) == (1, {"conflicting_action": 1, "unknown_target": 1})


@sqlite_only
def test_a_rewritten_memory_is_not_rewritten_again(thinking, model):
    in_runs(thinking, "bike is green")
    for text in ("The user's bike is green", "My bike is green"):
        model.script(CONSOLIDATE, changes(change("UPDATE", "bike", text=text)))

    assert [dream(thinking, applyMode="safe_auto")["actions"]["total"] for _ in range(2)] == [1, 0]


@sqlite_only
def test_what_reconcile_could_not_compare_is_settled(thinking, model):
    thinking.add(said("I live in Porto", timestamp="2024-01-10T00:00:00Z"))
    dream(thinking)
    model.script(DECIDE, Unavailable("the model is down"))
    assert thinking.add("I live in Ghent now")["status"] == "needs_reconcile"
    wrong_way_round = change("DELETE", "Ghent", outdated_by=1)
    model.script(CONSOLIDATE, changes(wrong_way_round, change("DELETE", "Porto", outdated_by=2)))

    task = dream(thinking, incremental=True)
    apply(thinking, task)

    assert (thinking.texts(), task["rejected"]) == (["I live in Ghent now"], {"old_news": 1})


@sqlite_only
def test_high_effort_shows_the_model_one_group_at_a_time(thinking, model):
    thinking.add(*(f"Shelf {number} holds jam" for number in range(20)))

    for effort in ("low", "high"):
        dream(thinking, effort=effort)

    low, *high = (len(data["groups"]) for data in model.asked(CONSOLIDATE))
    assert low == sum(high) >= len(high) > 1


@sqlite_only
def test_a_missed_fact_is_not_added_in_another_language(thinking, model):
    model.extracts().script(FIND_MISSED, missed("The user plays the cello on Tuesdays"))
    thinking.add("Ich spiele dienstags Cello")

    assert dream(thinking, applyMode="safe_auto")["rejected"] == {"wrong_language": 1}


@sqlite_only
def test_tenants_never_share_a_prompt_and_calls_follow_groups(thinking, model):
    for tenant in ("t1", "t10"):
        for first in (0, 20):
            shelves = (f"Shelf {n} of house {tenant}x holds jam" for n in range(first, first + 20))
            thinking.add(*shelves, scope=scope(tenant))

    task = dream(thinking, scopes=[{"appId": "*"}])

    prompts = [*map(str, model.asked(CONSOLIDATE)), *map(str, model.asked(FIND_MISSED))]
    assert all(("t1x" in prompt) != ("t10x" in prompt) for prompt in prompts)
    assert sum(len(group) for data in model.asked(CONSOLIDATE) for group in data["groups"]) == 80
    assert task["usage"]["calls"] <= 8


@sqlite_only
@pytest.mark.parametrize("correction", [("DeleteMemory", {}), ("UpdateMemory", {"text": "I gave up smoking"})])
def test_a_corrected_memory_does_not_come_back(thinking, model, correction):
    smoking, _ = thinking.add("I smoke cigars", TEA)["memoryIds"]
    thinking.call(correction[0], memoryId=smoking, **correction[1])
    model.defaults[FIND_MISSED] = missed("I smoke cigars", confidence=1)
    model.prompts.clear()

    assert dream(thinking, applyMode="safe_auto")["actions"]["total"] == 0

    assert model.prompts
    assert "cigars" not in str([model.prompts, thinking.texts()])
    if correction[0] == "DeleteMemory":
        assert "cigars" not in str(thinking.search("I smoke cigars", includeEvidence=True)["evidence"])
    assert thinking.add("I smoke cigars")["unitsCreated"] == 1


@sqlite_only
def test_deleting_a_memory_takes_every_reply_that_could_repeat_it(thinking, model):
    ledger = Ledger(thinking)
    debt, *_ = in_runs(thinking, DEBT, TEA, MORNING)
    model.script(CONSOLIDATE, changes(change("MERGE", "tea", text=BOTH, reason="Unlike the debt to Bram.")))
    model.script(PROFILE, profile_of_all)
    task = dream(thinking, applyMode="safe_auto")
    dream(thinking, taskType="profile")
    assert "Bram" in str(actions(thinking, task))
    assert "Bram" in str(emitted(thinking, "EMIT_PROFILE"))

    thinking.call("DeleteMemory", memoryId=debt)

    assert kept_anywhere(ledger, "Bram") == emitted(thinking, "EMIT_PROFILE") == []
    assert undo(thinking, task)["undone"] == 1


@sqlite_only
@pytest.mark.parametrize("removal", ["delete", "erase"])
def test_a_reply_about_text_that_was_removed_meanwhile_is_not_stored(thinking, model, removal):
    debt, _ = in_runs(thinking, said(DEBT, messageId="debt"), TEA)
    ledger = Ledger(thinking)

    def while_thinking(data):
        if removal == "delete":
            thinking.call("DeleteMemory", memoryId=debt)
        else:
            tenant = Tenant(thinking.call("GetMemoryStore")["storeUid"], "app", "t1")
            thinking.wiring.db.change(tenant, lambda tx: tx.raise_fence(None, None, frozenset({"debt"})))
        return profile_of_all(data)

    model.script(PROFILE, while_thinking, profile_of_all)
    dream(thinking, taskType="profile")

    assert [a["newExtract"]["instructions"] for a in emitted(thinking, "EMIT_PROFILE")] == [f"## Life\n- {TEA}"]
    assert kept_anywhere(ledger, "Bram") == []


@sqlite_only
def test_a_fence_hides_what_was_drawn_from_the_erased_message(thinking, model):
    in_runs(thinking, said(DEBT, messageId="debt"), TEA)
    model.script(PROFILE, profile_of_all).script(CONSOLIDATE, changes(change("NOOP", "tea", reason=DEBT)))
    tasks = [dream(thinking, taskType="profile"), dream(thinking)]

    tenant = Tenant(thinking.call("GetMemoryStore")["storeUid"], "app", "t1")
    thinking.wiring.db.change(tenant, lambda tx: tx.raise_fence(None, None, frozenset({"debt"})))

    assert "Bram" not in str([actions(thinking, task) for task in tasks])
    assert emitted(thinking, "EMIT_PROFILE") == []


def test_a_profile_is_emitted_whole_and_supersedes_the_last(thinking, model):
    model.defaults[PROFILE] = lambda data: {
        "traits": [*profile_of_all(data)["traits"], {"topic": "Sport", "text": "Won a chess cup", "sources": [1]}],
        "confidence": 0.8,
    }
    in_runs(thinking, TEA)
    first = dream(thinking, taskType="profile", incremental=True)
    in_runs(thinking, DEBT, first=2)
    second = dream(thinking, taskType="profile", incremental=True)

    old, new = emitted(thinking, "EMIT_PROFILE", limit=1)
    assert (old["dreamId"], old["skippedReason"]) == (first["dreamId"], "superseded_by_profile")
    assert new["newExtract"]["instructions"] == f"## Life\n- {TEA}\n- {DEBT}"
    assert emitted(thinking, "EMIT_PROFILE", status="applied") == actions(thinking, second) == [new]
    assert emitted(thinking, "EMIT_SKILL") == emitted(thinking, "EMIT_PROFILE", scope=everywhere("t10")) == []
    assert thinking.texts() == [TEA, DEBT]
    assert dream(thinking, incremental=True)["input"]["memoryCount"] == 2


@sqlite_only
def test_a_skill_is_emitted_and_cannot_be_applied(thinking, model):
    thinking.add("To release, tag the commit and then upload the wheel")
    skill = {
        "name": "Release",
        "description": "When shipping.",
        "instructions": "1. Tag the commit. 2. Upload the wheel.",
    }
    invented = skill | {"instructions": "Reboot every printer."}
    model.script(SKILLS, {"skills": [each | {"sources": [1], "confidence": 0.7} for each in (skill, invented)]})

    task = dream(thinking, taskType="skill")

    [action] = emitted(thinking, "EMIT_SKILL", scope=scope())
    assert action["newExtract"] == skill | {"kind": "skill"}
    assert task["rejected"] == {"unsupported": 1}
    error = thinking.refused("ApplyMemoryDreamActions", dreamId=task["dreamId"], actionIds=[action["actionId"]])
    assert error.status == 400
