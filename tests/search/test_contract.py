"""What SearchMemories promises, however it ranks."""

import pytest

from dreamstore.core.errors import Misconfigured
from dreamstore.core.settings import Settings
from tests.support.api import STORE, everywhere, said, scope
from tests.support.faults import down, sqlite_only

FACTS = ["I take oat milk in my coffee.", "My sister keeps bees.", "I drink green tea at night.", "My bike is green."]
DRINK = "What do I drink?"


def values(hits, name):
    return [hit[name] for hit in hits]


def test_results_are_reranked_by_default_and_otherwise_scored_by_similarity(service):
    service.add(*FACTS)

    reply, plain = service.search(DRINK), service.search(DRINK, enableRerank=False)["results"]

    hits = reply["results"]
    assert reply == {"results": hits, "scope": everywhere(), "memoryStoreName": STORE}
    assert all(hit.keys() == {"unit", "score", "similarity", "source"} for hit in hits)
    assert all(0 <= hit[name] <= 1 for hit in hits + plain for name in ("score", "similarity"))
    assert values(hits, "score") == sorted(values(hits, "score"), reverse=True) != values(hits, "similarity")
    assert values(plain, "score") == values(plain, "similarity")


@sqlite_only
def test_top_k_is_ten_unless_given_and_evidence_is_at_most_eight(service):
    service.add(*(f"Locker {number} holds my skates." for number in range(20)))

    assert [len(service.found("skates", topK=k)) for k in (None, 0, 1, 50)] == [10, 10, 1, 20]
    reply = service.search("locker 7", includeEvidence=True)
    assert len(reply["evidence"]) == 8
    assert reply["evidence"][0].keys() == reply["results"][0].keys()
    assert reply["results"][0]["unit"]["source_turn_ids"] in [e["unit"]["source_turn_ids"] for e in reply["evidence"]]
    assert service.search("skates", scope=everywhere("t2"), includeEvidence=True)["evidence"] == []


@sqlite_only
@pytest.mark.parametrize("rerank", [True, False])
def test_min_similarity_filters_on_the_score_before_any_session_lift(service, rerank):
    service.add(*FACTS)
    scores = sorted(values(service.search(DRINK, enableRerank=rerank)["results"], "score"))
    between = scores[1] + (scores[2] - scores[1]) / 100

    kept = service.search(DRINK, enableRerank=rerank, minSimilarity=between, contextScope=scope())["results"]

    assert sorted(values(kept, "score")) == pytest.approx(scores[2:])


def test_a_metadata_filter_holds_on_every_arm_and_for_evidence(service):
    service.add("My kiln fires stoneware, tax free.", metadata={"topic": "hobby", "year": "2026"})
    service.add("The kiln is a business expense.", metadata={"topic": "tax", "year": "2026"})
    service.add("My kiln has a new lid.")

    for query in ("tax", "kiln", "pottery oven"):
        for rerank in (True, False):
            only = {"topic": "tax", "year": "2026"}
            reply = service.search(query, metadata=only, enableRerank=rerank, includeEvidence=True)
            texts = [hit["unit"]["text"] for hit in reply["results"] + reply["evidence"]]
            assert texts == ["The kiln is a business expense."] * 2
    for unmatched in ({"topic": "Tax"}, {"topic": "ta*"}, {"topic": ""}, {"topic": "tax", "year": "2025"}):
        assert service.found("kiln", metadata=unmatched) == []


def test_text_without_spaces_is_found_by_its_words(service):
    service.add("我喜欢骑自行车", "我对花生过敏", "ฉันแพ้ถั่วลิสงมาก", "猫のタマを飼っています")

    for query, text in (("花生", "我对花生过敏"), ("ถั่วลิสง", "ฉันแพ้ถั่วลิสงมาก"), ("タマ", "猫のタマを飼っています")):
        best = service.search(query)["results"][0]
        assert (best["unit"]["text"], "text" in best["source"]) == (text, True)


def test_query_syntax_is_only_words(service):
    service.add("I write C++ at work.", "My bike is green.")

    for query in ('"', "a AND (b", "*", "field:value", "NEAR(a b)", "-bike", "\\", "' OR 1=1 --", "%", "🚲"):
        assert len(service.found(query, enableRerank=False)) == 2
    assert service.found("C++")[0] == "I write C++ at work."


