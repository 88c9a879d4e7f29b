"""A sorted key-value table, shaped and limited like DynamoDB so that what works locally works deployed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Protocol

MAX_ROW_BYTES = 400 * 1024
MAX_PARTITION_KEY_BYTES = 2048
MAX_SORT_KEY_BYTES = 1024
MAX_WRITE_ACTIONS = 100
MAX_WRITE_BYTES = 4 * 1024 * 1024
MAX_PAGE_BYTES = 1024 * 1024


class Key(NamedTuple):
    partition: str
    sort: str


class Due(NamedTuple):
    """A row's place in the table's one secondary index, which holds unfinished work only."""

    shard: int
    at_ms: int


@dataclass(frozen=True, slots=True)
class Row:
    key: Key
    revision: str
    """Random and new at each write, so a row that is deleted and made again is never taken for unchanged."""
    data: str
    due: Due | None = None
    expires_at: int | None = None
    """Unix seconds after which the table may drop the row. It does so late, so readers check too."""


class Expect(Enum):
    ANYTHING = "anything"
    ABSENT = "absent"


Condition = Expect | str
"""What a write requires of the stored row: a string is the revision that it must have."""


@dataclass(frozen=True, slots=True)
class Put:
    row: Row
    expect: Condition = Expect.ANYTHING

    @property
    def key(self) -> Key:
        return self.row.key


@dataclass(frozen=True, slots=True)
class Delete:
    key: Key
    expect: Condition = Expect.ANYTHING


@dataclass(frozen=True, slots=True)
class Check:
    key: Key
    expect: Condition


Action = Put | Delete | Check


@dataclass(frozen=True, slots=True)
class Range:
    """The rows of a partition whose sort key starts with `prefix`, in UTF-8 byte order."""

    partition: str
    prefix: str = ""
    after: str | None = None
    """Start past this sort key, in the direction of travel. It starts with `prefix` and need not exist."""
    descending: bool = False


@dataclass(frozen=True, slots=True)
class RowPage:
    rows: Sequence[Row]
    more: bool
    """Whether rows may follow the last one. Never true of an empty page."""


class WriteConflict(Exception):
    """A condition failed or another transaction got in the way. Nothing was written: read again and retry."""


class LimitExceeded(Exception):
    """A write broke one of the table's limits, or named a row twice. This is a bug in the caller."""


class Table(Protocol):
    """Safe to share between threads. Reads are consistent, apart from `due`.

    A backend that is down or full raises `Unavailable`, and one that is overloaded raises `Throttled`.
    """

    def get(self, keys: Collection[Key]) -> dict[Key, Row]:
        """Read any number of rows in one round trip's time. Absent rows are left out."""

    def query(self, within: Range, limit: int) -> RowPage:
        """Read up to `limit` rows, stopping early once the page passes `MAX_PAGE_BYTES`."""

    def due(self, shard: int, until_ms: int, limit: int, after: tuple[int, Key] | None = None) -> list[tuple[int, Key]]:
        """List the due times and keys at or before `until_ms`, earliest first, past the entry `after`.

        Fewer than `limit` means that there are no more. The index may lag: read a row before acting on it.
        """

    def write(self, actions: Sequence[Action]) -> None:
        """Apply all the actions durably, or none."""

    def scrub_soon(self) -> None:
        """Have `scrub` run in the background, for a request that has deleted text and cannot wait for it."""

    def scrub(self) -> bool:
        """Clear what deleted rows left in files of our own. False means that it must be tried again later."""
