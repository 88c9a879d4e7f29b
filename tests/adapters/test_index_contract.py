"""What every `SearchIndex` promises."""

from dataclasses import replace

import numpy as np
import pytest

from dreamstore.adapters.embedded_index.index import EmbeddedIndex
from dreamstore.core import bm25
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, OutOfTime
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Among, Combined, TermStatistics
from tests.support.index_documents import SPACE, document, found, heading, query, search, soon, write


@pytest.fixture(params=["embedded", pytest.param("opensearch", marks=pytest.mark.servers)])
def open_index(request, tmp_path):
    """Opens the test's one index, as often as it is called."""
    if request.param == "opensearch":
        return request.getfixturevalue("open_opensearch_index")

    def embedded(space=SPACE):
        index = EmbeddedIndex(tmp_path / "index.sqlite", space)
        request.addfinalizer(index.close)
        return index

    return embedded


@pytest.fixture
def index(open_index):
    return open_index()


def test_an_empty_index_finds_nothing(index):
    matches = search(index, "t1")
    assert (list(matches.by_vector), list(matches.by_terms), matches.statistics) == ([], [], TermStatistics())


def test_asking_for_nothing_is_harmless(index):
    index.write("t1", [], [], soon())
    assert index.search([], soon()) == []
    assert index.revisions("t1", [], soon()) == {}


def test_vectors_rank_by_falling_cosine_however_far_they_are(index):
    write(index, "t1", [document(f"d{degrees}", degrees=degrees) for degrees in (90, 10, 180, 40, 135)])
    assert list(search(index, "t1").by_vector) == ["d10", "d40", "d90", "d135", "d180"]
    assert list(search(index, "t1", degrees=170, limit=2).by_vector) == ["d180", "d135"]


def test_terms_rank_by_falling_bm25(index):
    texts = {
        "both": "kiln glaze",
        "rare": "glaze pot",
        "twice": "kiln kiln",
        "once": "kiln pot",
        "long": "kiln pot pot pot pot pot",
        "neither": "pot",
    }
    write(index, "t1", [document(ref, text) for ref, text in texts.items()])
    matches = search(index, "t1", "kiln glaze")
    counted = matches.statistics
    scores = [
        bm25.score(
            ["kiln", "glaze"], texts[ref].split(), counted.documents, counted.total_terms, counted.documents_with
        )
        for ref in matches.by_terms
    ]
    assert list(matches.by_terms) == ["both", "rare", "twice", "once", "long"]
    assert scores == sorted(scores, reverse=True)
    assert list(search(index, "t1", "kiln glaze", limit=2).by_terms) == ["both", "rare"]


def test_a_query_without_terms_searches_only_the_vector(index):
    write(index, "t1", [document("d")])
    matches = search(index, "t1", "")
    assert (list(matches.by_vector), list(matches.by_terms), matches.statistics) == (["d"], [], TermStatistics())


def test_a_document_without_terms_is_found_by_its_vector(index):
    write(index, "t1", [document("d", "")])
    matches = search(index, "t1")
    assert (list(matches.by_vector), list(matches.by_terms), matches.statistics) == (["d"], [], TermStatistics(1, 0))


def test_tenants_never_cross(index):
    tenants = ["t1", "t10", "T1", "t1 ", "t*", "s\x01t1\x01", "s\x01t1\x01x\x01", "租户"]
    for number, tenant in enumerate(tenants):
        write(index, tenant, [document("same", revision=str(number)), document(f"own{number}")])
    write(index, "t1", deletes=["same", "own1"])
    assert found(index, "t1") == ["own0"]
    for number, tenant in list(enumerate(tenants))[1:]:
        assert found(index, tenant) == [f"own{number}", "same"]
        assert index.revisions(tenant, ["same", "own0"], soon()) == {"same": str(number)}


def test_a_tenant_and_a_ref_never_run_together(index):
    write(index, "a\x01b", [document("c")])
    write(index, "a", [document("b\x01c")])
    assert (found(index, "a\x01b"), found(index, "a")) == (["c"], ["b\x01c"])


