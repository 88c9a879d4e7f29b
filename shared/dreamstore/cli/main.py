"""The `dreamstore` command."""

import logging
import sys

import typer

from dreamstore.cli import doctor, keys, serve
from dreamstore.core.errors import DreamstoreError

app = typer.Typer(help="Long-term memory for AI agents.", no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serve.serve)
app.command()(serve.fetch_models)
app.command()(doctor.doctor)
app.add_typer(keys.app, name="keys")


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        app()
    except DreamstoreError as error:
        sys.exit(f"Error: {error}")
