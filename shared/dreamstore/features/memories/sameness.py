"""When two memories say the same thing.

Vectors cannot decide it: "gate 14" and "gate 41", or a sentence and its negation, are closer than most paraphrases.
So the words must agree, in order, apart from the few that add nothing.
"""

from functools import lru_cache

import regex

from dreamstore.core.words import fold, words
from dreamstore.features.memories.facts import Fact

NEGATIONS = frozenset({"not", "no", "never", "nor", "neither", "none", "nobody", "nothing", "without", "hardly"})

_EMPHASIS = frozenset({"always", "really", "just", "very", "definitely", "actually"})
_ARTICLE = regex.compile(r"\b(?:[Tt]he|an?|^An?)\s+(?=\w)")
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "'m": " am"}
_CONTRACTIONS |= {"'re": " are", "'ve": " have", "'ll": " will"}
_CONTRACTION = regex.compile(r"(?:\L<short>)\b", short=list(_CONTRACTIONS))
_SYMBOL = regex.compile(r"([\p{Sc}\p{Sm}%?¿]|(?<!\w)[-.](?=\d)|(?<=\d)[.,:/](?=\d)|(?<=\b\w)-(?!\w))")


def spelled_out(text: str) -> str:
    """Folded, and with contractions expanded, so that a negation is a word of its own."""
    return _CONTRACTION.sub(lambda short: _CONTRACTIONS[short[0]], fold(text))


@lru_cache(maxsize=256)  # Each text of a write is compared with several others.
def wording(text: str) -> tuple[str, ...]:
    """The words and signs that carry a text's meaning. Texts can be grouped by it."""
    pieces = _SYMBOL.split(spelled_out(_ARTICLE.sub("", text)))
    tokens = [token for at, piece in enumerate(pieces) for token in ([piece] if at % 2 else words(piece))]
    if NEGATIONS.isdisjoint(tokens):  # "Not always" is not "not".
        tokens = [token for token in tokens if token not in _EMPHASIS]
    return tuple(tokens) or (text,)


def same_fact(one: Fact, other: Fact) -> bool:
    return not conflicting(one, other) and wording(one.text) == wording(other.text)


def conflicting(one: Fact, other: Fact) -> bool:
    """Whether the speakers, the stated times or the metadata tell two facts apart, whatever their words."""
    dated = {one.effective.source, other.effective.source} != {"source_message"}
    return (
        one.speaker != other.speaker
        or (dated and one.effective.bucket != other.effective.bucket)
        or any(other.metadata.get(name, value) != value for name, value in one.metadata.items())
    )