def test_refs_come_back_as_they_were_written(index):
    refs = ["mem\x01a\x01r\x01id\x01", 'a/b?c#"d"\\', "line\nbreak", "花生🥜", "007", "x" * 1024]
    write(index, "t" * 2048, [document(ref) for ref in refs])
    assert found(index, "t" * 2048) == sorted(refs)


def test_every_filter_holds_on_both_arms(index):
    documents = [
        document("plain", at_ms=100),
        document("message", kind="message", at_ms=100),
        document("agent", agent="a1", at_ms=200),
        document("run", run="r1", at_ms=300),
        document("swapped", agent="r", run="a", at_ms=-5),
        document("unnamed", agent="", run="", at_ms=400),
        document("tax", metadata={"topic": "tax", "year": "2024"}, at_ms=500),
        document("hobby", metadata={"topic": "hobby", "year": "2024", "agent": "a1"}, at_ms=500),
        document("joined", metadata={"a=b": "c", "a.b": ""}, at_ms=1_800_000_000_001),
    ]
    write(index, "t1", documents)
    expected = [
        ({"kind": "message"}, ["message"]),
        ({"agent": "a1"}, ["agent"]),
        ({"run": "r1"}, ["run"]),
        ({"agent": "r", "run": "a"}, ["swapped"]),
        ({"agent": "a1", "run": "r1"}, []),
        ({"agent": ""}, ["unnamed"]),
        ({"agent": "*"}, []),
        ({"metadata": {"topic": "tax"}}, ["tax"]),
        ({"metadata": {"topic": "Tax"}}, []),
        ({"metadata": {"year": "2024"}}, ["hobby", "tax"]),
        ({"metadata": {"year": "2024", "topic": "hobby"}}, ["hobby"]),
        ({"metadata": {"year": "tax"}}, []),
        ({"metadata": {"a": "b=c"}}, []),
        ({"metadata": {"a.b": ""}}, ["joined"]),
        ({"min_at_ms": 200, "max_at_ms": 300}, ["agent", "run"]),
        ({"max_at_ms": 0}, ["swapped"]),
        ({"min_at_ms": 0, "max_at_ms": 199}, ["plain"]),
        ({"min_at_ms": 1_800_000_000_001}, ["joined"]),
        ({"min_at_ms": 1_800_000_000_002}, []),
    ]
    assert [(selection, found(index, "t1", **selection)) for selection, _ in expected] == expected


def test_filters_apply_before_the_limit(index):
    better = [document(f"d{number}", "kiln kiln") for number in range(300)]
    write(index, "t1", [*better, document("wanted", "kiln pot pot", 170, run="r1", metadata={"k": "v"}, at_ms=9)])
    for selection in ({"run": "r1"}, {"metadata": {"k": "v"}}, {"min_at_ms": 9}):
        assert found(index, "t1", limit=1, **selection) == ["wanted"]


def test_a_term_is_only_ever_a_term(index):
    terms = ["*", '"', "c++", "c", "C", "AND", "(b", "field:value", "k*", "kiln", "\\", "花生", "花", "🥜", "é" * 64]
    write(index, "t1", [document(f"d{number}", term) for number, term in enumerate(terms)])
    for number, term in enumerate(terms):
        matches = search(index, "t1", term)
        assert (list(matches.by_terms), matches.statistics.documents_with) == ([f"d{number}"], {term: 1})


def test_the_largest_query_is_answered(index):
    write(index, "t1", [document(f"d{number}", f"w{number % 64}", number / 2) for number in range(256)])
    matches = search(index, "t1", " ".join(f"w{number}" for number in range(64)), limit=200)
    assert (len(set(matches.by_vector)), len(set(matches.by_terms))) == (200, 200)
    assert matches.statistics == TermStatistics(256, 256, {f"w{number}": 4 for number in range(64)})


def test_queries_are_answered_in_order(index):
    write(index, "t1", [document("memory"), document("message", "glaze", kind="message")])
    write(index, "t2", [document("other")])
    queries = [query("t1", ""), query("t1", "glaze", kind="message"), query("t3"), query("t2")]
    answers = [(list(matches.by_vector), list(matches.by_terms)) for matches in index.search(queries, soon())]
    assert answers == [(["memory"], []), (["message"], ["message"]), ([], []), (["other"], ["other"])]


