"""Erasing one link of a chain leaves what the other messages said."""

from itertools import combinations

import pytest

from dreamstore.core.errors import Unavailable
from tests.dreams.dreaming import actions, apply, dream, in_runs
from tests.dreams.dreaming import start as start_dream
from tests.erasure.erasing import erase, receipt, rows_with, start, thinking_service
from tests.support.api import everywhere, said, scope
from tests.support.faults import Ledger, sqlite_only
from tests.support.language_model import DECIDE, action

pytestmark = sqlite_only

HOMES = ["I live in Porto", "I live in Ghent", "I live in Turku"]
NURSE, CLUB = "I'm a nurse at Elm Clinic", "I run Elm Clinic's book club"
MERGE = action("MERGE", 1, text="I'm a nurse at Elm Clinic and run its book club", confidence=0.95)


def history(service, memory_id):
    return service.pages("ListMemoryHistory", "history", memoryId=memory_id)


@pytest.mark.parametrize("at_once", [True, False], ids=["one erasure", "one each"])
@pytest.mark.parametrize("erased", [gone for size in (1, 2) for gone in combinations(HOMES, size)], ids=str)
def test_the_last_statement_that_is_not_erased_is_the_live_one(make_service, erased, at_once):
    service, model = thinking_service(make_service)
    model.defaults[DECIDE] = {"actions": [action("UPDATE", 1)]}
    for home in HOMES:
        service.add(said(home, messageId=home))
    assert service.texts() == HOMES[-1:]

    started = [start(service, messageIds=ids) for ids in ([erased] if at_once else [[home] for home in erased])]
    service.drain()

    left = [home for home in HOMES if home not in erased]
    [live] = service.memories()
    assert service.found("Where do I live?") == left[-1:]
    assert list(dict.fromkeys(state["memory"]["text"] for state in history(service, live["id"]))) == left
    assert sum(receipt(service, each)["restored"] for each in started) == (HOMES[-1] in erased)


@pytest.mark.parametrize("late", [False, True], ids=["merged at once", "merged by a retry"])
@pytest.mark.parametrize(("erased", "word", "left"), [("m1", "nurse", CLUB), ("m2", "book club", NURSE)])
def test_a_merge_goes_with_either_source_and_the_other_is_restored(make_service, late, erased, word, left):
    service, model = thinking_service(make_service, reconcile_merge_mode="safe_auto")
    ledger = Ledger(service)
    service.add(said(NURSE, messageId="m1"))
    if late:
        model.script(DECIDE, Unavailable("it is down"))
    model.decides(MERGE)
    written = service.add(said(CLUB, messageId="m2"))
    if late:
        service.call("RetryMemoryTask", requestId=written["requestId"])
        service.drain()
    assert service.texts() == [MERGE["text"]]

    done = erase(service, messageIds=[erased])

    [live] = service.memories()
    assert (service.found("Elm Clinic"), done["restored"], rows_with(ledger, word)) == ([left], 1, [])
    assert history(service, live["id"])[-1]["cause"]["by"] == "erasure"
    service.call("UpdateMemory", memoryId=live["id"], text="I work at Elm Clinic")
    service.call("DeleteMemory", memoryId=live["id"])
    assert not {"mem", "past"} & ledger.kinds()


@pytest.mark.parametrize("erased", [gone for size in (1, 2) for gone in combinations(range(3), size)], ids=str)
def test_a_merge_of_a_merge_leaves_what_the_other_messages_said(make_service, erased):
    service, model = thinking_service(make_service, reconcile_merge_mode="safe_auto")
    ledger = Ledger(service)
    words = ["nurse", "book club", "choir"]
    model.decides(MERGE).decides(MERGE | {"text": f"{MERGE['text']} and lead its choir"})
    for number, text in enumerate([NURSE, CLUB, "I lead Elm Clinic's choir"]):
        service.add(said(text, messageId=f"m{number}"))
    assert len(service.texts()) == 1

    erase(service, messageIds=[f"m{number}" for number in erased])

    for number, word in enumerate(words):
        assert sum(word in text for text in service.texts()) == (number not in erased)
        assert bool(rows_with(ledger, word)) == (number not in erased)


def test_a_replaced_merge_keeps_its_place_in_the_chain_when_a_source_is_erased(make_service):
    service, model = thinking_service(make_service, reconcile_merge_mode="safe_auto")
    left = "I have left Elm Clinic"
    model.decides(MERGE).decides(action("UPDATE", 1))
    for number, text in enumerate([NURSE, CLUB, left]):
        service.add(said(text, messageId=f"m{number}"))

    erase(service, messageIds=["m0"])
    [live] = service.memories()
    assert [state["memory"]["text"] for state in history(service, live["id"])] == [CLUB, left]

    erase(service, messageIds=["m2"])
    assert service.texts() == [CLUB]


@pytest.mark.parametrize("mode", ["preserve_scope", "promote_scope"])
@pytest.mark.parametrize(("erased", "left"), [("r1", "r2"), ("r2", "r1")])
def test_a_dreams_merge_or_promotion_goes_with_either_run(service, mode, erased, left):
    in_runs(service, "I take oat milk in my coffee", "I take oat milk in my coffee")
    task = dream(service, scopeOutputMode=mode)
    assert apply(service, task)["applied"] == 1

    erase(service, scope=scope(run=erased))

    assert [memory["scope"]["runId"] for memory in service.memories()] == [left]
    assert actions(service, task) == []


def test_a_retracted_memory_stays_retracted_when_its_successor_was(make_service):
    service, model = thinking_service(make_service)
    service.add(HOMES[0])
    model.decides(action("UPDATE", 1)).decides(action("DELETE", 1))
    service.add(said(HOMES[1], messageId="m1"))
    service.add("Forget where I live")

    assert erase(service, messageIds=["m1"])["restored"] == 0
    assert service.texts() == []


def test_a_dream_over_several_tenants_keeps_the_others_actions(service):
    for tenant in ("t1", "t2"):
        in_runs(service, "I keep bees", "I keep bees", tenant=tenant)
    shared = dream(service, scopes=[everywhere("t1"), everywhere("t2")])
    queued = start_dream(service, instructions="Mind the hives.")

    erase(service)

    assert [each["targetScope"]["tenantId"] for each in actions(service, shared)] == ["t2"]
    assert apply(service, shared)["applied"] == 1
    assert service.refused("GetMemoryDreamTask", dreamId=queued).status == 404


def test_a_proposal_that_was_planned_before_cannot_bring_the_text_back(service):
    in_runs(service, "I keep bees", "I keep bees")
    task = dream(service)
    proposed = actions(service, task)

    start(service, scope=scope())

    assert apply(service, task, proposed)["applied"] == 0
    assert [memory["scope"]["runId"] for memory in service.memories()] == ["r2"]
