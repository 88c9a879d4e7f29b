"""The bases and field types of requests and replies."""

import json
import re
from datetime import datetime
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from dreamstore.core.time import format_time, parse_time, to_ms

MAX_BODY_BYTES = 1024 * 1024
MAX_TEXT_BYTES = 32_000
MAX_METADATA_BYTES = 65_536
STORE_NAME = re.compile(r"[A-Za-z0-9_]{1,32}")

_MILLISECONDS = re.compile(r"[0-9]{1,15}")


class Request(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True, frozen=True, defer_build=True)


class Reply(BaseModel):
    """Fields that are `None` are left out."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True, defer_build=True
    )


def max_bytes(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if (size := len(text.encode())) > limit:
            raise ValueError(f"is {size} bytes of UTF-8, over the limit of {limit}")
        return text

    return AfterValidator(check)


def zero_means(default: int) -> AfterValidator:
    """Typed clients send 0 for a number that was never set."""
    return AfterValidator(lambda number: number or default)


def metadata_json(metadata: dict[str, str]) -> str:
    return json.dumps(metadata, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def check_metadata_size(metadata: dict[str, str]) -> dict[str, str]:
    if len(metadata_json(metadata).encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"is over the limit of {MAX_METADATA_BYTES} bytes of JSON")
    return metadata


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _store_name(name: str) -> str:
    if not STORE_NAME.fullmatch(name):
        raise ValueError("must be 1 to 32 letters, digits or underscores")
    return name


def _time(value: object) -> datetime | None:
    return None if value == "" else parse_time(value if isinstance(value, str) else "")


def _milliseconds(value: object) -> int | None:
    if value == "":
        return None
    if not _MILLISECONDS.fullmatch(str(value)):
        raise ValueError("must be Unix milliseconds, as a whole number or a string of digits; RFC 3339 is not accepted")
    return int(str(value))


def _either_time(value: object) -> int | None:
    if value == "" or _MILLISECONDS.fullmatch(str(value)):
        return _milliseconds(value)
    if not isinstance(value, str):
        raise ValueError("must be an RFC 3339 time, or Unix milliseconds as a whole number of 0 or more")
    return to_ms(parse_time(value))


NotBlank = AfterValidator(_not_blank)
StoreName = Annotated[str, AfterValidator(_store_name), Field(json_schema_extra={"pattern": f"^{STORE_NAME.pattern}$"})]
Identifier = Annotated[str, Field(min_length=1, max_length=128)]
Metadata = Annotated[
    dict[Annotated[str, Field(min_length=1, max_length=64)], Annotated[str, Field(max_length=1024)]],
    Field(max_length=16),
    AfterValidator(check_metadata_size),
]
Time = Annotated[
    datetime | None,
    PlainValidator(_time),
    PlainSerializer(format_time, when_used="json-unless-none"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
Milliseconds = Annotated[
    int | None,
    PlainValidator(_milliseconds),
    WithJsonSchema({"type": ["integer", "string"], "description": "Unix milliseconds."}),
]
TimeOrMilliseconds = Annotated[
    int | None,
    PlainValidator(_either_time),
    WithJsonSchema({"type": ["integer", "string"], "description": "RFC 3339, or Unix milliseconds."}),
]


class StoreRequest(Request):
    memory_store_name: StoreName


class StoreReply(Reply):
    memory_store_name: str


class PagedRequest(Request):
    next_token: Annotated[str, Field(max_length=8192)] = ""


class TimeBounds(Request):
    """Both ends are included."""

    min_timestamp: TimeOrMilliseconds = None
    max_timestamp: TimeOrMilliseconds = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        earliest, latest = self.min_timestamp, self.max_timestamp
        if earliest is not None and latest is not None and earliest > latest:
            raise ValueError("minTimestamp is later than maxTimestamp")
        return self


class MillisecondBounds(TimeBounds):
    min_timestamp: Milliseconds = None
    max_timestamp: Milliseconds = None
