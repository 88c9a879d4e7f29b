"""Stores, their scopes and their idempotency receipts, as they are stored."""

from typing import Literal

from dreamstore.core.errors import NotFound
from dreamstore.core.scope import Scope
from dreamstore.jobs.claims import Job
from dreamstore.ports.table import Key
from dreamstore.storage.keys import join
from dreamstore.storage.records import Record, TenantRecord, Value

STORES = join("stores")
RECEIPT_SHARDS = 16

StorageMode = Literal["ots", "file+ots", "filemem"]
InputType = Literal["messages", "file"]
OutputType = Literal["structured", "file"]

_OUTPUTS: dict[StorageMode, tuple[OutputType, ...]] = {
    "ots": ("structured",),
    "file+ots": ("structured", "file"),
    "filemem": ("file",),
}


class DreamSchedule(Value):
    every_hours: int
    apply_mode: Literal["proposal", "safe_auto"]
    confidence_thresholds: dict[str, float]


class Store(Record):
    kind = "store"
    name: str
    id: str
    """All the store's data hangs off this, so a store made again under the same name starts empty."""
    storage_mode: StorageMode
    output_types: tuple[OutputType, ...] | None = None
    """Set only if the store was created with `inputType`. Otherwise the storage mode implies them."""
    description: str = ""
    extract_instructions: str = ""
    reconcile_across_runs: bool = False
    daily_token_budget: int = 0
    """Zero is no limit."""
    dream_schedule: DreamSchedule | None = None
    message_ttl_days: int = 0
    memory_ttl_days: int = 0
    """Zero is for ever."""
    created_ms: int
    updated_ms: int

    @property
    def key(self) -> Key:
        return self.key_for(self.name)

    @staticmethod
    def key_for(name: str) -> Key:
        return Key(STORES, join(name))

    @property
    def holds_memories(self) -> bool:
        return self.storage_mode != "filemem"

    @property
    def input_type(self) -> InputType:
        return "messages" if self.holds_memories else "file"

    @property
    def outputs(self) -> tuple[OutputType, ...]:
        return self.output_types or _OUTPUTS[self.storage_mode]

    @property
    def has_input_type(self) -> bool:
        return self.output_types is not None


def existing(store: Store | None) -> Store:
    if store is None:
        raise NotFound("memory store not found")
    return store


class StorePurge(Job):
    """The removal of a deleted store's data."""

    kind = "purge"
    workflow = "purge"
    passes: int = 0

    @property
    def key(self) -> Key:
        return Key(join("job", self.store, self.id), "head")


class Timer(Job):
    """A job that never ends, and of which a store has one."""

    store_name: str

    @property
    def key(self) -> Key:
        return self.key_for(self.store)

    @classmethod
    def key_for(cls, store: str) -> Key:
        return Key(join("job", store, cls.workflow), "head")


class DreamTimer(Timer):
    """Rests until the store's `dreamSchedule` is next due. A round visits every tenant, a few at a time."""

    kind = "timer"
    workflow = "schedule"
    round_began_ms: int | None = None
    next_tenant: str = ""
    running: tuple[str, ...] = ()
    """The ids of the Dreams that it started and has not yet seen end."""


class RetentionTimer(Timer):
    """Rests between the rounds that remove a store's expired data. Every store has one."""

    kind = "retention"
    workflow = "retention"
    tenant: str = ""
    after: str | None = None
    """With `tenant`, where the present round goes on."""
    oldest_ms: dict[str, int] = {}  # noqa: RUF012  pydantic copies it.
    """By class of data, the oldest that the round has left in that tenant."""


class ScopeRecord(TenantRecord):
    """Says that a scope has been written to, and numbers its messages and tasks."""

    kind = "scope"
    next_message: int
    next_task: int

    @property
    def key(self) -> Key:
        return self.key_for(self.store, self.scope)

    @classmethod
    def key_for(cls, store: str, scope: Scope) -> Key:
        return cls.key_in(store, scope)


class Receipt(Record):
    """What a `clientToken` was first used for."""

    kind = "receipt"
    at: Key
    request_digest: str
    job_id: str
    until: int

    @property
    def key(self) -> Key:
        return self.at

    @property
    def expires_at(self) -> int:
        return self.until


def receipt_partition(store: str, shard: int) -> str:
    return join("token", store, shard)
