"""The `dreamstore` command."""

import io
import logging
import sys

import typer

from dreamstore.cli import (
    demo,
    doctor,
    dreams,
    erase,
    files,
    ingest,
    keys,
    mcp,
    memories,
    output,
    repair,
    serve,
    stores,
    tasks,
    transfer,
)
from dreamstore.core import errors

_EXIT_CODES: dict[type[Exception], int] = {
    errors.Misconfigured: 1,
    errors.InvalidRequest: 2,
    errors.WrongStoreKind: 2,
    errors.PayloadTooLarge: 2,
    errors.NotFound: 3,
    errors.Unauthenticated: 4,
    errors.Forbidden: 4,
    errors.Conflict: 4,
    errors.Throttled: 5,
    errors.Unavailable: 5,
}

app = typer.Typer(
    help="Long-term memory for AI agents. New here? Run `dreamstore serve`, then `dreamstore demo` beside it.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (memories.add, memories.search, ingest.ingest, erase.erase, demo.demo, mcp.mcp):
    app.command(rich_help_panel="Use the service")(command)
for name, group in {"memories": memories, "tasks": tasks, "dream": dreams, "files": files, "stores": stores}.items():
    app.add_typer(group.app, name=name, rich_help_panel="Use the service")
for command in (serve.serve, serve.fetch_models, doctor.doctor):
    app.command(rich_help_panel="Run the service")(command)
app.add_typer(keys.app, name="keys", rich_help_panel="Run the service")
for command in (transfer.export, repair.verify, repair.reindex, repair.erasures):
    app.command(rich_help_panel="Look after the data")(command)
app.command("import", rich_help_panel="Look after the data")(transfer.import_)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Stored text may be in any script, whatever the locale.
    try:
        app()
    except (errors.DreamstoreError, TimeoutError) as error:
        output.note(f"Error: {error}")
        sys.exit(next((_EXIT_CODES[kind] for kind in type(error).__mro__ if kind in _EXIT_CODES), 1))
