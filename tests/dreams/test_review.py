"""Proposing, applying and undoing, with no language model."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dreamstore.core.errors import Throttled
from tests.dreams.dreaming import actions, apply, dream, in_runs, outcomes, read, start, undo
from tests.support.api import everywhere, said, scope
from tests.support.faults import Ledger, down, sqlite_only

OAT, OAT_ALWAYS = "I take oat milk in my coffee", "I take oat milk in my coffee, always"


def test_duplicates_across_runs_are_proposed_applied_and_undone(service):
    ids = in_runs(service, OAT_ALWAYS, OAT)
    assert len(service.found("coffee")) == 1
    dream_id = start(service, taskType="memory", applyMode="proposal")
    assert read(service, dream_id)["status"] == "queued"
    service.drain()
    task = read(service, dream_id)
    [merge] = actions(service, task)

    assert (task["status"], task["lastError"]) == ("completed", "")
    assert task["actions"] == {"total": 1, "proposed": 1, "applied": 0, "skipped": 0, "failed": 0}
    assert [task["input"][name] for name in ("sessionCount", "messageCount", "memoryCount")] == [2, 2, 2]
    assert (merge["action"], merge["sourceMemoryIds"], merge["targetScope"]) == ("MERGE", ids, scope(run="r2"))
    assert [before["text"] for before in merge["sourceMemories"]] == [OAT_ALWAYS, OAT]
    assert (merge["newMemory"]["text"], merge["confidence"]) == (OAT_ALWAYS, 0.85)
    assert len(service.texts()) == 2

    applied = apply(service, task, applier="night shift")
    [memory] = service.memories()
    assert (applied["applied"], applied["results"][0]["memoryId"]) == (1, memory["id"])
    assert (memory["dream_id"], memory["dream_action_id"]) == (dream_id, merge["actionId"])
    assert memory["dream_source_memory_ids"] == memory["merged_from_memory_ids"] == ids
    assert (memory["dream_reason"], memory["dream_source_message_ids"]) == (merge["reason"], merge["sourceMessageIds"])
    assert service.found("coffee") == [OAT_ALWAYS]
    assert apply(service, task)["results"] == applied["results"]
    assert service.memories() == [memory]
    audited = service.pages("ListMemoryStoreRequests", "requests", scope=everywhere())
    assert any("applier=night shift" in request["requestSummary"] for request in audited)

    assert undo(service, task)["results"][0]["restoredMemoryIds"] == ids
    assert [memory["id"] for memory in service.memories()] == ids
    assert outcomes(apply(service, task)) == ["undone"]
    assert read(service, dream_id)["actions"]["skippedByReason"] == {"undone": 1}
    assert undo(service, task, actionIds=[merge["actionId"], "x"])["skipped"] == 2


@sqlite_only
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (said("I am allergic to penicillin"), said("I am not allergic to penicillin")),
        (said("We board at gate 14"), said("We board at gate 41")),
        (said("Ana's birthday is on 3 May"), said("Bo's birthday is on 3 May")),
        (said(OAT, name="Ana"), said(OAT, name="Bo")),
        (said(OAT, metadata={"topic": "a"}), said(OAT, metadata={"topic": "b"})),
        (
            said("I ran a race yesterday", timestamp="2026-01-02T10:00:00Z"),
            said("I ran a race yesterday", timestamp="2026-03-02T10:00:00Z"),
        ),
    ],
)
def test_look_alikes_that_differ_are_never_merged(service, one, other):
    in_runs(service, one, other)

    assert dream(service, applyMode="safe_auto")["actions"]["total"] == 0


@sqlite_only
def test_safe_auto_applies_only_what_meets_its_threshold(service):
    in_runs(service, OAT, OAT_ALWAYS, "My bike is green", "My bike is green")

    task = dream(service, applyMode="safe_auto", confidenceThresholds={"MERGE": 0.95})

    assert {(a["confidence"], a["status"]) for a in actions(service, task)} == {(0.85, "proposed"), (0.95, "applied")}
    assert task["confidenceThresholds"] == {"add": 0.8, "update": 0.85, "merge": 0.95}
    assert len(service.texts()) == 3


@sqlite_only
def test_only_a_promotion_crosses_agents_and_it_waits_to_be_applied(service):
    in_runs(service, OAT, "My bike is green", "My bike is green")
    in_runs(service, OAT, agent="planner")
    in_runs(service, OAT, tenant="t10")
    assert dream(service, scopes=[{"appId": "app", "tenantId": "*"}])["actions"]["total"] == 1

    task = dream(service, scopes=[{"appId": "*"}], scopeOutputMode="promote_scope", applyMode="safe_auto")
    assert task["actions"]["proposed"] == apply(service, task)["applied"] == 2

    assert {memory["text"]: memory["scope"] for memory in service.memories()} == {
        OAT: scope(agent="__default__", run="__default__"),
        "My bike is green": scope(run="__default__"),
    }
    assert service.texts(scope=everywhere("t10")) == [OAT]


@sqlite_only
@pytest.mark.parametrize("write", [("UpdateMemory", {"text": "I take soy milk"}), ("DeleteMemory", {})])
def test_a_write_between_plan_and_apply_wins(service, write):
    first, _ = in_runs(service, OAT_ALWAYS, OAT)
    task = dream(service)
    service.call(write[0], memoryId=first, **write[1])
    before = service.memories()

    assert outcomes(apply(service, task)) == ["stale_target_memory"]
    assert service.memories() == before
    assert (OAT_ALWAYS in str(actions(service, task))) == (write[0] == "UpdateMemory")


@sqlite_only
def test_racing_appliers_of_overlapping_dreams_merge_once(service):
    in_runs(service, OAT, OAT, OAT)
    tasks = [dream(service), dream(service)]

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda task: apply(service, task), tasks * 3))

    [memory] = service.memories()
    assert {result.get("memoryId") for reply in replies for result in reply["results"]} == {memory["id"], None}
    assert sorted(read(service, task["dreamId"])["actions"]["applied"] for task in tasks) == [0, 1]


@sqlite_only
def test_an_action_that_failed_says_why_and_can_be_applied_again(service):
    in_runs(service, OAT, OAT)
    task = dream(service)

    with down(service.wiring.indexer, "commit", error=Throttled("too busy")):
        assert apply(service, task)["results"][0]["error"] == "too busy"
    assert read(service, task["dreamId"])["actions"]["failed"] == 1

    assert outcomes(apply(service, task)) == ["applied"]
    assert [(action["attemptCount"], "error" in action) for action in actions(service, task)] == [(2, False)]


@sqlite_only
def test_dreams_are_undone_latest_first_and_never_over_an_edit(service):
    ids = in_runs(service, OAT, OAT)
    first = dream(service, applyMode="safe_auto")
    ids += in_runs(service, OAT, first=3)
    second = dream(service, applyMode="safe_auto")

    assert [undo(service, task)["undone"] for task in (first, second, first)] == [0, 1, 1]
    assert [memory["id"] for memory in service.memories()] == ids

    third = dream(service, applyMode="safe_auto")
    service.call("UpdateMemory", memoryId=service.memories()[0]["id"], text="I take soy milk")
    assert undo(service, third)["results"][0]["reason"] == "its result has since been edited"


@sqlite_only
def test_deleting_a_merge_leaves_no_text_to_show_or_undo(service):
    in_runs(service, OAT, OAT)
    task = dream(service, applyMode="safe_auto")

    service.call("DeleteMemory", memoryId=service.memories()[0]["id"])

    assert undo(service, task)["undone"] == 0
    assert "oat" not in str([actions(service, task), service.search("oat", includeEvidence=True)["evidence"]])
    assert service.texts() == []


def test_the_largest_merge_fits_one_transaction_both_ways(service):
    in_runs(service, *[OAT] * 25)

    task = dream(service, applyMode="safe_auto")
    assert len(service.texts()) == 1

    undo(service, task)
    assert len(service.texts()) == 25


def test_a_deleted_store_keeps_no_dream(service):
    ledger = Ledger(service)
    in_runs(service, OAT, OAT)
    service.call("UpdateMemoryStore", dreamSchedule={"everyHours": 1})
    dream(service, clientToken="once")
    start(service)

    service.call("DeleteMemoryStore")
    service.drain()
    service.advance(61)

    assert ledger.kinds() == set()


@sqlite_only
def test_apply_consolidates_for_good_and_undo_restores_every_memory(service):
    tenants = (f"p{number}" for number in range(1000))
    texts = st.sampled_from([OAT, OAT_ALWAYS, "I don't take oat milk in my coffee", "Gate 14 it is", "Gate 41 it is"])

    def live(tenant):
        fields = ("id", "text", "scope", "effective_at", "source_turn_ids", "metadata")
        return [[memory[name] for name in fields] for memory in service.memories(scope=everywhere(tenant))]

    @settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(
        st.lists(st.tuples(texts, st.sampled_from("ab"), st.sampled_from("xyz")), min_size=2, max_size=10),
        st.sampled_from(["preserve_scope", "promote_scope"]),
    )
    def check(writes, mode):
        tenant = next(tenants)
        for text, agent, run in writes:
            service.add(text, scope=scope(tenant, agent, run))
        before = live(tenant)
        task = dream(service, scopes=[everywhere(tenant)], scopeOutputMode=mode)
        if task["actions"]["total"]:
            assert apply(service, task)["applied"] == task["actions"]["total"]
        assert {memory[1].removesuffix(", always") for memory in live(tenant)} == {
            text.removesuffix(", always") for text, *_ in writes
        }
        assert dream(service, scopes=[everywhere(tenant)], scopeOutputMode=mode)["actions"]["total"] == 0
        undo(service, task)
        assert live(tenant) == before

    check()
