"""Keys, empty places and failures."""

import re

import pytest
from playwright.sync_api import expect

from dreamstore.features.access.keys import list_keys, revoke_key
from tests.dreams.dreaming import in_runs
from tests.support.api import scope

pytestmark = pytest.mark.servers

TEA = "I take my tea black."


def test_only_a_good_key_is_kept_and_only_until_signing_out(served, visitor, page):
    visitor.foresee(401)
    page.goto(served.url)
    for wrong in ["ds_wrong", "ключ"]:
        page.reload()
        expect(page.get_by_label("API key")).to_be_focused()
        visitor.sign_in(wrong)
        expect(visitor.alert).to_contain_text("does not accept this key")

    visitor.sign_in(f" {served.new_key()} ")
    expect(page.locator(".empty")).to_contain_text("dreamstore demo")
    page.reload()
    visitor.button("Sign out").click()
    expect(page.get_by_label("API key")).to_be_empty()
    assert page.evaluate("() => [sessionStorage.length, localStorage.length, document.cookie]") == [0, 0, ""]


def test_a_revoked_key_signs_out_and_the_next_returns_to_the_same_place(api, served, visitor):
    visitor.foresee(401)
    api.add(TEA)
    visitor.open("search")
    for key in list_keys(served.wiring.db):
        revoke_key(served.wiring.db, key.id)

    visitor.link("Memories").click()
    expect(visitor.alert).to_contain_text("revoked")
    visitor.sign_in(served.new_key())
    expect(visitor.row(TEA)).to_be_visible()


def test_a_confined_key_sees_only_its_own(api, served, visitor, page):
    visitor.foresee(403)
    api.call("CreateMemoryStore", memoryStoreName="other")
    api.add(TEA)
    api.add("I play the tuba.", scope=scope("t2"))
    visitor.open(key=served.new_key("read", store="notes", app="app", tenant="t1"))

    expect(page.locator("a.card strong")).to_have_text(["notes"])
    page.locator("a.card").click()
    expect(page.locator("a.card strong")).to_have_text(["t1"])
    visitor.open("memories", tenant="t2")
    expect(visitor.alert).to_contain_text("This key is not allowed")


def test_a_read_only_key_can_review_a_dream_but_not_apply_it(api, served, visitor, page):
    visitor.foresee(403)
    in_runs(api, TEA, TEA)
    visitor.start_dream()
    visitor.button("Sign out").click()
    visitor.sign_in(served.new_key("read"))

    page.get_by_label("Choose all").check()
    visitor.button("Apply 1 action").click()
    expect(visitor.alert).to_contain_text("This key is not allowed")
    assert api.texts() == [TEA, TEA]


def test_each_empty_view_says_what_would_fill_it(api, visitor, page):
    visitor.foresee(400)
    for view, words in [("tenants", "No tenants"), ("memories", "No memories here"), ("writes", "No writes here")]:
        visitor.open(view)
        expect(page.locator("main")).to_contain_text(words)
    visitor.open("search", q="tea")
    expect(page.locator("main")).to_contain_text("Nothing found")
    visitor.start_dream()
    expect(visitor.detail).to_contain_text("Nothing to propose")
    page.get_by_label("Goal").select_option("Write a profile")
    visitor.button("Start a Dream").click()
    expect(visitor.alert).to_contain_text("language model")


def test_what_has_gone_is_said_to_be_gone(api, visitor, page):
    visitor.foresee(404)
    written = api.add(TEA)
    api.call("DeleteMemory", memoryId=written["memoryIds"][0])

    visitor.open("memories", id=written["memoryIds"][0])
    expect(visitor.alert).to_contain_text("not found")
    visitor.open("writes", id=written["requestId"])
    expect(visitor.detail).to_contain_text("A memory that has since been deleted")
    visitor.open("nowhere")
    expect(page.locator("main")).to_contain_text("There is nothing at this address")
    api.call("DeleteMemoryStore")
    visitor.open("memories")
    expect(page.locator("main")).to_contain_text("This store has been deleted")


def test_an_outage_is_named_and_a_throttled_call_is_repeated(api, visitor, page):
    visitor.foresee("ERR_CONNECTION_REFUSED")
    visitor.foresee(429)
    api.add(TEA)
    visitor.open("search")
    page.route(re.compile("/GetMemoryStore$"), lambda route: route.abort("connectionrefused"), times=1)
    page.route(re.compile("/ListMemories$"), lambda route: route.fulfill(status=429, body="Slow down"), times=1)

    visitor.link("Memories").click()
    expect(visitor.alert).to_contain_text("The server did not answer")
    visitor.button("Try again").click()
    expect(visitor.row(TEA)).to_be_visible()
