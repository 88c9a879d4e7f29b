"""What the long commands on the storage share."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from dreamstore.cli.storage import opened
from dreamstore.core.errors import Misconfigured

if TYPE_CHECKING:
    from dreamstore.runtime.wiring import Wiring


@contextmanager
def opened_to_write(data_dir: Path | None, env: str | None) -> Iterator["Wiring"]:
    """A server keeps the embedded index in its memory, so no other process may write that while it runs."""
    from dreamstore.runtime.local import LocalWiring

    with ExitStack() as held, opened(data_dir, env) as wiring:
        if isinstance(wiring, LocalWiring) and wiring.settings.index_provider == "embedded":
            wiring.folder.create()
            try:
                held.enter_context(wiring.folder.exclusive())
            except Misconfigured as error:
                if error.__cause__:
                    raise
                raise Misconfigured(f"a server or another command is using {wiring.folder.path}: stop it") from None
        yield wiring


@contextmanager
def counting(work: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Shows progress on standard error. Call what it yields for each record, or with a number of them."""
    columns = ("{task.description}", BarColumn(), "{task.completed:,.0f} records", TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False, disable=not console.is_terminal) as progress:
        task = progress.add_task(work, total=total)
        yield lambda records=1: progress.advance(task, records)
