"""`dreamstore export` and `dreamstore import`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated

import typer

from dreamstore.cli.operating import counting, opened_existing, sole_writer
from dreamstore.cli.storage import DataDir, Env, opened
from dreamstore.core.errors import InvalidRequest


def export(
    store: Annotated[str, typer.Option(help="The store to export.")],
    output: Annotated[
        Path | None, typer.Option(help="The file to write.", show_default="standard output", dir_okay=False)
    ] = None,
    app_id: Annotated[str | None, typer.Option("--app", help="With --tenant, export one tenant only.")] = None,
    tenant: Annotated[str | None, typer.Option(help="With --app, export one tenant only.")] = None,
    data_dir: DataDir = None,
    env: Env = None,
) -> None:
    """Write a store, or one of its tenants, as JSON Lines."""
    from dreamstore.features.maintenance import exporting, walks
    from dreamstore.storage.keys import Tenant

    if (app_id is None) != (tenant is None):
        raise InvalidRequest("give --app and --tenant together")
    with opened_existing(data_dir, env) as wiring, wiring.frozen():
        [found] = walks.stores(wiring.db, store)
        only = None if app_id is None or tenant is None else Tenant(found.id, app_id, tenant)
        with _destination(output) as file, counting("Exporting") as advance:
            exported = exporting.export(wiring.db, found, only, file, advance)
    print(f"Exported {exported['records']} records. Tenants: {exported['tenants']}.", file=sys.stderr)
    if exported["unfinished"]:
        print(
            f"Tasks and Dreams still at work: {exported['unfinished']}. They are exported as failed."
            " After the import, RetryMemoryTask resumes a task.",
            file=sys.stderr,
        )


def import_(
    file: Annotated[Path, typer.Argument(help="What `dreamstore export` wrote.", exists=True, dir_okay=False)],
    store: Annotated[str | None, typer.Option(help="The store to load into.", show_default="the exported one")] = None,
    data_dir: DataDir = None,
    env: Env = None,
) -> None:
    """Load an export. If it is cut short, run it again and it goes on."""
    from dreamstore.features.maintenance import importing

    if not file.is_file():
        raise InvalidRequest(f"{file} is not a regular file: an import checks all of it first, and so reads it twice")
    with opened(data_dir, env) as wiring, sole_writer(wiring), file.open("rb") as opened_file:
        with counting("Checking") as advance:
            checked = importing.check(wiring.db, opened_file, store, advance)
        with counting("Importing", checked.records) as advance:
            importing.load(checked, opened_file, wiring.db, wiring.indexer, wiring.embedder, advance)
    resumed = f", going on after line {checked.cursor.line}" if checked.cursor.line else ""
    print(f"Imported {checked.records} records into the store {checked.store.name}{resumed}.")


@contextmanager
def _destination(output: Path | None) -> Iterator[IO[bytes]]:
    """A file is for its owner alone, and takes the place of an older one only when it is whole."""
    try:
        if output is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        if output.exists() and not output.is_file():
            raise InvalidRequest(f"{output} is not a regular file: leave out --output to write to standard output")
        with NamedTemporaryFile(dir=output.parent, prefix=f"{output.name}.", delete=False) as draft:
            try:
                yield draft
                draft.flush()
                os.fsync(draft.fileno())
                draft.close()
                Path(draft.name).replace(output)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise InvalidRequest(f"cannot write {output or 'the export'}: {error.strerror}") from error
