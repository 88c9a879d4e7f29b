"""Signs, apart from its subject, that a memory is the kind of thing asked for. Those made of words are English."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from dreamstore.core.words import QUESTION_MARKS, content_terms, fold, sentences, terms
from dreamstore.features.memories.facts import MONTHS, Fact
from dreamstore.features.search.weights import Weights

_FULL_LENGTH = 200
"""Characters. A short remark is close to many a query just because it says little else."""
_MONTHS = "|".join(MONTHS).lower()
_DATE_WORD = re.compile(rf"\b(?:(?!may (?:i|we|be|have)\b)(?:{_MONTHS})|(?:19|20)\d\d)\b")
_ASKS_WHEN = re.compile(r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|date|day)\b")
_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|(?:week|weekend|month|year)s?"
    rf"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|{_MONTHS}|(?:19|20)\d\d)\b"
)
_DETAIL = re.compile(r"\d+|(?<=[a-z] )[A-Z][a-z]")
"""A number, or a name within a sentence. One after a comma is mostly that of the person addressed."""
_ENOUGH_DETAILS = 2
_SELF = re.compile(r"\b(?:i|me|my|mine|we|our)\b")
_LISTENER = re.compile(r"\byour?\b")
_SIGNATURE = re.compile(r"([^\W\d][\w.'-]*(?: [\w.'-]+){0,2}): ")
"""How transcripts name a speaker."""


@dataclass(frozen=True, slots=True)
class Cues:
    """What a query asks for."""

    terms: frozenset[str]
    date: frozenset[str]
    when: bool

    @classmethod
    def of(cls, query: str) -> Self:
        folded = fold(query)
        # "My" names the user as a speaker, unless the query may be about what the assistant said.
        implied = ["user"] if _SELF.search(folded) and not _LISTENER.search(folded) else []
        named = frozenset([*terms(query), *implied])
        return cls(named, frozenset(_DATE_WORD.findall(folded)), bool(_ASKS_WHEN.search(folded)))

    def factor(self, fact: Fact, weights: Weights) -> float:
        dated = bool(self.date) and self.date.issubset(fact.effective.in_words.casefold().split())
        timed = self.when and (fact.effective.source != "source_message" or bool(_TELLS_WHEN.search(fact.text.lower())))
        return (
            (1 + weights.speaker * self._names_speaker_of(fact))
            * (1 + weights.date * dated)
            * (1 + weights.when * timed)
            * (1 + weights.statement * stated_share(fact.text))
            * (1 + weights.detail * min(len(_DETAIL.findall(fact.text)) / _ENOUGH_DETAILS, 1))
            * (1 + weights.length * min(len(fact.text) / _FULL_LENGTH, 1))
        )

    def _names_speaker_of(self, fact: Fact) -> bool:
        signed = _SIGNATURE.match(fact.text)
        return not self.terms.isdisjoint(_name_terms(f"{fact.speaker} {signed[1] if signed else ''}"))


@lru_cache(maxsize=256)
def _name_terms(name: str) -> frozenset[str]:
    return frozenset(content_terms(name))


@lru_cache(maxsize=128)  # Several stages of one search ask.
def questions_in(text: str) -> str:
    """The sentences that ask something."""
    if not any(mark in text for mark in QUESTION_MARKS):
        return ""
    return "".join(each for each in sentences(text) if each.rstrip().rstrip("!").endswith(QUESTION_MARKS))


def stated_share(text: str) -> float:
    """How much of a text tells something, as against asking it."""
    return 1 - len(questions_in(text)) / (len(text) or 1)
