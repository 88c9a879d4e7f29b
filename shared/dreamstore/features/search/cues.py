"""Signs, apart from its subject, that a memory is the kind of thing asked for. Those made of words are English."""

import re
from dataclasses import dataclass
from typing import Self

from dreamstore.core.words import content_terms, fold, sentences, terms
from dreamstore.features.memories.facts import MONTHS, Fact
from dreamstore.features.search.weights import Weights

QUESTION_MARKS = ("?", "？", "؟")

_FULL_LENGTH = 200
"""Characters. A short remark is close to many a query just because it says little else."""
_MONTHS = "|".join(MONTHS).lower()
_DATE_WORD = re.compile(rf"\b(?:(?!may (?:i|we|be|have)\b)(?:{_MONTHS})|(?:19|20)\d\d)\b")
_ASKS_WHEN = re.compile(r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|date|day)\b")
_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|(?:week|weekend|month|year)s?"
    rf"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|{_MONTHS}|(?:19|20)\d\d)\b"
)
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
        return cls(frozenset(terms(query)), frozenset(_DATE_WORD.findall(folded)), bool(_ASKS_WHEN.search(folded)))

    def factor(self, fact: Fact, weights: Weights) -> float:
        dated = bool(self.date) and self.date.issubset(fact.effective.in_words.casefold().split())
        timed = self.when and (fact.effective.source != "source_message" or bool(_TELLS_WHEN.search(fact.text.lower())))
        return (
            (1 + weights.speaker * self._names_speaker_of(fact))
            * (1 + weights.date * dated)
            * (1 + weights.when * timed)
            * (1 + weights.statement * stated_share(fact.text))
            * (1 + weights.length * min(len(fact.text) / _FULL_LENGTH, 1))
        )

    def _names_speaker_of(self, fact: Fact) -> bool:
        signed = _SIGNATURE.match(fact.text)
        return not self.terms.isdisjoint(content_terms(f"{fact.speaker} {signed[1] if signed else ''}"))


def asks(text: str) -> bool:
    return any(mark in text for mark in QUESTION_MARKS)


def stated_share(text: str) -> float:
    """How much of a text tells something, as against asking it."""
    if not asks(text):
        return 1
    return sum(len(s) for s in sentences(text.rstrip()) if not s.rstrip().endswith(QUESTION_MARKS)) / len(text)
