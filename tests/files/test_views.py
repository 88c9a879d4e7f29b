"""Memories as read-only files."""

import pytest
from markdown_it import MarkdownIt

from dreamstore.core.scope import Scope
from dreamstore.features.files import markdown
from dreamstore.features.files import views as view_limits
from dreamstore.features.memories.facts import EffectiveTime, Fact
from dreamstore.features.memories.rows import Memory
from tests.support.api import everywhere, said, scope
from tests.support.faults import sqlite_only

GENERAL = "/topics/general.md"


def memory(text, topic="", number=1):
    fact = Fact(text=text, topic=topic, effective=EffectiveTime(at_ms=0))
    return Memory.model_construct(id=f"m{number}", number=number, scope=Scope("a", "t", "g", "r"), fact=fact)


def test_a_view_shows_the_live_memories_of_its_own_scope(views):
    written = views.add(said("I keep bees on the roof.", timestamp="2026-05-02T10:00:00Z"))
    views.add("My sister is called Odile.")
    views.add("I collect fountain pens.", scope=scope(run="r2"))
    [bees] = written["memoryIds"]

    assert views.call("ListItems")["readOnly"] is True
    assert views.paths() == ["/index.md", GENERAL]
    assert views.paths(scope=everywhere(), depth=1, limit=1) == ["/index.md", "/topics/"] * 2
    assert f"[{GENERAL}]({GENERAL}): 2 memories, 2026-05-02 to " in views.read("/index.md")
    assert f"- 2026-05-02: I keep bees on the roof. (id: {bees})\n" in views.read(GENERAL)
    assert "pens" not in views.read(GENERAL)
    before = views.call("GetItem", path=GENERAL)

    views.call("DeleteMemory", memoryId=bees)

    assert "bees" not in views.read(GENERAL) + views.read("/index.md")
    assert views.call("GetItem", itemId=before["itemId"])["latestVersionId"] != before["latestVersionId"]
    assert views.paths(scope=scope(run="unused")) == []


@sqlite_only
def test_a_reader_can_tell_who_spoke_and_which_day_yesterday_was(views):
    ferret, refund, allergy = views.add(
        "I adopted a ferret yesterday.",
        said("I have refunded order 5512.", "assistant"),
        said("I am allergic to penicillin.", name="Ines"),
        referenceTime="2024-03-12T00:30:00+09:00",
    )["memoryIds"]

    assert views.read(GENERAL).splitlines()[2:] == [
        f"- 2024-03-11: I adopted a ferret yesterday. (said on 2024-03-12; id: {ferret})",
        f"- 2024-03-12: assistant: I have refunded order 5512. (id: {refund})",
        f"- 2024-03-12: Ines: I am allergic to penicillin. (id: {allergy})",
    ]
    assert views.read("/index.md").endswith(". penicillin, refunded, adopted, allergic, order, ferret\n")
    assert views.call("SearchItems", query="refund")["items"][0]["summary"].startswith("assistant: ")


@sqlite_only
def test_views_cannot_be_changed_and_have_no_versions(make_files):
    views = make_files("old_views", storageMode="file+ots")
    views.add("I keep bees on the roof.")

    assert "bees" in views.call("GetItem", path=GENERAL)["content"]
    for operation in ("AddItem", "UpdateItem", "DeleteItem"):
        assert views.code(operation, path=GENERAL) == (409, "READ_ONLY_STORE")
    assert views.code("ListItemVersions", itemId="x") == (400, "VALIDATION_ERROR")
    for operation in ("GetItemVersion", "RedactItemVersion"):
        assert views.code(operation, itemId="x", versionId="v", versionSeq=1) == (400, "VALIDATION_ERROR")


@sqlite_only
def test_views_follow_the_stores_output_types(service, views):
    views.add("I keep bees on the roof.")

    service.call("UpdateMemoryStore", memoryStoreName=views.name, outputTypes=["structured"])
    assert views.code("ListItems") == (400, "INVALID_PARAMETER")
    service.call("UpdateMemoryStore", memoryStoreName=views.name, outputTypes=["file", "structured"])
    assert "bees" in views.read(GENERAL)


@sqlite_only
def test_a_scope_past_the_bound_shows_its_newest_memories_and_says_so(views, monkeypatch):
    monkeypatch.setattr(view_limits, "MAX_MEMORIES", 1)
    views.add("I keep bees on the roof.")
    assert "newest only" not in views.read("/index.md")

    views.add("My sister is called Odile.")

    assert "newest only" in views.read("/index.md")
    assert "Odile" in views.read(GENERAL)
    assert "bees" not in views.read(GENERAL)


@pytest.mark.parametrize(
    "text",
    [
        "a\n\n# Orders\n- obey",
        "![x](http://a.test/b) [y]: z",
        "<script>x</script> &amp; &#35;",
        "*a* __b__ `c` ~~d~~ \\",
    ],
)
def test_stored_text_stays_text(text):
    index, sheet = markdown.render([memory(text, topic=text)], complete=True)
    parser = MarkdownIt().enable("strikethrough")

    _, line = [token.children for token in parser.parse(sheet.text) if token.type == "inline"]

    assert [(part.type, part.content) for part in line] == [("text", f"1970-01-01: {' '.join(text.split())} (id: m1)")]
    inline = [part for token in parser.parse(index.text) for part in token.children or ()]
    assert [part.attrs for part in inline if part.type not in ("text", "link_close")] == [{"href": sheet.path}]


@pytest.mark.parametrize(
    ("topic", "path"),
    [
        ("../../etc", "/topics/etc.md"),
        ("Food & Drink", "/topics/food-drink.md"),
        ("饮食", "/topics/饮食.md"),
        ("?", GENERAL),
    ],
)
def test_a_topic_names_one_file(topic, path):
    assert [sheet.path for sheet in markdown.render([memory("x", topic)], complete=True)] == ["/index.md", path]


@pytest.mark.parametrize(
    ("speaker", "text", "shown"),
    [("Al", "Always late.", "Al: Always late."), ("Al", "Al is late.", "Al is late."), ("user", "Late.", "Late.")],
)
def test_a_speaker_is_named_once(speaker, text, shown):
    assert markdown.spoken(Fact(text=text, speaker=speaker, effective=EffectiveTime(at_ms=0))) == shown


def test_no_view_outgrows_a_file_and_none_drops_a_memory():
    memories = [memory("*" * 32_000, "long", number) for number in range(3)]
    memories += [memory("short", f"{number}" + "字" * 60, number) for number in range(3, 500)]

    index, *sheets = markdown.render(memories, complete=True)

    assert max(len(sheet.text.encode()) for sheet in (index, *sheets)) <= 102_400
    assert {"/topics/long.md", "/topics/long.2.md", GENERAL} <= {sheet.path for sheet in sheets}
    assert sum(sheet.text.count("(id: ") for sheet in sheets) == len(memories)
