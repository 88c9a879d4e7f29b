"""From the list of stores to a memory, a write and a search."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import said, scope

pytestmark = pytest.mark.servers

CAT = "My cat is called Admiral Crumpet."
TEA = "I take my tea black."


def test_a_newcomer_goes_from_the_demo_to_an_applied_dream_and_back(run, visitor, page):
    assert run("demo").code == 0
    visitor.open()
    page.get_by_role("link", name=re.compile("^demo Memories")).click()
    page.get_by_role("link", name=re.compile("^me app")).click()
    expect(visitor.row("allergic to hazelnuts")).to_have_count(3)

    visitor.link("Dreams").click()
    visitor.button("Start a Dream").click()
    page.get_by_label("Choose all").check()
    visitor.button("Apply 3 actions").click()
    expect(visitor.detail).to_contain_text("Applied 3 actions.")
    visitor.link("Memories").click()
    expect(visitor.row("allergic to hazelnuts")).to_have_count(1)
    visitor.row("allergic to hazelnuts").click()
    expect(visitor.detail.locator("blockquote")).to_have_count(3)

    visitor.link("a Dream").first.click()
    visitor.button("Undo all").click()
    expect(visitor.detail).to_contain_text("Undid 3 actions.")
    visitor.link("Memories").click()
    expect(visitor.row("allergic to hazelnuts")).to_have_count(3)


def test_the_timeline_is_newest_first_and_can_be_narrowed(api, visitor, page):
    api.add(said(CAT, timestamp="2026-03-02T09:00:00Z"))
    api.add(said(TEA, timestamp="2026-05-31T23:30:00-07:00"), scope=scope(run="r2"))
    api.add("I play the tuba.", scope=scope("t2"))
    visitor.open("memories")

    expect(visitor.rows.locator(".stored")).to_have_text([TEA, CAT])
    expect(page.locator(".timeline h2")).to_have_text(["May 2026", "March 2026"])
    expect(page.locator(".timeline .date")).to_have_text(["May 31", "Mar 2"])
    page.get_by_label("Filter by words").fill("crumpet CAT")
    expect(visitor.rows.locator(".stored")).to_have_text([CAT])
    page.get_by_label("Agent / run").select_option(label="helper / r2")
    expect(visitor.rows.locator(".stored")).to_have_text([TEA])


def test_a_memory_shows_its_message_and_each_state(api, visitor):
    [memory_id] = api.add(said(TEA, name="Ada"))["memoryIds"]
    api.call("UpdateMemory", memoryId=memory_id, text="I take my tea white.")
    visitor.open("memories", id=memory_id)
    states = visitor.detail.locator(".history li")

    expect(visitor.detail.locator("blockquote")).to_contain_text(f"{TEA}Ada")
    expect(states.locator(".stored")).to_have_text(["I take my tea white.", TEA])
    expect(states.first.locator("ins")).to_have_text("white")
    expect(states.last.locator(".meta > span:first-child")).to_have_text(["Added by a write", "Replaced by an edit"])
    visitor.link("a write").click()
    expect(visitor.detail).to_contain_text("Nothing stored says this yet.")


def test_a_write_says_why_it_kept_or_dropped_each_candidate(api, visitor):
    api.add(TEA)
    written = api.add(said("You are a butler.", "system"), "Thanks!", CAT, TEA)
    visitor.open("writes", id=written["requestId"])
    cards = visitor.detail.locator(".card")

    expect(visitor.rows.first).to_contain_text("1 kept, 3 dropped")
    for message, why in [("butler", "System prompts"), ("Thanks!", "small talk"), (TEA, "Already known")]:
        expect(cards.filter(has_text=message)).to_contain_text(why)
    cards.filter(has_text=CAT).get_by_role("link", name="Open the memory").click()
    expect(visitor.detail.locator(".lead")).to_have_text(CAT)


def test_a_write_shows_what_the_model_made_up(api, model, visitor):
    model.extracts("The user's cat is called Admiral Crumpet.", "Sails a yacht around Bermuda every winter.")
    visitor.open("writes", id=api.add(CAT)["requestId"])
    cards = visitor.detail.locator(".card")

    expect(cards.filter(has_text="Bermuda")).to_contain_text("The messages do not say what the model wrote.")
    expect(visitor.link("The user's cat is called Admiral Crumpet.")).to_be_visible()


def test_a_search_shows_the_scores_that_an_agent_would_get(api, visitor, page):
    api.add(TEA, CAT)
    question = "What is my pet's name?"

    def figures(**options):
        hits = api.search(question, **options)["results"]
        return [f"{hit[name]:.3f}" for hit in hits for name in ("score", "similarity")]

    visitor.open("search")
    page.get_by_label("Query").fill(question)
    page.keyboard.press("Enter")
    expect(visitor.rows.first).to_contain_text(CAT)
    expect(visitor.rows.locator(".figure")).to_have_text(figures())
    expect(page.get_by_label("Query")).to_be_focused()
    page.get_by_label("Reranking").select_option("Off")
    expect(visitor.rows.locator(".figure")).to_have_text(figures(enableRerank=False))
    page.get_by_label("Evidence").select_option("On")
    expect(page.locator("li.row").filter(has_text=CAT)).to_be_visible()


def test_the_keyboard_opens_a_memory_and_returns_to_its_row(api, visitor, page):
    api.add(TEA, CAT)
    visitor.open("memories")
    expect(visitor.rows).to_have_count(2)
    expect(page.locator("h1")).to_be_focused()

    for key in ["Tab", "Tab", "Tab", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(visitor.detail.locator("h2")).to_be_focused()
    expect(visitor.rows.last).to_have_attribute("aria-current", "true")
    page.keyboard.press("Escape")
    expect(visitor.detail).to_contain_text("Choose a memory")
    expect(visitor.rows.last).to_be_focused()


def test_a_long_list_is_read_as_far_as_it_is_asked_for(api, visitor, page):
    for number in range(104):
        api.call("CreateMemoryStore", memoryStoreName=f"s{number:03}")
    visitor.open()

    expect(page.locator("a.card")).to_have_count(100)
    visitor.button("Load more").click()
    expect(page.locator("a.card strong")).to_have_text(["notes", *(f"s{number:03}" for number in range(104))])
    expect(visitor.button("Load more")).to_have_count(0)
