"""docs/guarantees.md names only tests that exist."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/guarantees.md").read_text("utf-8")
NAMED = re.compile(r"\[`(test_\w+)`\]\(\.\./(tests/[\w/]+\.py)\)")


def test_each_named_test_is_in_the_file_that_it_links_to():
    named = NAMED.findall(PAGE)

    assert len(named) == PAGE.count("`test_")
    assert [name for name, path in named if f"\ndef {name}(" not in (ROOT / path).read_text("utf-8")] == []


def test_each_promise_names_a_test():
    tables = re.findall(r"\| Promise \| Held by \|\n\|---\|---\|\n((?:\|.*\n)+)", PAGE)

    assert tables
    assert [row for table in tables for row in table.splitlines() if not NAMED.search(row)] == []