def test_repeating_a_write_changes_nothing(index):
    for _ in range(3):
        write(index, "t1", [document("d"), document("e")], ["gone"])
        assert found(index, "t1") == ["d", "e"]
        assert search(index, "t1").statistics == TermStatistics(2, 2, {"kiln": 2})


def test_a_put_replaces_the_whole_document(index):
    write(index, "t1", [document("d", "kiln", 0, metadata={"k": "v"}), document("e", "pot", 45)])
    assert list(search(index, "t1").by_vector) == ["d", "e"]
    write(index, "t1", [document("d", "glaze glaze", 90, revision="2")])
    matches = search(index, "t1", "kiln")
    assert (list(matches.by_vector), list(matches.by_terms)) == (["e", "d"], [])
    assert search(index, "t1", "kiln glaze").statistics == TermStatistics(2, 3, {"glaze": 1})
    assert found(index, "t1", "glaze", metadata={"k": "v"}) == []


def test_a_document_that_changes_kind_leaves_the_old_one(index):
    write(index, "t1", [document("d")])
    assert found(index, "t1") == ["d"]
    write(index, "t1", [document("d", kind="message", revision="2")])
    assert (found(index, "t1"), found(index, "t1", kind="message")) == ([], ["d"])


def test_the_last_put_of_a_ref_wins_within_one_write(index):
    write(index, "t1", [document("d", revision="1"), document("d", "glaze", revision="2")], ["d"])
    assert search(index, "t1", "kiln glaze").statistics == TermStatistics(1, 1, {"glaze": 1})


def test_a_deleted_document_is_gone_and_an_absent_one_is_no_error(index):
    write(index, "t1", deletes=["never"])
    write(index, "t1", [document("d"), document("e")])
    assert found(index, "t1") == ["d", "e"]
    write(index, "t1", deletes=["d", "never"])
    assert found(index, "t1") == ["e"]
    assert search(index, "t1").statistics == TermStatistics(1, 1, {"kiln": 1})


def test_revisions_name_only_the_documents_that_exist(index):
    write(index, "t1", [document("d", revision="7"), document("e", kind="message", revision="x\x01y"), document("f")])
    assert index.revisions("t1", {"d", "e", "absent"}, soon()) == {"d": "7", "e": "x\x01y"}


def test_statistics_cover_the_tenant_and_kind_whatever_the_other_filters(index):
    write(index, "t10", [document("d", "kiln glaze unheard")])
    documents = [document("d", "kiln kiln pot"), document("e", "kiln glaze", run="r1"), document("f", "pot")]
    write(index, "t1", [*documents, document("g", "kiln unheard", kind="message")])
    for selection in ({}, {"run": "r1"}, {"agent": "nobody"}, {"min_at_ms": 1}, {"metadata": {"k": "v"}}):
        statistics = search(index, "t1", "kiln glaze unheard", **selection).statistics
        assert statistics == TermStatistics(3, 6, {"kiln": 2, "glaze": 1})


def test_documents_outlast_the_adapter(open_index):
    write(open_index(), "t1", [document("d")])
    assert found(open_index(), "t1") == ["d"]


@pytest.mark.parametrize("other", [EmbeddingSpace("test/other", 8), EmbeddingSpace("test/compass", 4)], ids=str)
def test_another_embedding_space_is_refused_and_harms_nothing(open_index, other):
    write(open_index(), "t1", [document("d")])
    vector = heading(0)[: other.dimension]
    uses = [
        lambda index: index.search([replace(query("t1"), vector=vector)], soon()),
        lambda index: index.write("t1", [document("e", vector=vector)], ["d"], soon()),
    ]
    for use in uses:
        with pytest.raises(Misconfigured, match="set DREAMSTORE_EMBEDDING_MODEL back to what it was") as refusal:
            use(open_index(other))
        assert str(SPACE) in str(refusal.value)
        assert str(other) in str(refusal.value)
    assert found(open_index(), "t1") == ["d"]


