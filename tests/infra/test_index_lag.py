"""The service on an index that is a minute behind, as OpenSearch Serverless can be."""

import pytest

from dreamstore.adapters.opensearch.connection import connect
from dreamstore.adapters.opensearch.index import OpenSearchIndex
from dreamstore.features.indexing.finder import MAX_PENDING
from tests.support.faults import LaggingIndex, Ledger

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])

LAG_SECONDS = 60


@pytest.fixture(params=["embedded", pytest.param("opensearch", marks=pytest.mark.servers)])
def refresh(request, service, embedder):
    """Makes the index show what has been written to it. Nothing else does."""
    if request.param == "embedded":
        service.wiring.index = index = LaggingIndex(service.wiring.index)
        index.lag_seconds = LAG_SECONDS
        yield index.refresh
        return
    url, http, name = map(request.getfixturevalue, ("opensearch_url", "opensearch_http", "opensearch_index_name"))
    service.wiring.index = index = OpenSearchIndex(connect(url, "none"), name, embedder.space, LAG_SECONDS)
    index.ensure()
    http.put(f"/{name}/_settings", json={"refresh_interval": "-1"}).raise_for_status()
    yield lambda: http.post(f"/{name}/_refresh").raise_for_status()
    index.close()


def test_a_memory_is_found_all_the_while_and_its_marker_goes_only_once_it_shows(service, refresh):
    ledger = Ledger(service)
    service.add("My bike is green.")

    for _ in range(4):
        assert service.found("bike") == ["My bike is green."]
        service.advance(LAG_SECONDS / 4)
        assert "dirty" in ledger.kinds()
    refresh()
    service.advance(LAG_SECONDS)

    assert "dirty" not in ledger.kinds()
    assert service.found("bike") == ["My bike is green."]


def test_what_was_deleted_or_replaced_never_shows(service, refresh):
    ledger = Ledger(service)
    cigars, bike = service.add("I smoke cigars.", "My bike is green.")["memoryIds"]
    refresh()
    service.advance(LAG_SECONDS)

    service.call("DeleteMemory", memoryId=cigars)
    service.call("UpdateMemory", memoryId=bike, text="My bike is red.")

    for _ in range(3):
        reply = service.search("cigars and a green bike", includeEvidence=True)
        assert [hit["unit"]["text"] for hit in reply["results"]] == ["My bike is red."]
        assert "cigars" not in str(reply["evidence"])
        service.advance(LAG_SECONDS)
        assert "dirty" in ledger.kinds()
    refresh()
    service.advance(LAG_SECONDS)
    assert "dirty" not in ledger.kinds()
    assert service.found("cigars and a green bike") == ["My bike is red."]


def test_search_warns_when_more_is_unindexed_than_it_can_read(service, refresh):
    for first in range(0, MAX_PENDING, 20):
        service.add(*(f"Locker {number} is mine." for number in range(first, first + 20)))
    assert "warnings" not in service.search("locker", enableRerank=False)

    service.add("My bike is green.")

    reply = service.search("bike", enableRerank=False)
    assert reply["results"][0]["unit"]["text"] == "My bike is green."
    assert f"newest {MAX_PENDING}" in reply["warnings"][0]
    refresh()
    service.advance(LAG_SECONDS)
    assert "warnings" not in service.search("bike", enableRerank=False)
