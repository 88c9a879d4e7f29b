"""Erasures, and what retention knows of a tenant, as they are stored. Neither holds anything that a user said."""

from typing import Literal

from dreamstore.core.scope import ScopePattern
from dreamstore.jobs.claims import Job
from dreamstore.ports.table import Key, Range
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import Fence

Phase = Literal["dreams", "relatives", "rows", "index"]


def upkeep_partition(store: str) -> str:
    """For rows about a tenant that must outlast its erasure. They go with the store."""
    return join("upkeep", store)


class Erasure(Job):
    """The work behind a fence and, once that has ended, its receipt."""

    kind = "erasure"
    workflow = "erase"
    tenant: Tenant
    fence: Fence
    phase: Phase = "dreams"
    after: str = ""
    after_action: str = ""
    erased: dict[str, int] = {}  # noqa: RUF012  pydantic copies it.
    """By kind of row."""
    restored: int = 0
    created_ms: int
    changed_ms: int = 0
    """When it last changed the tenant's rows. The index must show all up to then."""

    @property
    def key(self) -> Key:
        return self.key_for(self.tenant, self.fence)

    @classmethod
    def key_for(cls, tenant: Tenant, fence: Fence) -> Key:
        return Key(upkeep_partition(tenant.store), join(cls.kind, tenant.app, tenant.name, fence.epoch))

    @classmethod
    def rows(cls, store: str) -> Range:
        return Range(upkeep_partition(store), join(cls.kind))

    @property
    def pattern(self) -> ScopePattern:
        return ScopePattern(self.tenant.app, self.tenant.name, self.fence.agent, self.fence.run)

    @property
    def takes_all(self) -> bool:
        return self.fence.agent is None and self.fence.message_ids is None


class Oldest(Record):
    """The tenant holds nothing older than this, so a round of retention need not read it to find that out."""

    kind = "oldest"
    tenant: Tenant
    at_ms: dict[str, int] = {}  # noqa: RUF012
    """By class of data."""

    @property
    def key(self) -> Key:
        return Key(upkeep_partition(self.tenant.store), join(self.kind, self.tenant.app, self.tenant.name))
