"""SearchItems, on stored files and on views."""

from dreamstore.features.files import searching
from tests.support.api import everywhere, scope
from tests.support.faults import sqlite_only


def found(files, query, **fields):
    return [hit["path"] for hit in files.call("SearchItems", query=query, **fields)["items"]]


def test_a_file_is_found_by_its_meaning_its_path_or_a_word_at_its_end(current):
    drinks = current.write("/one.md", "# Morning\n\nPrefers a latte with oat milk.")
    current.write("/two.md", "The release train leaves on Fridays. " * 2000 + "Ask Quillon.")
    current.write("/zanzibar.md", "")
    current.write("/foreign.md", "Which coffee does the user drink?", scope=scope("t10"))

    [hit] = current.call("SearchItems", query="Which coffee does the user drink?", topK=1)["items"]

    assert hit["summary"] == "# Morning Prefers a latte with oat milk."
    assert all(hit[name] == drinks[name] for name in ("itemId", "scope", "path", "latestVersionId", "latestSeq"))
    assert 0 < hit["similarity"] <= hit["score"] <= 1
    assert found(current, "quillon")[0] == "/two.md"
    assert found(current, "zanzibar")[0] == "/zanzibar.md"


@sqlite_only
def test_search_follows_renames_and_deletes_and_obeys_thresholds(current):
    item_id = current.write("/a.md", "Prefers a latte.")["itemId"]
    current.call("UpdateItem", itemId=item_id, path="/b.md")
    [hit] = current.call("SearchItems", query="latte")["items"]

    assert hit["path"] == "/b.md"
    assert found(current, "latte", thresholds={"minSimilarity": hit["similarity"] + 0.001}) == []
    assert found(current, "latte", thresholds={"minScore": hit["score"] + 0.001}) == []
    assert found(current, "latte", thresholds={"minScore": hit["score"]}) == ["/b.md"]
    current.call("DeleteItem", itemId=item_id)
    assert found(current, "latte") == []


@sqlite_only
def test_scopes_that_a_filter_rejects_do_not_crowd_out_the_others(current, monkeypatch):
    monkeypatch.setattr(searching, "_PER_ARM", 2)
    for number in range(3):
        current.write(f"/{number}.md", "latte")
    current.write("/wanted.md", "Takes tea, and on rare days a latte.", scope=scope(run="r2"))

    only = {"op": "eq", "field": "runId", "value": "r2"}

    assert found(current, "latte", scope=everywhere(), filter=only) == ["/wanted.md"]


@sqlite_only
def test_a_view_is_found_through_its_live_memories(views):
    views.add("My sister is called Odile.")
    [bees] = views.add("I keep bees on the roof.", scope=scope(run="r2"))["memoryIds"]

    best, _ = views.call("SearchItems", scope=everywhere(), query="beekeeping")["items"]

    assert best["summary"] == "I keep bees on the roof."
    assert "bees" in views.call("GetItem", scope=best["scope"], itemId=best["itemId"], view="full")["content"]
    views.call("DeleteMemory", memoryId=bees, scope=None)
    assert "bees" not in str(views.call("SearchItems", scope=everywhere(), query="beekeeping"))
