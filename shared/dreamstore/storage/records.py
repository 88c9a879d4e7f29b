"""Typed records, and the rows that hold them: JSON, marked with its kind and format."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self, TypedDict

from pydantic import BaseModel, ConfigDict, ValidationError

from dreamstore.core.errors import Misconfigured
from dreamstore.core.scope import Scope
from dreamstore.ports.table import Due, Key, Row
from dreamstore.storage.keys import Tenant, join

DUE_SHARDS = 16

_KINDS: dict[str, type["Record"]] = {}


class Value(BaseModel):
    """An immutable part of a record. Unknown fields are refused, so older code cannot drop what newer code wrote."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def changed(self, **fields: Any) -> Self:
        if unknown := fields.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {unknown}")
        return self.model_copy(update=fields)


class Record(Value):
    """A subclass that names a `kind` can be stored. Raise its `format` when the meaning of stored data changes."""

    kind: ClassVar[str]
    format: ClassVar[int] = 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls) and _KINDS.setdefault(cls.kind, cls) is not cls:
            raise TypeError(f"two records are of the kind {cls.kind!r}")

    @property
    def key(self) -> Key:
        raise NotImplementedError

    @property
    def due(self) -> Due | None:
        """When the sweeper should look at this record, if it is unfinished work."""
        return None

    @property
    def expires_at(self) -> int | None:
        """Unix seconds. Not for indexed records: the table would drop the row and leave its document."""
        return None

    def locators(self) -> Sequence[Key]:
        """The keys under which a lookup by id finds this record. A transaction keeps them in step with it."""
        return ()


class Source(Value):
    """The passage of a message from which a record was derived."""

    agent: str
    run: str
    message_id: str
    message: int
    """The message's sequence number in its scope."""
    part: int
    at_ms: int


class Birth(TypedDict):
    store: str
    scope: Scope
    epoch: int


class TenantRecord(Record):
    """A record in a tenant's partition, whose sort key starts with its kind."""

    store: str
    scope: Scope
    epoch: int
    """The tenant's epoch when the record was made. Only a later erasure can select it."""

    @property
    def tenant(self) -> Tenant:
        return Tenant.of(self.store, self.scope)

    @property
    def birth(self) -> Birth:
        return Birth(store=self.store, scope=self.scope, epoch=self.epoch)

    @classmethod
    def key_in(cls, store: str, scope: Scope, *fields: str | int) -> Key:
        return Tenant.of(store, scope).key(cls.kind, scope.agent, scope.run, *fields)

    def provenance(self) -> Sequence[Source]:
        """The messages whose erasure takes this record with them."""
        return ()


class Locator(Record):
    """Finds a record by its id, consistently, which a secondary index could not."""

    kind = "locator"
    at: Key
    target: Key

    @property
    def key(self) -> Key:
        return self.at

    @staticmethod
    def key_for(store: str, noun: str, identifier: str) -> Key:
        return Key(join("id", store, noun, identifier), "locator")


def encode(record: Record) -> Row:
    return Row(
        key=record.key,
        revision=secrets.token_hex(8),
        data=f"{record.kind} {record.format} {record.model_dump_json(exclude_none=True)}",
        due=record.due,
        expires_at=record.expires_at,
    )


def decode(row: Row) -> Record:
    kind, version, data = row.data.split(" ", 2)
    record = _KINDS.get(kind)
    if record is not None and int(version) == record.format:
        with suppress(ValidationError):  # A field that this version does not know. The error would quote the row.
            return record.model_validate_json(data)
    raise Misconfigured(
        f"the table holds a {kind!r} record in format {version}, which a newer Dreamstore wrote: "
        "install or deploy that version, or a later one"
    )
