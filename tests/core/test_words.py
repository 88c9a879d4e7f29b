"""Text as words and search terms."""

from hypothesis import given
from hypothesis import strategies as st

from dreamstore.core.words import terms, words

PIECES = st.sampled_from(["C", "c++", "#", "+", "'", "_", "7", " ", "Runs"]) | st.characters(max_codepoint=127)


@given(st.lists(PIECES).map("".join))
def test_ascii_text_splits_as_it_does_beside_any_other(text):
    assert [*words(text), "ж"] == words(f"{text} ж")
    assert [*terms(text), "ж"] == terms(f"{text} ж")