def test_a_vector_of_the_wrong_size_is_refused(index):
    with pytest.raises(Misconfigured, match="4 dimensions"):
        index.write("t1", [document("d", vector=heading(0)[:4])], [], soon())
    with pytest.raises(Misconfigured, match="4 dimensions"):
        index.search([replace(query("t1"), vector=heading(0)[:4])], soon())


def test_no_work_starts_after_the_deadline(index):
    with pytest.raises(OutOfTime):
        index.write("t1", [document("d")], [], Deadline.after(0))
    with pytest.raises(OutOfTime):
        index.search([query("t1")], Deadline.after(0))
    with pytest.raises(OutOfTime):
        index.revisions("t1", ["d"], Deadline.after(0))


def test_a_small_tenant_is_not_starved_by_a_large_one(index):
    vectors = heading(0) + np.random.default_rng(1).normal(0, 0.05, (10_000, SPACE.dimension)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    large = [document(f"large{number}", "kiln kiln", vector=vector) for number, vector in enumerate(vectors)]
    small = [document(f"small{number}", "kiln pot pot", 60 + number) for number in range(3)]
    write(index, "t10", large[:5000])
    write(index, "t1", small)
    write(index, "t10", large[5000:])
    assert found(index, "t1") == ["small0", "small1", "small2"]
    assert search(index, "t1").statistics == TermStatistics(3, 9, {"kiln": 3})
    assert search(index, "t10").statistics == TermStatistics(10_000, 20_000, {"kiln": 10_000})


def test_a_large_neighbour_does_not_sway_the_order_of_terms(index):
    common = [document(f"common{number}", "kiln pot") for number in range(20)]
    write(index, "t1", [*common, document("rare", "glaze clay")])
    write(index, "t10", [document(f"d{number}", "glaze", number) for number in range(2000)])
    assert list(search(index, "t1", "kiln pot glaze", limit=1).by_terms) == ["rare"]


def test_revisions_are_read_for_any_number_of_refs(index):
    write(index, "t1", [document("d0"), document("d10500", revision="2")])
    assert index.revisions("t1", [f"d{number}" for number in range(10_501)], soon()) == {"d0": "1", "d10500": "2"}


def test_metadata_of_any_shape_and_size_is_matched_exactly(index):
    metadata = {"": "", "_id": '"}\n{"', "a.b": "*", "a": "é" * 40_000, **{f"k{number}": "v" for number in range(50)}}
    write(index, "t1", [document("d", metadata=metadata), document("e", metadata={"a": "é" * 39_999})])
    assert found(index, "t1", metadata=metadata) == found(index, "t1", metadata={"a": "é" * 40_000}) == ["d"]


def test_matches_tell_each_cosine_and_which_terms_each_document_holds(index):
    write(index, "t1", [document("near", "kiln kiln glaze"), document("far", "pot glaze", 120)])
    matches = search(index, "t1", "glaze unheard kiln")
    assert matches.by_vector == pytest.approx({"near": 1, "far": -0.5}, abs=1e-3)
    assert matches.by_terms == {"near": {"kiln", "glaze"}, "far": {"glaze"}}
    last = " ".join([*(f"w{number}" for number in range(63)), "pot"])
    assert search(index, "t1", last).by_terms == {"far": {"pot"}}


def test_a_condition_on_scopes_holds_on_both_arms(index):
    scopes = [(agent, run) for agent in "ab" for run in "abc"]
    write(index, "t1", [document(agent + run, agent=agent, run=run) for agent, run in scopes])
    agent_a, run_a_or_b = Among("agent", frozenset("a")), Among("run", frozenset("ab"))
    simple = [agent_a, run_a_or_b, *(Combined(of) for of in ("all", "any", "none"))]
    pairs = [Combined(of, [agent_a, other]) for of in ("all", "any", "none") for other in simple[1:]]
    for condition in [*simple, *pairs, *(Combined("none", [pair]) for pair in pairs)]:
        wanted = [agent + run for agent, run in scopes if condition.holds(agent, run)]
        assert found(index, "t1", scopes=condition) == wanted, condition
    assert found(index, "t1", scopes=run_a_or_b, agent="b") == ["ba", "bb"]
