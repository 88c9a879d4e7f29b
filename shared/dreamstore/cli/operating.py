"""What the long commands on the storage share."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from dreamstore.cli import output
from dreamstore.cli.storage import opened
from dreamstore.core.errors import Misconfigured, NotFound

if TYPE_CHECKING:
    from dreamstore.runtime.wiring import Wiring

_LOGGED_EVERY_SECONDS = 5


@contextmanager
def opened_existing(data_dir: Path | None, env: str | None) -> Iterator["Wiring"]:
    """A mistyped folder would otherwise be made, and be found empty and in good order."""
    from dreamstore.runtime.local import LocalWiring

    with opened(data_dir, env) as wiring:
        on_disk = wiring.settings.table_provider == "sqlite"
        if isinstance(wiring, LocalWiring) and on_disk and not wiring.folder.table.exists():
            raise NotFound(f"{wiring.folder.path} is not a data folder: it has no {wiring.folder.table.name}")
        yield wiring


@contextmanager
def sole_writer(wiring: "Wiring") -> Iterator[None]:
    """A server keeps the embedded index in its memory, so no other process may write that while it runs."""
    from dreamstore.runtime.local import LocalWiring

    with ExitStack() as held:
        if isinstance(wiring, LocalWiring) and wiring.settings.index_provider == "embedded":
            wiring.folder.create()
            try:
                held.enter_context(wiring.folder.exclusive())
            except Misconfigured as error:
                if error.__cause__:
                    raise
                raise Misconfigured(f"a server or another command is using {wiring.folder.path}: stop it") from None
        yield


@contextmanager
def counting(work: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Shows progress on standard error: a bar, or in a log a line now and then. Call what it yields for each record."""
    columns = ("{task.description}", BarColumn(), "{task.completed:,.0f} records", TimeElapsedColumn())
    console = Console(stderr=True)
    done, logged_at = 0, time.monotonic()

    def advance(records: int = 1) -> None:
        nonlocal done, logged_at
        done += records
        progress.update(task, completed=done)
        if progress.disable and time.monotonic() - logged_at >= _LOGGED_EVERY_SECONDS:
            logged_at = time.monotonic()
            output.note(f"{work}: {done:,}{f' of {total:,}' if total else ''} records")

    with Progress(*columns, console=console, redirect_stdout=False, disable=not console.is_terminal) as progress:
        task = progress.add_task(work, total=total)
        yield advance
