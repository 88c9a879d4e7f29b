"""The export format: JSON Lines in UTF-8. A header, the store, each tenant and its records, Dreams, and a count.

A record is written as it is stored, with its kind and format, less what ties it to one table: the store's id and
name, and the epoch of its birth. Keys, locators and the index are made again from the records.
"""

import codecs
import json
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from dreamstore.core.errors import InvalidRequest, Misconfigured
from dreamstore.core.wire import STORE_NAME
from dreamstore.core.wire_scope import ScopeInput
from dreamstore.features.dreams.rows import Action, Dream, Emission, Findings, Listing, Watermark
from dreamstore.features.files.rows import Digest, Entry, File, Folder, Generation, ItemVersion, Version, VersionBody
from dreamstore.features.ingest.rows import SeenMessage, Task
from dreamstore.features.maintenance.vectors import vectors_in
from dreamstore.features.memories.rows import Memory, MemoryCounter, Message, PastMemory, RejectedText, Tie, Turn
from dreamstore.features.stores.rows import ScopeRecord, Store
from dreamstore.jobs.claims import Job
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.table import MAX_ROW_BYTES, MAX_SORT_KEY_BYTES
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import Record, TenantRecord
from dreamstore.storage.tenants import Head

NAME = "dreamstore-export"
VERSION = 1

TENANT_KINDS: tuple[type[TenantRecord], ...] = (
    *(Message, SeenMessage, Turn, RejectedText, Task, Memory, PastMemory, Findings, Emission, Tie),
    *(File, Entry, Digest, Version, ItemVersion, VersionBody),
    *(Watermark, MemoryCounter, ScopeRecord, Folder, Generation),
)
"""In the order of writing. Counters are last, so that none is behind the rows of a tenant that is being written to."""

_OTHER_KINDS: tuple[type[Record], ...] = (Store, Head, Listing, Dream, Action)
_KINDS = {kind.kind: kind for kind in _OTHER_KINDS + TENANT_KINDS}
_MAX_LINE_BYTES = 8 * MAX_ROW_BYTES  # Another tool may have escaped every character.
_LAST_EPOCH = 2**31


class Line(NamedTuple):
    number: int
    record: Record
    size: int


def header() -> bytes:
    return _written({"format": NAME, "version": VERSION})


def footer(records: int) -> bytes:
    return _written({"end": True, "records": records})


def line_of(record: Record) -> bytes:
    bound = {"id"} if isinstance(record, Store) else {"store", "store_name"}
    fields = record.model_dump(mode="json", exclude_none=True, exclude=bound)
    if isinstance(record, TenantRecord):
        del fields["epoch"]
    if "tenant" in fields:
        del fields["tenant"]["store"]
    return _written({"kind": record.kind, "format": record.format, "record": fields})


def read(file: IO[bytes], store_id: str, store_name: str) -> Iterator[Line]:
    """The records, made over to this store. The first is the exported store. Raises at a bad line, or a missing end."""
    objects = _objects(file)
    number, first = next(objects, (1, {}))
    _check_header(number, first)
    tenant = None
    for count, (number, fields) in enumerate(objects):
        if "end" in fields:
            if not count or fields != {"end": True, "records": count}:
                raise bad_line(number, f"it does not count the {count} records before it, so lines were lost or added")
            for later, _ in objects:
                raise bad_line(later, "it follows the end of the export")
            return
        try:
            record = _record(fields, store_id, store_name)
            tenant = record.tenant if isinstance(record, Head) else tenant
            _check_place(record, count, tenant)
            size = _checked_size(record)
        except ValueError as error:
            raise bad_line(number, _reason(error)) from None
        yield Line(number, record, size)
    raise InvalidRequest(f"the export is cut short: it stops at line {number}, before the line that ends it")


def bad_line(number: int, reason: str) -> InvalidRequest:
    return InvalidRequest(f"line {number}: {reason}")


def _written(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def _objects(file: IO[bytes]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > _MAX_LINE_BYTES:
            raise bad_line(number, f"it is over the limit of {_MAX_LINE_BYTES} bytes")
        if text := line.removeprefix(codecs.BOM_UTF8).strip():
            try:
                fields = from_json(text, allow_inf_nan=False)
            except ValueError as error:
                cause = str(error).replace("line 1 column", "byte")
                raise bad_line(number, f"it is not one whole JSON object in UTF-8 ({cause})") from None
            if not isinstance(fields, dict):
                raise bad_line(number, "it is not a JSON object")
            yield number, fields


def _check_header(number: int, fields: dict[str, Any]) -> None:
    if fields.get("format") != NAME or not isinstance(fields.get("version"), int | float):
        raise bad_line(number, "it is not the header that `dreamstore export` writes")
    if fields.get("version") != VERSION:
        raise bad_line(number, f"this Dreamstore reads exports of version {VERSION} only: upgrade it")


def _record(fields: dict[str, Any], store_id: str, store_name: str) -> Record:
    if fields.keys() != {"kind", "format", "record"} or not isinstance(fields["record"], dict):
        raise ValueError("it must hold exactly `kind`, `format` and the object `record`")
    kind = _KINDS.get(str(fields["kind"]))
    if kind is None or fields["format"] != kind.format:
        raise ValueError("this Dreamstore does not know its kind or format: upgrade it")
    bound = {"store": store_id, "store_name": store_name}
    bound |= {"id": store_id} if kind is Store else {}
    given: dict[str, Any] = fields["record"] | {
        name: value for name, value in bound.items() if name in kind.model_fields
    }
    if issubclass(kind, TenantRecord):
        given["epoch"] = 0
    if isinstance(given.get("tenant"), dict):
        given["tenant"] |= {"store": store_id}
    return kind.model_validate_json(json.dumps(given))


def _check_place(record: Record, position: int, tenant: Tenant | None) -> None:
    if isinstance(record, Store) != (position == 0):
        raise ValueError("the first record must be the store, and no other may be")
    if isinstance(record, Store) and not STORE_NAME.fullmatch(record.name):
        raise ValueError("a store's name is 1 to 32 letters, digits or underscores")
    if isinstance(record, Head) and (record.fences or not 0 <= record.epoch < _LAST_EPOCH):
        raise ValueError("no export gives a tenant this epoch or these fences")
    if isinstance(record, Job) and record.ended_ms is None:
        raise ValueError("no export holds unfinished work")
    if isinstance(record, TenantRecord):
        if record.tenant != tenant:
            raise ValueError("the record does not belong to the tenant whose `head` it follows")
        ScopeInput.model_validate(
            dict(zip(("appId", "tenantId", "agentId", "runId"), record.scope.fields, strict=True))
        )
        record.provenance()  # It reads the times that are stored as text.


def _checked_size(record: Record) -> int:
    size, key_size = len(record.model_dump_json(exclude_none=True).encode()), len("".join(record.key).encode())
    if size + 2 * key_size > MAX_ROW_BYTES or len(record.key.sort.encode()) > MAX_SORT_KEY_BYTES:
        raise ValueError("the record is too large for a row")
    for _, vector in vectors_in(record):
        try:
            vector.values(EmbeddingSpace(vector.model, len(vector.float16.rstrip("=")) * 3 // 8))
        except (ValueError, Misconfigured):
            raise ValueError("a vector is damaged") from None
    return size


def _reason(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, ('record', *problem['loc'])))}: {problem['msg']}"
