"""The manual keeps up with the code."""

import re
from pathlib import Path

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.core.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(name):
    return (ROOT / name).read_text("utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((name, anchor))

    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read("README.md")] == []


def test_every_setting_is_described():
    described = read("docs/configuration.md") + read("docs/extraction.md")

    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in described] == []


def test_the_api_page_names_every_operation():
    assert set(OPERATIONS) - set(re.findall(r"\w+", read("docs/api.md"))) == set()
