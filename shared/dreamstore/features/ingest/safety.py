"""The checks on what a model proposes to do with memories. Each gives the reason to refuse, or `None`."""

from collections.abc import Sequence
from itertools import combinations

import regex

from dreamstore.core.time import DAY_MS
from dreamstore.features.ingest import details
from dreamstore.features.ingest.noise import ANSWERING_ROLES
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.sameness import conflicting

_OWNER = regex.compile(r"\b(\p{Lu}\w+)['’]s\b")
_OWN_WORDS_IN_A_MERGE = 0.8
_SPAN_MS = {"day": DAY_MS, "month": 31 * DAY_MS, "year": 366 * DAY_MS}


def merge_objection(text: str, sources: Sequence[Fact]) -> str | None:
    """Why `text` may not replace all of `sources`. Their scopes, versions and number are the caller's to check."""
    for one, other in combinations(sources, 2):
        if objection := _difference(one, other):
            return objection
        if one.unit_type != other.unit_type:
            return "different_types"
        if one.metadata != other.metadata:
            return "different_metadata"
    said = " ".join(f"{source.speaker}, {source.text}" for source in sources)
    kept, numbers = details.gist(text), details.numbers(text)
    if details.is_negated(text) != details.is_negated(sources[0].text):
        return "different_polarity"
    if not all(details.gist(s.text) <= kept and details.numbers(s.text) <= numbers for s in sources):
        return "drops_detail"
    invented = numbers - details.numbers(said) or details.names(text) - details.gist(said)
    return "adds_detail" if invented or details.share(kept, details.gist(said)) < _OWN_WORDS_IN_A_MERGE else None


def repeat_objection(new: Fact, old: Fact) -> str | None:
    """Why `new` may not be dropped as a repeat of `old`."""
    if objection := _difference(new, old):
        return objection
    if not new.metadata.items() <= old.metadata.items():
        return "different_metadata"
    held = details.gist(f"{old.speaker} {old.text}")
    fresh = details.numbers(new.text) - details.numbers(old.text) or details.names(new.text) - held
    return "drops_detail" if fresh or details.share(details.gist(new.text), held) < 1 / 2 else None


def replace_objection(new: Fact, old: Fact) -> str | None:
    """Why `new` may not supersede or retract `old`. People may correct an assistant, but not each other."""
    if new.speaker != old.speaker and old.speaker not in ANSWERING_ROLES:
        return "different_speakers"
    return "different_entities" if _are_about_others(new, old) else None


def is_old_news(new: Fact, new_said_ms: int, old: Fact, old_said_ms: int) -> bool:
    """Whether `new` tells of an earlier state than `old`. A plan counts from when it was told, not when it is due."""
    latest = min(new.effective.at_ms + _SPAN_MS.get(new.effective.precision, 0), new_said_ms)
    return latest < min(old.effective.at_ms, old_said_ms)


def _difference(one: Fact, other: Fact) -> str | None:
    if one.speaker != other.speaker:
        return "different_speakers"
    if details.is_negated(one.text) != details.is_negated(other.text):
        return "different_polarity"
    if conflicting(one.changed(metadata={}), other):
        return "different_times"
    if _diverge(details.numbers(one.text), details.numbers(other.text)):
        return "different_numbers"
    lacking = _named(one) - details.gist(other.text), _named(other) - details.gist(one.text)
    return "different_entities" if all(lacking) or _are_about_others(one, other) else None


def _diverge(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one - other and other - one)


def _named(fact: Fact) -> frozenset[str]:
    return details.names(fact.text) | details.gist_of(fact.entities)


def _are_about_others(one: Fact, other: Fact) -> bool:
    return bool(_subjects(one) - details.gist(other.text) and _subjects(other) - details.gist(one.text))


def _subjects(fact: Fact) -> frozenset[str]:
    """The names that open the text or own something in it."""
    opening = [entity for entity in fact.entities if fact.text.startswith(entity)]
    return details.gist_of([*opening, *_OWNER.findall(fact.text)])
