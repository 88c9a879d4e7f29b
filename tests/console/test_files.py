"""Reading files, and the differences between their versions."""

import random

import pytest
from playwright.sync_api import expect

from tests.console.visitor import SHELF, write_versions

pytestmark = pytest.mark.servers


def lines(page, kind):
    return page.locator(f"tr.{kind} td:last-child")


def test_any_two_versions_can_be_compared_even_after_deletion(api, visitor, page):
    visitor.foresee(404)
    file = write_versions(api, "/list.md", "ticket\n", "ticket\nred umbrella\n", "ticket\r\nblue umbrella\n")
    visitor.open("files", store=SHELF)
    visitor.row("/list.md").click()

    expect(page.locator("pre")).to_contain_text("blue umbrella")
    expect(lines(page, "added")).to_have_text(["ticket (CRLF)", "blue umbrella"])
    expect(page.locator(".lines :is(del, ins)")).to_have_text(["red", "blue"])
    page.get_by_label("From").select_option(index=2)
    page.get_by_role("combobox", name="To", exact=True).select_option(index=1)
    expect(lines(page, "added")).to_have_text(["red umbrella"])
    expect(lines(page, "removed")).to_have_count(0)

    api.call("DeleteItem", **file)
    page.reload()
    expect(visitor.detail).to_contain_text("This file has been deleted")
    expect(lines(page, "removed")).to_have_text(["ticket", "blue umbrella"])
    page.get_by_text("Deleted files").click()
    expect(visitor.row("/list.md")).to_contain_text("Deleted")


def test_a_large_difference_is_folded_or_drawn_in_parts(api, visitor, page):
    numbers = "".join(f"{number}\n" for number in range(15_000))
    file = write_versions(api, "/big.txt", "x\n" * 40_000, numbers, numbers.replace("\n7000\n", "\nseven\n"))
    visitor.open("files", store=SHELF, id=file["itemId"])

    expect(lines(page, "gap")).to_have_text(["6,997 unchanged lines", "7,996 unchanged lines"])
    page.get_by_label("From").select_option(index=2)
    expect(visitor.detail).to_contain_text("15,000 lines added, 40,000 removed. So much differs")
    expect(page.locator(".lines tr")).to_have_count(1000)
    page.locator(".more button").click()
    expect(page.locator(".lines tr")).to_have_count(2000)


def test_the_views_of_a_memory_store_are_read_without_versions(api, visitor):
    api.call("CreateMemoryStore", memoryStoreName="both", storageMode="file+ots")
    api.add("I take my tea black.", memoryStoreName="both")
    visitor.open("files", store="both")

    visitor.rows.filter(has_not_text="/index.md").click()
    expect(visitor.detail.locator("pre")).to_contain_text("I take my tea black.")
    expect(visitor.detail).to_contain_text("no versions")


def longest_common(before, after):
    lengths = [0] * (len(after) + 1)
    for item in before:
        last = lengths[:]
        for at, other in enumerate(after):
            lengths[at + 1] = last[at] + 1 if item == other else max(last[at + 1], lengths[at])
    return lengths[-1]


def test_a_difference_rebuilds_both_sides_with_the_fewest_edits(visitor, page):
    chance = random.Random(1)
    pairs = [["".join(chance.choices("abc", k=chance.randrange(12))) for _ in range(2)] for _ in range(500)]
    visitor.open()

    edits = page.evaluate(
        """async (pairs) => {
          const { diff } = await import(new URL("diff.js", document.scripts[0].src));
          const without = (steps, kind) => steps.map((step) => (step.kind === kind ? "" : step.item)).join("");
          return pairs
            .map(([before, after]) => diff([...before], [...after]).steps)
            .map((steps) => [without(steps, "added"), without(steps, "removed"), steps.length]);
        }""",
        pairs,
    )

    assert edits == [[old, new, len(old) + len(new) - longest_common(old, new)] for old, new in pairs]
