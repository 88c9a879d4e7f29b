"""New memories meet stored ones. The model proposes, and code decides."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from dreamstore.core.errors import Unavailable
from tests.support.api import scope
from tests.support.faults import around, down, sqlite_only
from tests.support.language_model import DECIDE, action

pytestmark = sqlite_only

NURSE, CLUB = "I'm a nurse at Elm Clinic", "I run Elm Clinic's book club"
BOTH = "I'm a nurse at Elm Clinic and run its book club"
MERGE = action("MERGE", 1, text=BOTH, confidence=0.95)


@pytest.fixture
def merging(make_service, model):
    return make_service({"language_model": model}, reconcile_merge_mode="safe_auto")


def ruling(service, written):
    [decision] = service.task(written)["decisions"]
    return decision["outcome"], decision["reason"]


def meanwhile(model, change, *actions):
    """Make `change` after the candidates have been read, and before the plan is stored."""
    model.script(DECIDE, lambda _: (change(), {"actions": list(actions)})[1])


def test_a_change_of_state_supersedes_once_and_its_repeat_does_nothing(modelled, model):
    [first] = modelled.add("I enjoy olives")["memoryIds"]
    assert model.asked(DECIDE) == []
    model.decides(action("UPDATE", 1)).decides(action("DELETE", 1))

    changed, repeated = modelled.add("I can't stand olives now"), modelled.add("I can't stand olives now")

    [live] = modelled.memories()
    assert (live["text"], live["supersedes_id"]) == ("I can't stand olives now", first)
    assert modelled.call("GetMemory", memoryId=first)["memory"]["superseded_by"] == live["id"]
    assert [ruling(modelled, changed), ruling(modelled, repeated)] == [("UPDATE", "replaces"), ("NOOP", "duplicate")]
    assert first not in repr(model.prompts)


def test_a_retraction_retires_a_memory_and_stores_none(modelled, model):
    modelled.add("I keep bees")
    model.decides(action("DELETE", 1))

    assert ruling(modelled, modelled.add("Forget that I keep bees")) == ("DELETE", "retracts")
    assert modelled.texts() == []


def test_old_news_becomes_history(modelled, model):
    [ghent] = modelled.add("I moved to Ghent", referenceTime="2026-05-02T00:00:00Z")["memoryIds"]
    model.decides(action("UPDATE", 1))

    imported = modelled.add("I live in Porto", referenceTime="2024-01-10T00:00:00Z")

    assert (modelled.texts(), imported["unitsCreated"]) == (["I moved to Ghent"], 0)
    assert ruling(modelled, imported) == ("HISTORY", "older_than_current")
    history = modelled.call("ListMemoryHistory", memoryId=ghent)["history"]
    assert {state["memory"]["text"]: "end" in state for state in history} == {
        "I moved to Ghent": False,
        "I live in Porto": True,
    }


def test_a_correction_wins_even_if_it_names_an_earlier_date(modelled, model):
    modelled.add("I graduated in 2012")
    model.decides(action("UPDATE", 1, corrects=True))

    modelled.add("I graduated in 2011")

    assert modelled.texts() == ["I graduated in 2011"]


@pytest.mark.parametrize(
    ("first", "second", "proposal", "reason"),
    [
        (NURSE, CLUB, MERGE | {"text": CLUB}, "drops_detail"),
        (NURSE, CLUB, MERGE | {"confidence": 0.6}, "low_confidence"),
        (NURSE, CLUB, action("UPDATE", 1, 7), "unknown_target"),
        (NURSE, "Our hospital has a canteen", action("DELETE", 1), "unrelated"),
        ("I am allergic to penicillin", "I am not allergic to penicillin", action("NOOP", 1), "different_polarity"),
        ("Gate 14", "Gate 41", MERGE | {"text": "Gate 14, gate 41"}, "different_numbers"),
        ("Anna's birthday is 3 May", "Ben's birthday is 3 May", action("UPDATE", 1), "different_entities"),
    ],
)
def test_an_unsafe_proposal_becomes_an_add(merging, model, first, second, proposal, reason):
    merging.add(first)
    model.decides(proposal)

    written = merging.add(second)

    assert (merging.texts(), ruling(merging, written)) == ([first, second], ("ADD", reason))
    assert merging.task(written)["decisions"][0]["proposed"] == proposal["action"]


def test_a_safe_merge_replaces_its_sources_with_no_further_call(merging, model):
    [nurse] = merging.add(NURSE)["memoryIds"]
    model.decides(MERGE)

    written = merging.add(CLUB)

    [merged] = merging.memories()
    assert (merged["text"], merged["merged_from_memory_ids"], len(merged["source_turn_ids"])) == (BOTH, [nurse], 2)
    assert merging.task(written)["usage"]["calls"] == 2
    history = merging.call("ListMemoryHistory", memoryId=nurse)["history"]
    states = [(state["memory"]["text"], len(state["memory"]["source_turn_ids"])) for state in history]
    assert states == [(NURSE, 1), (CLUB, 1), (BOTH, 2)]

    assert merging.call("UndoMemoryTask", requestId=written["requestId"])["results"][0]["restoredIds"] == [nurse]
    assert merging.texts() == [NURSE]


@pytest.mark.parametrize("sources", [3, 4])
def test_a_merge_has_at_most_three_sources(merging, model, sources):
    texts = [f"My bike is {word}" for word in ("green", "old", "heavy", "fast")[:sources]]
    whole = "My bike is green, old and heavy" + " and fast" * (sources == 4)
    merging.add(*texts[:-1])
    model.decides(action("MERGE", *range(1, sources), text=whole, confidence=0.95))

    written = merging.add(texts[-1])

    expected = ([whole], ("MERGE", "same_fact")) if sources == 3 else (texts, ("ADD", "too_many_targets"))
    assert (merging.texts(), ruling(merging, written)) == expected


def test_a_merge_retires_the_source_that_did_not_change(merging, model):
    green, _ = merging.add("My bike is green", "My bike is old")["memoryIds"]
    proposal = action("MERGE", 1, 2, text="My bike is green, old and heavy", confidence=0.95)
    meanwhile(model, lambda: merging.call("UpdateMemory", memoryId=green, text="My bike is red"), proposal)

    merging.add("My bike is heavy")

    assert merging.texts() == ["My bike is red", proposal["text"]]


@pytest.mark.parametrize("mode", ["off", "shadow"])
def test_a_merge_is_applied_in_no_other_mode(make_service, model, mode):
    service = make_service({"language_model": model}, reconcile_merge_mode=mode)
    service.add(NURSE)
    model.decides(MERGE)

    assert ruling(service, service.add(CLUB)) == ("ADD", f"merge_mode_{mode}")
    assert (service.texts(), model.asked(DECIDE)[0]["may_merge"]) == ([NURSE, CLUB], mode == "shadow")


def test_a_merge_that_cannot_be_embedded_falls_back_to_add(merging, model):
    def refuse_the_merge(embed, texts, deadline):
        if BOTH in texts:
            raise Unavailable("it is down")
        return embed(texts, deadline)

    merging.add(NURSE)
    model.decides(MERGE)
    with around(merging.wiring.embedder, "embed_documents", refuse_the_merge):
        written = merging.add(CLUB)

    assert (written["status"], ruling(merging, written)) == ("completed", ("ADD", "embedding_failed"))
    assert merging.texts() == [NURSE, CLUB]


def test_a_merge_that_cannot_be_written_fails_and_retires_nothing(merging, model):
    def refuse_the_merge(write, actions):
        if "and run its book club" in repr(actions):
            raise Unavailable("the table is down")
        write(actions)

    merging.add(NURSE)
    model.defaults[DECIDE] = {"actions": [MERGE]}
    written = merging.add(CLUB, sync=False)
    with around(merging.wiring.db.table, "write", refuse_the_merge):
        merging.drain()

    assert (merging.task(written)["status"], merging.texts()) == ("failed", [NURSE])


@pytest.mark.parametrize(
    ("proposal", "operation", "texts", "expected"),
    [
        (MERGE, "UpdateMemory", ["I'm a doctor", BOTH], ("MERGE", "target_changed")),
        (MERGE, "DeleteMemory", [CLUB], ("ADD", "target_deleted")),
        (action("UPDATE", 1), "UpdateMemory", ["I'm a doctor", CLUB], ("ADD", "target_changed")),
        (action("DELETE", 1), "UpdateMemory", ["I'm a doctor", CLUB], ("ADD", "target_changed")),
    ],
)
def test_a_target_that_changed_meanwhile_is_left_alone(merging, model, proposal, operation, texts, expected):
    [nurse] = merging.add(NURSE)["memoryIds"]
    edit = {"text": "I'm a doctor"} if operation == "UpdateMemory" else {}
    meanwhile(model, lambda: merging.call(operation, memoryId=nurse, **edit), proposal)

    written = merging.add(CLUB)

    assert (merging.texts(), ruling(merging, written)) == (texts, expected)


def test_a_repeat_of_a_memory_that_was_deleted_meanwhile_leaves_no_evidence(modelled, model):
    [cigars] = modelled.add("I smoke cigars")["memoryIds"]
    meanwhile(model, lambda: modelled.call("DeleteMemory", memoryId=cigars), action("NOOP", 1))

    modelled.add("I smoke cigars often")

    reply = modelled.search("cigars", includeEvidence=True)
    assert reply["results"] == reply["evidence"] == []


def test_other_runs_are_reached_only_if_the_store_says_so_and_never_by_a_merge(merging, model):
    merging.add(NURSE)
    merging.add(NURSE, scope=scope(agent="other"))
    merging.add(NURSE, scope=scope("t10"))
    merging.call("DeleteMemory", memoryId=merging.add(CLUB, scope=scope(run="r2"))["memoryIds"][0])
    assert model.asked(DECIDE) == []

    merging.call("UpdateMemoryStore", reconcileAcrossRuns=True)
    model.decides(MERGE).decides(action("UPDATE", 1))
    rulings = [
        ruling(merging, merging.add(text, scope=scope(run=f"r{run}")))
        for run, text in enumerate([NURSE, CLUB, "I'm a midwife at Elm Clinic"], 3)
    ]

    assert rulings == [("NOOP", "duplicate"), ("ADD", "different_scopes"), ("UPDATE", "replaces")]
    assert len(model.asked(DECIDE)[0]["stored"]) == 1


def test_the_same_words_sent_at_once_make_one_memory(modelled):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: modelled.add("My bike is green", sync=False), range(2)))
        list(pool.map(lambda _: modelled.drain(), range(2)))

    assert modelled.texts() == ["My bike is green"]


@pytest.mark.parametrize(
    ("second", "proposal", "texts"),
    [
        (CLUB, action("ADD"), [NURSE, CLUB]),
        (CLUB, action("UPDATE", 1), [CLUB]),
        (CLUB, action("DELETE", 1), []),
        (CLUB, MERGE, [BOTH]),
        ("I work as a nurse at Elm Clinic", action("NOOP", 1), [NURSE]),
    ],
)
def test_memories_that_could_not_be_compared_are_stored_and_a_retry_compares_them(
    merging, model, second, proposal, texts
):
    merging.add(NURSE)
    model.script(DECIDE, *["not JSON"] * 3)
    written = merging.add(second)
    assert (written["status"], merging.texts()) == ("needs_reconcile", [NURSE, second])

    merging.call("RetryMemoryTask", requestId=written["requestId"])
    with down(merging.wiring.index, "search"):
        merging.drain()
    assert (merging.task(written)["status"], merging.task(written)["lastError"]) == ("needs_reconcile", "it is down")

    model.decides(proposal)
    merging.call("RetryMemoryTask", requestId=written["requestId"])
    merging.drain()
    assert (merging.task(written)["status"], merging.texts()) == ("completed", texts)
    assert ruling(merging, written)[0] == proposal["action"]

    merging.call("UndoMemoryTask", requestId=written["requestId"])
    assert merging.texts() == [NURSE]
