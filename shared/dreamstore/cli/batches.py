"""Turns a transcript's entries into messages with stable ids, in batches that fit the API's limits."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dreamstore.api.validation import parse_body, validate
from dreamstore.cli.transcripts import BadLine, Entry
from dreamstore.client._encoding import encode
from dreamstore.client.models import MessageInput
from dreamstore.core.errors import InvalidRequest
from dreamstore.core.wire import MAX_BODY_BYTES, MAX_TEXT_BYTES
from dreamstore.features.ingest import wire

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant"}
_USUAL_ROLES = ("user", "assistant", "system", "developer", "tool", "function")
_CONTENT = ("content", "text", "parts")
_TEXT_PARTS = ("text", "input_text", "output_text")
_BREAKS = (b"\n", b". ", "。".encode(), b" ")
_ROOM_FOR_THE_REST = 8192
_MOMENT = TypeAdapter(datetime)


@dataclass
class Reading:
    """One pass over a transcript."""

    zone: tzinfo | None
    left_out: int = 0
    """Parts that are not text, such as images and tool calls."""

    def messages(self, entries: Iterable[Entry | None]) -> Iterator[MessageInput]:
        """An id is a digest of the conversation so far: appending keeps it, and a repeated "yes" gets its own."""
        so_far = hashlib.sha256()
        for entry in entries:
            if entry is None:
                so_far = hashlib.sha256()
                continue
            try:
                message = self._message(entry.fields)
                so_far.update(_identity(message))
                base = message.get("message_id") or so_far.hexdigest()[:32]
                for number, piece in enumerate(cut(message["content"]), 1):
                    if piece.strip():
                        yield _checked(
                            message | {"content": piece, "message_id": f"{base}#{number}".removesuffix("#1")}
                        )
            except InvalidRequest as error:
                raise BadLine(entry.line, str(error)) from error

    def _message(self, fields: dict[str, Any]) -> MessageInput:
        role = _first(fields, "role", "sender")
        if not isinstance(role, str) or not (fields.keys() & {*_CONTENT, "tool_calls"}):
            found = ", ".join(list(fields)[:10]) or "none"
            raise InvalidRequest(f"a message needs a role and content, and the fields here are: {found}")
        role = role.strip()
        role = role.lower() if role.lower() in _USUAL_ROLES else _ROLES.get(role.lower(), role)
        self.left_out += bool(fields.get("tool_calls"))
        message: MessageInput = {"role": role, "content": self._text(_first(fields, *_CONTENT))}
        if (name := _first(fields, "name")) is not None:
            message["name"] = _spelled(name)
        if (given_id := _first(fields, "messageid", "message_id", "id", "uuid")) is not None:
            message["message_id"] = _spelled(given_id)
        if (time := _first(fields, "timestamp", "created_at", "createdat", "time")) is not None:
            message["timestamp"] = self._moment(time).isoformat()
        if (metadata := _first(fields, "metadata")) is not None:
            if not isinstance(metadata, dict):
                raise InvalidRequest("metadata must be an object")
            message["metadata"] = {name: _spelled(value) for name, value in metadata.items() if value is not None}
        return message

    def _text(self, content: Any) -> str:
        match content:
            case None:
                return ""
            case list():
                return "\n".join(text for part in content if (text := self._text(part)))
            case {"text": str(text)} if content.get("type", "text") in _TEXT_PARTS:
                return text
            case {"parts": list(parts)}:
                return self._text(parts)
            case {"type": str(kind)} if kind not in _TEXT_PARTS:
                self.left_out += 1
                return ""
            case dict():
                raise InvalidRequest("content must be text, or a list of parts that each have a text or another type")
        return _spelled(content)

    def _moment(self, time: Any) -> datetime:
        """Pydantic reads ISO 8601, and Unix time in seconds or milliseconds."""
        try:
            moment = _MOMENT.validate_python(float(time) if isinstance(time, Decimal) else time)
        except ValidationError as error:
            raise InvalidRequest(f"the time {str(time)[:60]!r} is neither ISO 8601 nor Unix time") from error
        if moment.tzinfo is None and self.zone is None:
            raise InvalidRequest(f"the time {time!r} has no offset: name its zone, as in --timezone UTC")
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)


def cut(text: str, limit: int = MAX_TEXT_BYTES) -> Iterator[str]:
    """Pieces of at most `limit` bytes that add up to the text, ending at a line, a sentence or a word if they can."""
    data, start = text.encode(), 0
    while len(data) - start > limit:
        end = start + limit
        while data[end] & 0xC0 == 0x80:  # The middle of a character.
            end -= 1
        breaks = (at + len(mark) for mark in _BREAKS if (at := data.rfind(mark, start + limit // 2, end)) >= 0)
        end = next(breaks, end)
        yield data[start:end].decode()
        start = end
    yield data[start:].decode()


def batched(messages: Iterable[MessageInput]) -> Iterator[list[MessageInput]]:
    batch: list[MessageInput] = []
    text_bytes = body_bytes = 0
    for message in messages:
        text, body = len(message["content"].encode()), len(encode(message))
        too_large = text_bytes + text > MAX_TEXT_BYTES or body_bytes + body > MAX_BODY_BYTES - _ROOM_FOR_THE_REST
        if batch and (too_large or len(batch) == wire.MAX_MESSAGES):
            yield batch
            batch, text_bytes, body_bytes = [], 0, 0
        batch.append(message)
        text_bytes, body_bytes = text_bytes + text, body_bytes + body
    if batch:
        yield batch


def _identity(message: MessageInput) -> bytes:
    """The same however a program spells its accents or its time's offset."""
    instant = datetime.fromisoformat(str(time)).timestamp() if (time := message.get("timestamp")) else None
    words = [unicodedata.normalize("NFC", str(message.get(name, ""))) for name in ("role", "name", "content")]
    return json.dumps([*words, instant]).encode()


def _checked(message: MessageInput) -> MessageInput:
    """By the server's own rules, so that the first pass finds whatever the second would be refused for."""
    validate(wire.MessageInput, parse_body(encode(message)))
    return message


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "", [])), None)


def _spelled(value: object) -> str:
    return str(value) if isinstance(value, str | Decimal) else json.dumps(value, ensure_ascii=False, default=float)
