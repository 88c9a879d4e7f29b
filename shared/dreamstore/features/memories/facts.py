"""What a memory says, when it holds, and why it changed."""

from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal, Self

from dreamstore.core.time import MINUTE_MS, from_ms, to_ms
from dreamstore.storage.records import Value

Precision = Literal["second", "day", "month", "year", "unknown"]
Action = Literal["ADD", "UPDATE", "DELETE", "MERGE", "RESTORE"]
UnitType = Literal["atomic_fact", "entity_fact", "temporal_anchor"]

MAX_TITLE_LENGTH = 64
MAX_KEYWORDS = 8
MAX_KEYWORD_LENGTH = 32

_ANONYMOUS = frozenset({"", "user", "assistant", "tool", "function"})
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class EffectiveTime(Value):
    at_ms: int
    """A day, month or year is held as its first instant in UTC."""
    precision: Precision = "second"
    source: Literal["explicit_event", "source_message", "manual"] = "source_message"
    offset_minutes: int = 0
    """The speaker's offset from UTC, which decides the day that an instant falls on."""
    anchor: dict[str, str] | None = None
    """The words that named the time, and what they were resolved against."""

    @classmethod
    def at(cls, moment: datetime) -> Self:
        return cls(at_ms=to_ms(moment), offset_minutes=(moment.utcoffset() or timedelta()) // timedelta(minutes=1))

    @property
    def bucket(self) -> str:
        """The speaker's calendar date, cut to the precision."""
        day = from_ms(self.at_ms + self.offset_minutes * MINUTE_MS).date().isoformat()
        return day[: {"year": 4, "month": 7}.get(self.precision, 10)]

    @property
    def in_words(self) -> str:
        """The date and, if it was stated, the day of the telling too: a search may name either."""
        dates = dict.fromkeys([self.bucket, (self.anchor or {}).get("reference_date", self.bucket)])
        return " ".join(map(_in_words, dates))

    @property
    def weekday(self) -> str:
        return f"{date.fromisoformat(self.bucket):%A}" if self.precision in ("second", "day") else ""

    @property
    def expression(self) -> str:
        return (self.anchor or {}).get("expression", "")


class Fact(Value):
    text: str
    speaker: str = ""
    effective: EffectiveTime
    unit_type: UnitType = "atomic_fact"
    title: str = ""
    keywords: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    topic: str = ""
    salience: float = 0.5
    metadata: dict[str, str] = {}  # noqa: RUF012  pydantic copies it.

    @property
    def embedded_text(self) -> str:
        return attributed(self.speaker, self.text)

    @property
    def search_text(self) -> str:
        return " ".join(
            filter(None, [self.embedded_text, self.title, *self.keywords, *self.entities, self.effective.in_words])
        )


class Cause(Value):
    """What made or ended one state of a memory."""

    by: Literal["task", "edit", "dream", "undo", "erasure"]
    id: str
    """The id of the request, task, Dream or erasure."""
    action: Action
    at_ms: int
    action_id: str | None = None
    reason: str | None = None


def attributed(speaker: str, text: str) -> str:
    """Text with its speaker's name, if there is one and the text lacks it."""
    return text if speaker in _ANONYMOUS or text.startswith(speaker) else f"{speaker}: {text}"


@lru_cache(maxsize=1024)
def _in_words(bucket: str) -> str:
    year, *rest = map(int, bucket.split("-"))
    return " ".join([*map(str, rest[1:]), *(MONTHS[month - 1] for month in rest[:1]), str(year)])