@sqlite_only
@pytest.mark.parametrize("runs", [("r1", "r1"), ("r1", "r2")])
def test_look_alikes_that_differ_are_all_kept_and_shown(service, runs):
    pairs = [
        (said("I am allergic to penicillin"), said("I am not allergic to penicillin")),
        (said("Gate 14"), said("Gate 41")),
        (said("Ana's birthday is on 3 May"), said("Eva's birthday is on 3 May")),
        (said("My birthday is in June", name="Ana"), said("My birthday is in June", name="Eva")),
        (said("Bram owes Odile money"), said("Odile owes Bram money")),
    ]
    for pair in pairs:
        ids = {service.add(one, scope=scope(run=run))["memoryIds"][0] for one, run in zip(pair, runs, strict=True)}

        assert len(ids) == 2
        assert ids <= {hit["unit"]["id"] for hit in service.search(pair[0]["content"])["results"]}


@sqlite_only
@pytest.mark.parametrize(("enabled", "shown"), [(True, 1), (False, 2)])
def test_duplicates_are_hidden_from_search_but_stay_stored(make_service, enabled, shown):
    service = make_service(search_semantic_dedup_enabled=enabled)
    service.add("I take oat milk in my coffee", scope=scope(run="r1"))
    service.add("I take oat milk in my coffee, always", scope=scope(run="r2"))

    assert len(service.found("coffee")) == len(service.found("coffee", enableRerank=False)) == shown
    assert len(service.texts()) == 2


@sqlite_only
def test_a_duplicate_joins_a_cluster_only_if_it_agrees_with_every_member(service):
    for run, metadata in enumerate([{}, {"shop": "north"}, {"shop": "south"}]):
        service.add(FACTS[0], scope=scope(run=str(run)), metadata=metadata)

    assert len(service.found("coffee")) == 2


@sqlite_only
@pytest.mark.parametrize(("settings", "weight"), [({}, 0.10), ({"session_affinity_weight": 0.25}, 0.25)])
def test_the_present_session_is_lifted_by_the_formula(make_service, settings, weight):
    service = make_service(**settings)
    service.add(*FACTS[:2], scope=scope(run="r1"))
    service.add(FACTS[2], scope=scope(run="r2"))
    service.add(FACTS[3], scope=scope(agent="other", run="r1"))
    plain = {hit["unit"]["id"]: hit["score"] for hit in service.search(DRINK)["results"]}

    hits = service.search(DRINK, contextScope=scope())["results"]

    assert {hit["unit"]["id"]: hit["score"] for hit in hits} == pytest.approx(plain)
    assert values(hits, "rankingScore") == sorted(values(hits, "rankingScore"), reverse=True)
    for hit in hits:
        same, score = hit["unit"]["text"] in FACTS[:2], hit["score"]
        assert hit["rankingSignals"] == {"sameSession": same, "sessionAffinityWeight": weight}
        assert hit["rankingScore"] == pytest.approx(score + (1 - score) * weight * same)


@sqlite_only
def test_with_affinity_off_a_context_scope_is_checked_and_changes_nothing(make_service):
    service = make_service(session_affinity_mode="off")
    service.add(*FACTS)

    assert service.search(DRINK, contextScope=scope()) == service.search(DRINK)
    for context in (scope(run="*"), scope(run=""), scope("t2"), scope(agent="other"), {}):
        error = service.refused("SearchMemories", query=DRINK, scope=scope(run="*"), contextScope=context)
        assert (error.status, "contextScope" in error.message) == (400, True)


def test_the_affinity_weight_has_a_cap():
    with pytest.raises(Misconfigured, match=r"DREAMSTORE_SESSION_AFFINITY_WEIGHT.*0\.25"):
        Settings.load(session_affinity_weight=0.26)


@sqlite_only
def test_finding_nothing_in_the_default_scope_suggests_the_wildcard(service):
    service.add(FACTS[0])

    [warning] = service.search(DRINK, scope={"appId": "app", "tenantId": "t1"})["warnings"]

    assert "*" in warning
    assert "warnings" not in service.search(DRINK, scope={"appId": "app", "tenantId": "t2"})


def test_search_answers_without_a_reranker_but_never_without_the_index(service):
    service.add(*FACTS)

    with down(service.wiring.reranker, "relevance"):
        reply = service.search(DRINK)
    assert reply["results"] == service.search(DRINK, enableRerank=False)["results"]
    assert "rerank" in reply["warnings"][0]

    with down(service.wiring.index, "search"):
        error = service.refused("SearchMemories", scope=everywhere(), query=DRINK)
    assert (error.status, error.code) == (503, "SERVICE_UNAVAILABLE")
