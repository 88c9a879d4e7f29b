"""The OpenSearch index's own life on a real server: made, checked, lagging and lost."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dreamstore.adapters.opensearch import layout
from dreamstore.adapters.opensearch.connection import connect
from dreamstore.adapters.opensearch.index import OpenSearchIndex
from dreamstore.core.errors import Misconfigured
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import TermStatistics
from tests.support.index_documents import SPACE, document, found, search, soon, write

pytestmark = pytest.mark.servers


@pytest.fixture
def index(opensearch_url, opensearch_index_name):
    """Not created yet."""
    with closing(OpenSearchIndex(connect(opensearch_url, "none"), opensearch_index_name, SPACE, 1)) as index:
        yield index


@pytest.fixture
def path(opensearch_index_name):
    return f"/{opensearch_index_name}"


def test_ensuring_at_once_and_again_keeps_one_index_and_its_documents(index):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: index.ensure(), range(4)))
    write(index, "t1", [document("d")])
    index.ensure()
    assert found(index, "t1") == ["d"]


def test_another_model_is_refused_even_by_an_empty_index(open_opensearch_index):
    other = open_opensearch_index(EmbeddingSpace("test/other", SPACE.dimension))
    for use in (other.ensure, lambda: search(other, "t1")):
        with pytest.raises(Misconfigured, match="was built with test/compass"):
            use()


@pytest.mark.parametrize(
    ("mappings", "message"), [({}, "not made by Dreamstore"), ({"_meta": {"format": 2}}, "has format 2")]
)
def test_an_index_of_another_shape_is_refused(index, opensearch_http, path, mappings, message):
    opensearch_http.put(path, json={"mappings": mappings}).raise_for_status()
    for use in (index.ensure, lambda: search(index, "t1"), lambda: write(index, "t1", [document("d")])):
        with pytest.raises(Misconfigured, match=message):
            use()


def test_an_index_that_has_gone_is_reported_and_not_made_again_by_a_write(index, opensearch_http, path):
    index.ensure()
    write(index, "t1", [document("d")])
    opensearch_http.delete(path).raise_for_status()
    uses = [
        lambda: search(index, "t1"),
        lambda: index.revisions("t1", ["d"], soon()),
        lambda: index.write("t1", [document("d")], [], soon()),
    ]
    for use in uses:
        with pytest.raises(Misconfigured, match="does not exist"):
            use()
    assert opensearch_http.head(path).status_code == 404


def test_revisions_lag_exactly_as_searches_do(index, opensearch_http, path):
    index.ensure()
    write(index, "t1", [document("changed"), document("deleted")])
    opensearch_http.put(f"{path}/_settings", json={"refresh_interval": -1}).raise_for_status()
    index.write("t1", [document("changed", revision="2"), document("new")], ["deleted"], soon())
    refs = ["changed", "deleted", "new"]
    assert index.revisions("t1", refs, soon()) == {"changed": "1", "deleted": "1"}
    assert found(index, "t1") == ["changed", "deleted"]
    opensearch_http.post(f"{path}/_refresh").raise_for_status()
    assert index.revisions("t1", refs, soon()) == {"changed": "2", "new": "1"}
    assert found(index, "t1") == ["changed", "new"]


def test_statistics_are_exact_across_shards(index, opensearch_http, path):
    definition = layout.definition(SPACE, serverless=False)
    definition["settings"]["index"]["number_of_shards"] = 3
    opensearch_http.put(path, json=definition).raise_for_status()
    write(index, "t1", [document(f"d{number}", "kiln pot", number) for number in range(30)])
    matches = search(index, "t1", limit=3)
    assert (list(matches.by_vector), matches.statistics) == (["d0", "d1", "d2"], TermStatistics(30, 60, {"kiln": 30}))


def test_the_serverless_definition_is_a_valid_mapping(index, opensearch_http, path):
    """Its default engine needs native libraries that this server lacks, so no vector is written."""
    opensearch_http.put(path, json=layout.definition(SPACE, serverless=True)).raise_for_status()
    index.ensure()
    assert index.revisions("t1", ["d"], soon()) == {}
