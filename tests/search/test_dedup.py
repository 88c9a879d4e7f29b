"""Hiding repeats costs no further search, and spares the reranker."""

from tests.support.api import scope
from tests.support.faults import around, sqlite_only

COFFEE = "I take oat milk in my coffee."
OTHERS = ["My sister keeps bees.", "My bike is green."]


def repeat(service, times):
    for run in range(times):
        service.add(COFFEE, scope=scope(run=f"r{run}"))
    service.add(*OTHERS, scope=scope(run="other"))


def noting(calls):
    def note(original, *arguments):
        calls.append(arguments)
        return original(*arguments)

    return note


@sqlite_only
def test_nothing_is_fetched_to_replace_hidden_repeats(make_service):
    found, work = {}, {}
    for enabled in (True, False):
        service = make_service(search_semantic_dedup_enabled=enabled)
        repeat(service, 55)
        wiring, searches, reads, embeddings = service.wiring, [], [], []
        with (
            around(wiring.index, "search", noting(searches)),
            around(wiring.tables[0], "get", noting(reads)),
            around(wiring.embedder, "embed_query", noting(embeddings)),
            around(wiring.embedder, "embed_documents", noting(embeddings)),
        ):
            found[enabled] = service.found("oat milk", topK=3, enableRerank=False)
        limits = [query.limit for queries, _ in searches for query in queries]
        work[enabled] = limits, [len(keys) for (keys,) in reads], len(embeddings)

    assert found == {True: [COFFEE], False: [COFFEE] * 3}
    assert work[True] == work[False]


@sqlite_only
def test_repeats_take_none_of_the_rerankers_places(service):
    repeat(service, 35)
    calls = []

    with around(service.wiring.reranker, "relevance", noting(calls)):
        found = service.found("oat milk")

    [(_, texts, _)] = calls
    assert sorted(texts) == sorted(found) == sorted([COFFEE, *OTHERS])


@sqlite_only
def test_evidence_still_shows_the_messages_of_hidden_repeats(service):
    repeat(service, 3)

    reply = service.search("oat milk", includeEvidence=True, minSimilarity=0.4)

    assert [hit["unit"]["text"] for hit in reply["results"]] == [COFFEE]
    assert sorted(hit["unit"]["scope"]["runId"] for hit in reply["evidence"]) == ["r0", "r1", "r2"]
