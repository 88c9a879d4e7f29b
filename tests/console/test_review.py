"""Reviewing a Dream."""

import threading

import pytest
from playwright.sync_api import expect

from tests.dreams.dreaming import CONSOLIDATE, PROFILE, change, changes, in_runs

pytestmark = pytest.mark.servers

CAT = "My cat is called Admiral Crumpet."
TEA = "I take my tea black."


def test_only_the_chosen_action_is_applied_and_it_can_be_undone_by_keyboard(api, visitor, page):
    in_runs(api, CAT, CAT, TEA, TEA)
    visitor.start_dream()
    card = page.locator(".action").filter(has_text=CAT)
    expect(card.locator(".before .stored")).to_have_text([CAT, CAT])
    expect(card.locator(".after .stored")).to_have_text([CAT])
    expect(visitor.button("Apply")).to_be_disabled()

    card.get_by_role("checkbox").press("Space")
    visitor.button("Apply 1 action").press("Enter")
    expect(page.locator(".outcome")).to_have_text("Applied 1 action.")
    expect(page.locator(".outcome")).to_be_focused()
    expect(visitor.rows).to_contain_text("1 proposed, 1 applied")
    assert sorted(api.texts()) == [TEA, TEA, CAT]

    card.get_by_role("button", name="Undo").press("Enter")
    expect(card).to_contain_text("Undone")
    expect(card).to_be_focused()
    assert sorted(api.texts()) == [TEA, TEA, CAT, CAT]


def test_an_action_that_has_gone_stale_says_so(api, visitor, page):
    first, _ = in_runs(api, TEA, TEA)
    visitor.start_dream()
    api.call("UpdateMemory", memoryId=first, text="I take my tea white.")

    page.get_by_label("Choose all").check()
    visitor.button("Apply 1 action").click()
    expect(page.locator(".outcome .warn")).to_contain_text("1 could not be applied")
    expect(page.locator(".action")).to_contain_text("A memory has changed since the Dream read it.")


def test_the_words_that_a_model_changes_are_marked(api, model, visitor, page):
    in_runs(api, "I really like green tea.", "I like green tea with honey.")
    model.script(CONSOLIDATE, changes(change("MERGE", "tea", text="I like green tea with honey.")))
    visitor.start_dream()

    expect(page.locator(".before del")).to_have_text(["really"])
    expect(page.locator(".after .stored")).to_have_text("I like green tea with honey.")
    expect(page.locator(".after ins")).to_have_count(0)


def test_a_profile_is_read_and_not_applied(api, model, visitor, page):
    api.add(TEA)
    model.script(PROFILE, {"traits": [{"topic": "Drinks", "text": TEA, "sources": [1]}], "confidence": 0.9})
    visitor.open("dreams")
    page.get_by_label("Goal").select_option("Write a profile")
    visitor.button("Start a Dream").click()

    expect(page.locator(".action")).to_contain_text(TEA)
    expect(page.get_by_role("checkbox")).to_have_count(0)


def test_a_dream_under_way_can_be_cancelled(api, model, visitor):
    released = threading.Event()
    in_runs(api, "I really like green tea.", "I like green tea with honey.")
    model.script(CONSOLIDATE, lambda _: released.wait(60) and {"actions": []})
    visitor.open("dreams")
    visitor.button("Start a Dream").click()

    visitor.button("Cancel").click()
    expect(visitor.detail).to_contain_text("The Dream was asked to stop.")
    released.set()
    expect(visitor.rows).to_contain_text("Cancelled")
