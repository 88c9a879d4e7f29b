"""DynamoDB's limits, checked in one place so that every table adapter accepts and refuses the same things."""

from collections.abc import Sequence

from dreamstore.ports.table import (
    MAX_PARTITION_KEY_BYTES,
    MAX_ROW_BYTES,
    MAX_SORT_KEY_BYTES,
    MAX_WRITE_ACTIONS,
    MAX_WRITE_BYTES,
    Action,
    Key,
    LimitExceeded,
    Put,
    Range,
    Row,
)

ROW_OVERHEAD_BYTES = 100
"""DynamoDB counts attribute names and numbers towards a row's size. This covers all of ours."""


def row_bytes(row: Row) -> int:
    return ROW_OVERHEAD_BYTES + sum(len(text.encode()) for text in (*row.key, row.revision, row.data))


def is_storable(key: Key) -> bool:
    """Whether a row could have this key. DynamoDB refuses even to look for one that could not."""
    return _fits(key.partition, MAX_PARTITION_KEY_BYTES) and _fits(key.sort, MAX_SORT_KEY_BYTES)


def can_hold_rows(within: Range) -> bool:
    if within.descending and within.after == within.prefix:
        return False
    return _fits(within.partition, MAX_PARTITION_KEY_BYTES) and (
        not within.prefix or _fits(within.prefix, MAX_SORT_KEY_BYTES)
    )


def check_query(within: Range, limit: int) -> None:
    check_page_size(limit)
    if within.after is not None and not within.after.startswith(within.prefix):
        raise LimitExceeded("a range must start within its prefix")
    if within.after and not _fits(within.after, MAX_SORT_KEY_BYTES):
        raise LimitExceeded(f"a range must start at a sort key of at most {MAX_SORT_KEY_BYTES} bytes of UTF-8")


def check_page_size(limit: int) -> None:
    if limit < 1:
        raise LimitExceeded(f"a page holds at least 1 row, not {limit}")


def check_write(actions: Sequence[Action]) -> None:
    if len(actions) > MAX_WRITE_ACTIONS:
        raise LimitExceeded(f"a write holds at most {MAX_WRITE_ACTIONS} actions, not {len(actions)}")
    if len({action.key for action in actions}) < len(actions):
        raise LimitExceeded("a write names the same row twice")
    if not all(is_storable(action.key) for action in actions):
        raise LimitExceeded(
            f"a partition key holds 1 to {MAX_PARTITION_KEY_BYTES} bytes of UTF-8, "
            f"and a sort key 1 to {MAX_SORT_KEY_BYTES}"
        )
    size = sum(_checked_bytes(action) for action in actions)
    if size > MAX_WRITE_BYTES:
        raise LimitExceeded(f"a write holds at most {MAX_WRITE_BYTES} bytes, not {size}")


def _checked_bytes(action: Action) -> int:
    try:
        size = row_bytes(action.row if isinstance(action, Put) else Row(action.key, revision="", data=""))
    except UnicodeEncodeError:
        # The cause holds the row's text.
        raise LimitExceeded("a row holds a lone surrogate, which UTF-8 cannot encode") from None
    if size > MAX_ROW_BYTES:
        raise LimitExceeded(f"a row holds at most {MAX_ROW_BYTES} bytes, not {size}")
    return size


def _fits(text: str, max_bytes: int) -> bool:
    try:
        return 0 < len(text.encode()) <= max_bytes
    except UnicodeEncodeError:
        return False
