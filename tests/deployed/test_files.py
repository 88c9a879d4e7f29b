"""Files and views on the deployed stacks, whose roles must let each function do all that it does."""

import pytest

from tests.support.api import everywhere, scope
from tests.support.deployed_ministack import eventually

pytestmark = pytest.mark.servers


def test_files_are_searched_at_once_and_deleted_on_step_functions(deployed):
    deployed.call("CreateMemoryStore", memoryStoreName="drawer", inputType="file", outputTypes=["file"])
    here = {"memoryStoreName": "drawer", "type": "memoryfile", "scope": scope()}
    anywhere = here | {"scope": everywhere()}
    deployed.call("AddItem", **here, path="/drinks.md", content="Prefers a latte, says Quillon.")
    deployed.call("AddItem", **here, path="/travel.md", content="Books a window seat.")

    assert deployed.call("SearchItems", **anywhere, query="coffee")["items"][0]["path"] == "/drinks.md"

    deployed.call("DeleteItem", **anywhere)
    eventually(lambda: not deployed.call("ListItems", **anywhere)["items"])
    assert deployed.call("SearchItems", **anywhere, query="coffee")["items"] == []
    assert any("says Quillon" in row for row in deployed.rows())
    deployed.call("DeleteItemVersions", **anywhere)
    eventually(lambda: not any("says Quillon" in row for row in deployed.rows()))


def test_a_view_shows_what_was_remembered(deployed):
    store = {"memoryStoreName": "shown"}
    deployed.call("CreateMemoryStore", **store, storageMode="file+ots")
    deployed.add("My sister keeps bees.", **store)
    here = store | {"type": "memoryfile", "scope": scope()}

    [hit] = deployed.call("SearchItems", **here, query="bees")["items"]

    assert "My sister keeps bees." in deployed.call("GetItem", **here, path=hit["path"])["content"]


def test_the_fallback_route_refuses_the_wiki(deployed):
    error = deployed.refused("GetWiki")

    assert (error.status, error.message) == (400, "GetWiki is not served: Dreamstore has no Wiki")
