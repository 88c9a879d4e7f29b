"""Narrowing a search: by time, by scope, by thresholds and by tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamstore.core.scope import DEFAULT, Scope
from dreamstore.core.scope_filter import ScopeFilter
from dreamstore.features.search import fusion
from dreamstore.features.search.selecting import condition_of
from dreamstore.storage.keys import Tenant
from tests.support.api import said, scope
from tests.support.faults import LaggingIndex, sqlite_only

pytestmark = sqlite_only

MARCH, JUNE = "2024-03-01T10:00:00Z", "2024-06-01T10:00:00Z"
COLD, HOT = "The kiln cracked in the frost.", "The kiln overheated in the sun."


def texts(hits):
    return [hit["unit"]["text"] for hit in hits]


@pytest.fixture(params=["indexed", "pending"])
def two_runs(request, service):
    if request.param == "pending":
        service.wiring.index = LaggingIndex(service.wiring.index)
    service.add(COLD, referenceTime=MARCH, scope=scope(run="spring"))
    service.add(HOT, referenceTime=JUNE, scope=scope(run="summer"))
    return service


def test_time_bounds_and_scope_filters_hold_for_results_and_evidence(two_runs):
    spring = {"op": "eq", "field": "runId", "value": "spring"}
    expected = [
        ({"minEffectiveAt": JUNE}, [HOT]),
        ({"maxEffectiveAt": MARCH}, [COLD]),
        ({"minEffectiveAt": MARCH, "maxEffectiveAt": 1_717_236_000_000}, [COLD, HOT]),
        ({"minEffectiveAt": "1717236000001"}, []),
        ({"filter": spring}, [COLD]),
        ({"filter": {"op": "not", "condition": spring}}, [HOT]),
        ({"filter": spring, "scope": scope(run="summer")}, []),
        ({"filter": {"op": "eq", "field": "tenantId", "value": "t2"}}, []),
    ]
    for fields, wanted in expected:
        reply = two_runs.search("kiln", includeEvidence=True, **fields)
        assert sorted(texts(reply["results"])) == sorted(texts(reply["evidence"])) == wanted, fields


def test_a_memory_is_bounded_by_the_time_that_it_tells_of_and_keeps_its_source(service):
    (memory_id,) = service.add(COLD, referenceTime=JUNE)["memoryIds"]
    service.call("UpdateMemory", memoryId=memory_id, effectiveAt=MARCH, timePrecision="second")
    reply = service.search("kiln", maxEffectiveAt=MARCH, includeEvidence=True)
    assert texts(reply["results"]) == texts(reply["evidence"]) == [COLD]


def test_a_filter_is_not_starved_by_better_matches_outside_it(service, monkeypatch):
    monkeypatch.setattr(fusion, "PER_ARM", 5)
    service.add(*(f"The kiln is at {degrees} degrees." for degrees in range(20)), referenceTime=JUNE)
    service.add("I bought clay.", scope=scope(run="shop"), referenceTime=MARCH)
    for fields in ({"filter": {"op": "in", "field": "runId", "values": ["shop"]}}, {"maxEffectiveAt": MARCH}):
        assert service.found("kiln degrees", **fields) == ["I bought clay."]


def test_neighbours_that_a_filter_excludes_take_no_place_from_results(service, monkeypatch):
    monkeypatch.setattr(fusion, "PER_ARM", 10)
    monkeypatch.setattr(fusion, "_SHORTLIST", 10)
    for run in range(12):
        text = f"Kiln {run} cracked." if run < 3 else f"Train {run} is late."
        service.add("I like tea.", said(text, metadata={"kind": "news"}), "I like jazz.", scope=scope(run=f"r{run}"))
    assert len(service.found("kiln", metadata={"kind": "news"}, enableRerank=False)) == 10


def test_thresholds_bound_the_similarity_and_the_score_separately(service):
    service.add("I am allergic to peanuts.", "I am allergic to cats.", "The train leaves at noon.")
    query = "Am I allergic to peanuts?"
    hits = service.search(query)["results"]
    for name, field in (("minSimilarity", "similarity"), ("minScore", "score")):
        least = hits[1][field] - 1e-6
        assert service.found(query, thresholds={name: least}) == texts(hits[:2])
        assert service.found(query, thresholds={name: least + 0.01}) == texts(hits[:1])


def test_max_tokens_caps_results_and_evidence_together_and_keeps_the_best(service):
    service.add(*(f"Kiln number {number} needs a new shelf soon." for number in range(6)))  # 10 tokens each
    whole = service.found("kiln shelf")
    for tokens, results, evidence in [(25, 2, 0), (60, 6, 0), (89, 6, 2), (0, 6, 6)]:
        reply = service.search("kiln shelf", maxTokens=tokens, includeEvidence=True)
        assert (texts(reply["results"]), len(reply["evidence"])) == (whole[:results], evidence)
        assert "warnings" not in reply
    nothing = service.search("kiln shelf", maxTokens=9)
    assert nothing["results"] == []
    assert "maxTokens" in nothing["warnings"][0]


def test_bad_bounds_are_refused_by_name(service):
    for fields, named in [
        ({"minEffectiveAt": JUNE, "maxEffectiveAt": MARCH}, "minEffectiveAt is later"),
        ({"minEffectiveAt": "2024-03-01T10:00:00"}, "minEffectiveAt"),
        ({"maxTokens": -1}, "maxTokens"),
        ({"thresholds": {"minScore": 2}}, "minScore"),
        ({"thresholds": {"minScore": 0.1}, "minSimilarity": 0.1}, "not both"),
        ({"filter": {"op": "eq", "field": "runId"}}, "filter"),
    ]:
        error = service.refused("SearchMemories", scope=scope(), query="kiln", **fields)
        assert (error.status, named in error.message) == (400, True), error


VALUES = st.sampled_from(["a", "b", DEFAULT, "conversation"])
FIELDS = st.sampled_from(["appId", "tenantId", "agentId", "runId", "scopeType"])
FILTERS = st.recursive(
    st.fixed_dictionaries({"op": st.just("eq"), "field": FIELDS, "value": VALUES})
    | st.fixed_dictionaries({"op": st.just("in"), "field": FIELDS, "values": st.lists(VALUES, min_size=1)})
    | st.fixed_dictionaries({"op": st.just("exists"), "field": FIELDS}),
    lambda inner: (
        st.fixed_dictionaries({"op": st.just("not"), "condition": inner})
        | st.fixed_dictionaries({"op": st.sampled_from(["and", "or"]), "conditions": st.lists(inner, min_size=1)})
    ),
    max_leaves=6,
)


@given(fields=FILTERS)
def test_the_index_is_asked_for_exactly_the_scopes_that_a_filter_admits(backend, fields):
    given_filter = ScopeFilter.model_validate(fields)
    condition = condition_of(given_filter, Tenant("store", "a", DEFAULT))
    for agent in ("a", "b", DEFAULT):
        for run in ("a", "b", DEFAULT):
            assert condition.holds(agent, run) == given_filter.admits(Scope("a", DEFAULT, agent, run))
