"""Stored text stays text, and stays inside the page."""

import pytest
from playwright.sync_api import Error, expect

from tests.console.visitor import SHELF, write_versions
from tests.support.api import said, scope

pytestmark = pytest.mark.servers

TEXT = 'My page has <img src="x">, <b>bold</b> &amp; <script>console.error(1)</script> and ' + "ö" * 300 + "."
NAME = "<b>a&id=b#?%20 \"c'</b>".ljust(128, "W")


def test_every_view_shows_text_as_it_is_and_fits_a_phone(api, visitor, page):
    def shows(words):
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator("main .loading")).to_have_count(0)
        expect(page.locator("#app :is(b, script), main img")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360

    api.call("UpdateMemoryStore", description=TEXT)
    for run in ("r1", NAME):
        api.add(said(TEXT, name=NAME), scope=scope(NAME, NAME, run, NAME), metadata={"note": TEXT})
    file = write_versions(api, f"/{NAME}", NAME, TEXT)
    page.set_viewport_size({"width": 360, "height": 700})

    visitor.open()
    shows(TEXT)
    page.locator("a.card").filter(has_text="notes").click()
    shows(NAME)
    page.locator("a.card").click()
    shows(TEXT)
    visitor.rows.first.click()
    shows(f"note: {TEXT}")
    visitor.link("a write").click()
    shows(f"Open the memory{TEXT}{NAME}")
    visitor.link("Search").click()
    page.get_by_label("Query").fill(TEXT)
    page.keyboard.press("Enter")
    shows(TEXT)
    visitor.link("Dreams").click()
    visitor.button("Start a Dream").click()
    shows(f"After{TEXT}")
    visitor.open("files", store=SHELF, id=file["itemId"])
    shows(f"+{TEXT}")


def test_the_browser_refuses_to_read_a_string_as_markup_and_the_tests_notice(visitor, page):
    visitor.open()

    with page.expect_console_message(), pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("() => { document.body.innerHTML = '<b>bold</b>'; }")
    page.close()

    assert visitor.faults
    visitor.faults.clear()
