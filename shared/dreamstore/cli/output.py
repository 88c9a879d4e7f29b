"""Everything that a command prints goes through here, so that stored text never acts on a terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import typer

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.scope import DEFAULT

if TYPE_CHECKING:
    from pydantic import BaseModel

    from dreamstore.client.models import ScopeView

T = TypeVar("T", bound="BaseModel")
Columns = Mapping[str, Callable[[T], object]]

_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters other than tab and newline, the marks that reorder a line, and what cannot be encoded."""
_PIPE_WIDTH = 100_000


def inert(text: str) -> str:
    """The escapes are JSON's, so JSON stays valid and means the same."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def say(text: str = "") -> None:
    print(inert(text.replace("\r\n", "\n")))


def note(text: str) -> None:
    """For the person, and not for a pipe."""
    sys.stdout.flush()
    print(inert(text), file=sys.stderr)


def warn(warnings: Sequence[str] | None) -> None:
    for warning in warnings or ():
        note(f"Warning: {warning}")


def print_json(value: object) -> None:
    """Replies keep the API's field names."""
    say(
        json.dumps(value, ensure_ascii=False, default=lambda reply: reply.model_dump(by_alias=True, exclude_unset=True))
    )


def report(reply: object, as_json: bool, text: str) -> None:
    if as_json:
        print_json(reply)
    else:
        say(text)


def details(fields: Mapping[str, object]) -> str:
    """Leaves out what is empty."""
    shown = {name: str(value) for name, value in fields.items() if value not in (None, "")}
    width = max(map(len, shown)) + 2
    return "\n".join(name.ljust(width) + value.replace("\n", "\n" + " " * width) for name, value in shown.items())


def table(rows: Sequence[T], columns: Columns[T]) -> None:
    """Only the last column wraps, so ids can be copied. In a pipe nothing does."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    cells = [[_cell(read(row)) for read in columns.values()] for row in rows]
    fixed = sum(max(map(len, column)) + 2 for column in list(zip(columns, *cells, strict=True))[:-1])
    if console.width - fixed < 30 and any(fixed + len(row[-1]) > console.width for row in cells):
        say("\n\n".join(details(dict(zip(columns, row, strict=True))) for row in cells))
        return
    grid = Table(box=None, pad_edge=False)
    for position, heading in enumerate(columns, 1):
        grid.add_column(heading, overflow="fold", no_wrap=position < len(columns))
    for row in cells:
        grid.add_row(*map(Text, row))
    with console.capture() as drawn:
        console.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def listing(entries: Iterable[T], columns: Columns[T], as_json: bool, *, limit: int = 0, empty: str) -> None:
    remaining = iter(entries)
    rows = list(islice(remaining, limit or None))
    if as_json:
        print_json(rows)
    elif rows:
        table(rows, columns)
    else:
        note(empty)
    if next(remaining, None) is not None:
        note(f"These are the first {limit}. `--limit 0` lists all.")


def confirm(consequence: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidRequest(f"this would {consequence}, which cannot be undone: give --yes to go ahead")
    typer.confirm(inert(f"This will {consequence}, and cannot be undone. Go ahead?"), abort=True, err=True)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """A spinner, on a terminal only. Yields a function that changes its words."""
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True, quiet=not sys.stderr.isatty()).status(Text(inert(doing))) as status:
        yield lambda now: status.update(Text(inert(now)))


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")


def place(scope: "ScopeView") -> str:
    fields = (scope.app_id, scope.tenant_id, scope.agent_id, scope.run_id)
    return "/".join("-" if field == DEFAULT else field for field in fields)


def _cell(value: object) -> str:
    return "" if value is None else inert(" ".join(str(value).split()))
