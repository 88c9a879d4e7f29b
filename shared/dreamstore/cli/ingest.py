"""`dreamstore ingest`."""

import codecs
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from dreamstore.cli import output, tasks
from dreamstore.cli.options import AsJson, InScope, with_options
from dreamstore.core.errors import DreamstoreError, InvalidRequest

if TYPE_CHECKING:
    from dreamstore.cli.batches import Reading
    from dreamstore.client.models import MessageInput

Format = Literal["json", "text"]

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OPENING_BYTES = 4096


@dataclass(frozen=True, slots=True)
class _Source:
    name: str
    path: Path
    form: Format | None
    encoding: str | None

    def messages(self, reading: "Reading") -> Iterator["MessageInput"]:
        from dreamstore.cli.transcripts import looks_like_json, read_json, read_text

        try:
            with self.path.open("rb") as raw:
                opening = raw.read(_OPENING_BYTES)
                raw.seek(0)
                encoding = self.encoding or json.detect_encoding(opening)
                is_json = self.path.suffix.lower() in _JSON_SUFFIXES or looks_like_json(
                    opening.decode(encoding, "ignore")
                )
                read = read_json if self.form == "json" or (is_json and not self.form) else read_text
                yield from reading.messages(read(io.TextIOWrapper(raw, encoding, "surrogateescape")))
        except OSError as error:
            raise InvalidRequest(f"cannot read {self.name}: {error.strerror}") from error
        except InvalidRequest as error:
            raise InvalidRequest(f"{self.name}, {error}") from error


@with_options
def ingest(
    at: InScope,
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True, dir_okay=False, allow_dash=True, help="JSON, JSON Lines or text; - is standard input."
        ),
    ],
    form: Annotated[
        Format | None, typer.Option("--format", help="json covers JSON Lines.", show_default="detected")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252.", show_default="UTF-8 or UTF-16")] = None,
    timezone: Annotated[str | None, typer.Option(help="For times with no offset, such as Europe/Lisbon.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the messages as JSON Lines, and send none.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Load chat history of any length. Running it again adds only what is new."""
    from dreamstore.cli.batches import Reading

    zone, encoding = _zone(timezone), _encoding(encoding)
    with ExitStack() as copies:
        sources = [_Source(str(file), _rereadable(file, copies), form, encoding) for file in files]
        checking = Reading(zone)
        with output.progress("Checking"):
            total = sum(1 for source in sources for _ in source.messages(checking))
        if not total:
            raise InvalidRequest(f"there are no messages with text in {', '.join(source.name for source in sources)}")
        if checking.left_out:
            output.warn([f"left out what is not text, such as images and tool calls ({checking.left_out})"])
        messages = (message for source in sources for message in source.messages(Reading(zone)))
        if dry_run:
            for message in messages:
                output.print_json(message)
            return
        new, memories = _send(at, messages, total)
    summary = f"Read {output.counted(total, 'message')}, of which {new:,} new"
    made = f"Made {output.counted(memories, 'memory', 'memories')} in the store {at.store}"
    output.report({"messages": total, "newMessages": new, "memories": memories}, as_json, f"{summary}. {made}.")


def _send(at: InScope, messages: Iterator["MessageInput"], total: int) -> tuple[int, int]:
    """A scope's writes are extracted in order, so waiting for each costs nothing and keeps the queue short."""
    from dreamstore.cli.batches import batched
    from dreamstore.client._defaults import making_default

    sent = new = memories = 0
    with output.progress("Loading") as show:
        try:
            for batch in batched(messages):
                add = partial(at.client.add_memories, at.store, scope=at.exact, messages=batch, sync=True)
                written = making_default(at.client, at.store, add)
                made = written.memory_ids or []
                if written.status != "completed":
                    task = at.client.wait_for_task(at.store, request_id=written.request_id, timeout=None)
                    tasks.check(task)
                    made = task.derived_unit_ids
                sent, new, memories = sent + len(batch), new + written.accepted_messages, memories + len(made)
                show(f"Loading: {sent:,} of {total:,} messages")
        except (DreamstoreError, KeyboardInterrupt):
            if sent:
                output.note(f"Stopped after {sent:,} of {total:,} messages. Run the same command again to go on.")
            raise
    return new, memories


def _rereadable(file: Path, copies: ExitStack) -> Path:
    """Everything is checked before anything is sent, and a pipe can be read only once."""
    if str(file) != "-" and file.is_file():
        return file
    copy = Path(copies.enter_context(tempfile.TemporaryDirectory())) / "input"
    with copy.open("wb") as target:
        shutil.copyfileobj(sys.stdin.buffer if str(file) == "-" else copies.enter_context(file.open("rb")), target)
    return copy


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InvalidRequest(
            f"--timezone takes a name such as UTC or Europe/Lisbon, and {name!r} is not one"
        ) from error


def _encoding(name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except LookupError as error:
        raise InvalidRequest(f"--encoding {name!r} is not a known text encoding") from error
    return "utf-8-sig" if name and codecs.lookup(name).name == "utf-8" else name
