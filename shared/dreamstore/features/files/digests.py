"""What a search knows of a file: the meaning of its opening, and its words."""

import regex

OPENING_LENGTH = 2000
MAX_DIGEST_LENGTH = 32_000
SUMMARY_LENGTH = 200

_WORD = regex.compile(r"\w+")


def opening(text: str) -> str:
    """What is embedded. Models refuse blank text."""
    return text.strip()[:OPENING_LENGTH] or "(empty)"


def digest_text(text: str) -> str:
    """Past the opening each word is kept once, so that a long file costs a search little more than a short one."""
    text = text.strip()
    later = dict.fromkeys(word[0] for word in _WORD.finditer(text) if word.end() > OPENING_LENGTH)
    return " ".join([text[:OPENING_LENGTH], *later])[:MAX_DIGEST_LENGTH]


def summary(text: str) -> str:
    line = " ".join(text[:OPENING_LENGTH].split())
    return line if len(line) <= SUMMARY_LENGTH else line[: SUMMARY_LENGTH - 1] + "…"
