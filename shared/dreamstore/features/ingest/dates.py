"""When something happened, from the words for it. Code resolves plain English; a model may resolve the rest."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import regex

from dreamstore.core.time import to_ms
from dreamstore.core.words import fold, sentences
from dreamstore.features.ingest.details import NUMBER_WORDS
from dreamstore.features.ingest.noise import is_question
from dreamstore.features.memories.facts import MONTHS, EffectiveTime, Precision

_Resolved = tuple[date, Precision]

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = {name.lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTHS |= {name[:3]: number for name, number in _MONTHS.items()} | {"sept": 9}
_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1, "day after tomorrow": 2}
_DAYS |= dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0)
_STEPS = {"last": -1, "this": 0, "next": 1}
_COUNTS = NUMBER_WORDS | {"a": 1}
_PART_OF_A_NUMBER = r"[0-9][.,/–-]|(?:twen|thir|for|fif|six|seven|eigh|nine)ty[ -]|half |hundred (?:and )?"
_COUNT = rf"(?<!{_PART_OF_A_NUMBER})(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = r"(?P<unit>day|week|month|year)"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_STEP = r"(?<!\b(?:the|my|our|your|his|its|their) )(?P<step>last|next|this(?= (?:week|month|year)))"
_COUNTED = r"words|characters|tokens|bytes|pixels|lines|rows|steps|years|ms"
_ISO = regex.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")


def stated_time(text: str, said: EffectiveTime) -> EffectiveTime | None:
    """The time that the text names, if it names exactly one."""
    found = {resolved: words for words, resolved in _mentions(text, date.fromisoformat(said.bucket))}
    if len(found) != 1:
        return None
    [(resolved, words)] = found.items()
    return _effective(resolved, words, said)


def proposed_time(words: str, proposed: str, text: str, said: EffectiveTime) -> EffectiveTime | None:
    """A model's date counts only if `text` holds the words for it, and code cannot resolve them.

    One that is just the message's own date says nothing, and is what a small model gives when it finds none.
    """
    if not words.strip() or fold(words) not in fold(text):
        return None
    if plain := stated_time(words, said):
        return plain
    if proposed != said.bucket and (parts := _ISO.fullmatch(proposed)):
        with suppress(ValueError):
            return _effective(_on(*parts.groups()), words, said)
    return None


def _effective(resolved: _Resolved, words: str, said: EffectiveTime) -> EffectiveTime:
    day, precision = resolved
    start = datetime(
        day.year, 1 if precision == "year" else day.month, day.day if precision == "day" else 1, tzinfo=UTC
    )
    anchor = {"expression": words, "reference_date": said.bucket}
    return EffectiveTime(at_ms=to_ms(start), precision=precision, source="explicit_event", anchor=anchor)


def _on(year: str, month: str | None = None, day: str | None = None) -> _Resolved:
    number = _MONTHS.get(month or "") or int(month or 1)
    return date(int(year), number, int(day or 1)), "day" if day else "month" if month else "year"


def _shifted(today: date, count: int, unit: str) -> _Resolved:
    """A week is no precision of its own, so it is widened to its month."""
    if unit in ("day", "week"):
        return today + timedelta(days=count * (7 if unit == "week" else 1)), "day" if unit == "day" else "month"
    year, month = divmod(today.year * 12 + today.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, 1), "year" if unit == "year" else "month"


def _named_day(today: date, name: str) -> _Resolved:
    return _shifted(today, _DAYS[name], "day")


def _ago(today: date, count: str, unit: str) -> _Resolved:
    return _shifted(today, -(int(count) if count.isdigit() else _COUNTS[count]), unit)


def _weekday(today: date, step: str, weekday: str) -> _Resolved:
    direction = _STEPS[step]
    return _shifted(today, direction * ((direction * (_WEEKDAYS.index(weekday) - today.weekday())) % 7 or 7), "day")


def _absolute(_today: date, **parts: str) -> _Resolved:
    return _on(**parts)


_FORMS: dict[str, Callable[..., _Resolved]] = {
    rf"(?<!(?:day|week|month|year)s? (?:from|ago) )(?P<name>{'|'.join(_DAYS)})": _named_day,
    rf"{_COUNT} {_UNIT}s? ago": _ago,
    rf"{_STEP} (?P<unit>week|month|year)": lambda today, step, unit: _shifted(today, _STEPS[step], unit),
    rf"{_STEP} (?P<weekday>{'|'.join(_WEEKDAYS)})": _weekday,
    rf"(?:{_DAY} (?:of )?)?{_MONTH},? {_YEAR}": _absolute,
    rf"{_MONTH} {_DAY},? {_YEAR}": _absolute,
    rf"{_YEAR}-(?P<month>[0-9]{{2}})-(?P<day>[0-9]{{2}})(?:t[0-9]{{2}}:[0-9:.]*[0-9]z?)?": _absolute,
    rf"in {_YEAR}(?!-|[.,][0-9]| (?:{_COUNTED})\b)": _absolute,
}
_PATTERNS = {regex.compile(rf"\b{form}\b"): resolve for form, resolve in _FORMS.items()}


def _mentions(text: str, today: date) -> Iterator[tuple[str, _Resolved]]:
    told = fold(" ".join(sentence for sentence in sentences(text) if not is_question(sentence)))
    for pattern, resolve in _PATTERNS.items():
        for match in pattern.finditer(told):
            with suppress(ValueError, OverflowError):
                yield match[0], resolve(today, **match.groupdict())
