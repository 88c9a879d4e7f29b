"""Reads chat history as it streams by, and yields each message's fields with the line on which it starts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TextIO

import ijson

from dreamstore.core.errors import InvalidRequest

_CHUNK = 1 << 20
_MAX_DEPTH = 100
_LISTS = ("messages", "chat_messages", "conversation", "conversations")
_JSON_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*(\{|\[\s*\{|\]\s*$))""")
_LABEL = re.compile(r"(?:\*\*)?(user|human|assistant|ai|system|tool)(?:\*\*)?:(?:\*\*)?(?:\s+|$)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"([-*#>]|\d+[.)])")


class BadLine(InvalidRequest):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


class Entry(NamedTuple):
    line: int
    fields: dict[str, Any]
    """Their names are in lower case."""


class _Event(NamedTuple):
    line: int
    kind: str
    value: Any


def looks_like_json(opening: str) -> bool:
    return bool(_JSON_START.match(opening))


def read_text(file: TextIO) -> Iterator[Entry]:
    """A line is a message, so appending changes none before it. Only a line that was wrapped joins the next."""
    role, start = "user", 0
    held: list[str] = []
    for number, raw in _chunks(file, -1):
        line = raw.strip()
        label = _LABEL.match(line)
        if held and (label or not _continues(held[-1], line)):
            yield Entry(start, {"role": role, "content": " ".join(held)})
            held = []
        if label:
            role, line = label[1], line[label.end() :]
        if line:
            start = start if held else number
            held.append(line)
    if held:
        yield Entry(start, {"role": role, "content": " ".join(held)})


def read_json(file: TextIO) -> Iterator[Entry | None]:
    """One parser serves JSON and JSON Lines. `None` marks the start of a conversation."""
    events = _events(file)
    for event in events:
        yield from _entries(event, events)


def _continues(before: str, line: str) -> bool:
    was_wrapped = 60 <= len(before) <= 120 and not before.rstrip("\"')”’").endswith((".", "!", "?", "。", "！", "？"))
    return was_wrapped and bool(line) and not _LIST_ITEM.match(line)


def _chunks(file: TextIO, size: int) -> Iterator[tuple[int, str]]:
    """The file is opened with `surrogateescape`, so that bytes that do not decode can be placed on their line."""
    number = 1
    try:
        while chunk := file.readline(size):
            chunk.encode()
            yield number, chunk
            number += chunk.endswith("\n")
    except UnicodeError as error:
        problem = f"this is not {file.encoding} text: name the file's encoding, as in --encoding cp1252"
        raise BadLine(number, problem) from error


def _events(file: TextIO) -> Iterator[_Event]:
    """A fault is often seen a line late, so the error also names where the innermost open value began."""
    parsed = ijson.sendable_list()
    parser = ijson.basic_parse_coro(parsed, multiple_values=True)
    opened: list[int] = []
    number = 0

    def drained() -> Iterable[_Event]:
        events = [_Event(number, kind, value) for kind, value in parsed]
        parsed.clear()
        for event in events:
            if event.kind.startswith("start_"):
                opened.append(number)
            elif event.kind.startswith("end_"):
                opened.pop()
            if len(opened) > _MAX_DEPTH:
                raise BadLine(number, f"the JSON is nested more than {_MAX_DEPTH} levels deep")
        return events

    try:
        for number, chunk in _chunks(file, _CHUNK):  # noqa: B007  `drained` reads it.
            parser.send(chunk.encode())
            yield from drained()
        if number:
            parser.close()
        yield from drained()
    except (ijson.JSONError, UnicodeDecodeError) as error:
        drained()
        cause = str(error).splitlines()[0].rstrip(". ")
        since = f", in the value that starts on line {opened[-1]}" if opened and opened[-1] != number else ""
        raise BadLine(number, f"not valid JSON{since} ({cause})") from error


def _entries(first: _Event, events: Iterator[_Event]) -> Iterator[Entry | None]:
    if first.kind == "start_array":
        yield None
        while (event := next(events)).kind != "end_array":
            yield from _entries(event, events)
        return
    if first.kind != "start_map":
        raise BadLine(first.line, "expected a message, which is an object with a role and content")
    fields, holds_messages = {}, False
    while (key := next(events)).kind != "end_map":
        name, event = key.value.strip().lower(), next(events)
        if name in _LISTS and event.kind == "start_array":
            holds_messages = True
            yield from _entries(event, events)
        else:
            fields[name] = _value(event, events)
    if not holds_messages:
        yield Entry(first.line, fields)


def _value(first: _Event, events: Iterator[_Event]) -> Any:
    builder = ijson.ObjectBuilder()
    depth, event = 0, first
    while True:
        builder.event(event.kind, event.value)
        depth += event.kind.startswith("start_") - event.kind.startswith("end_")
        if not depth:
            return builder.value
        event = next(events)
