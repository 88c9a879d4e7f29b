"""RFC 3339 text and Unix milliseconds."""

import re
from datetime import UTC, datetime, timedelta

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
DAY_MS = 24 * 60 * MINUTE_MS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d{1,12})?(?P<offset>[Zz]|[+-]\d\d:[0-5]\d)?", re.ASCII)
_YEARS = range(2, 9999)  # A year's room at each end, so that date arithmetic cannot overflow.


def parse_time(text: str) -> datetime:
    """Keep the writer's offset, which decides what "yesterday" means."""
    shape = _RFC_3339.fullmatch(text)
    if not shape:
        raise ValueError("must be an RFC 3339 time, such as 2026-05-13T10:00:00Z")
    if not shape["offset"]:
        raise ValueError("needs an offset, such as Z or +02:00")
    if text[17:19] == "60":  # A leap second, which RFC 3339 allows and Unix time does not have.
        text = f"{text[:17]}59{text[19:]}"
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError as error:
        raise ValueError("is not a real date and time") from error
    if moment.year not in _YEARS:
        raise ValueError(f"must fall in the years {_YEARS[0]} to {_YEARS[-1]}")
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def format_time(moment: datetime) -> str:
    """A time that a user gave, with its offset."""
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def format_ms(ms: int) -> str:
    """A time that the server took. All have one length, so they sort as text."""
    return from_ms(ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_ms(ms: int) -> datetime:
    return _EPOCH + ms * _MILLISECOND


def within(ms: int, earliest: int | None, latest: int | None) -> bool:
    return (earliest is None or earliest <= ms) and (latest is None or ms <= latest)
