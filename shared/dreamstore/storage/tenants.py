"""A tenant's head and erasure fences, and the one commit that writes a tenant's records."""

from collections.abc import Iterable

from dreamstore.core.ids import new_id
from dreamstore.core.scope import Scope
from dreamstore.ports.table import Key, Range, Table
from dreamstore.storage.indexed import FIRST_LOOK_MS, IndexedRecord, Marker
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.records import Birth, Record, TenantRecord, Value
from dreamstore.storage.transaction import Transaction


class Fence(Value):
    """Hides the older records that an erasure selects, until they are gone. `None` selects any."""

    epoch: int
    agent: str | None = None
    run: str | None = None
    message_ids: frozenset[str] | None = None

    def hides(self, record: TenantRecord) -> bool:
        if record.epoch >= self.epoch:
            return False
        if self.message_ids is None and self._covers(record.scope.agent, record.scope.run):
            return True
        return any(
            self._covers(source.agent, source.run)
            and (self.message_ids is None or source.message_id in self.message_ids)
            for source in record.provenance()
        )

    def _covers(self, agent: str, run: str) -> bool:
        return self.agent in (None, agent) and self.run in (None, run)


class Head(Record):
    kind = "head"
    tenant: Tenant
    epoch: int = 0
    fences: tuple[Fence, ...] = ()

    @property
    def key(self) -> Key:
        return self.key_for(self.tenant)

    @classmethod
    def key_for(cls, tenant: Tenant) -> Key:
        return tenant.key(cls.kind)

    def hides(self, record: Record) -> bool:
        return isinstance(record, TenantRecord) and any(fence.hides(record) for fence in self.fences)


class DirectoryEntry(Record):
    """Lets wildcard lists and purges find a store's tenants. Written once, with the tenant's head."""

    kind = "tenant"
    tenant: Tenant

    @property
    def key(self) -> Key:
        return Key(self.partition(self.tenant.store), join(self.tenant.app, self.tenant.name))

    @staticmethod
    def partition(store: str) -> str:
        return join("directory", store)


class TenantTransaction(Transaction):
    """Hides erased records, and commits only if no erasure has begun since it read the head."""

    def __init__(self, table: Table, now_ms: int, tenant: Tenant) -> None:
        super().__init__(table, now_ms)
        self.tenant = tenant
        self.marker: Marker | None = None
        """The index work that the commit recorded."""
        self._head_key = Head.key_for(tenant)

    @property
    def head(self) -> Head:
        head = self._writes.get(self._head_key) or self.stored(self._head_key)
        return head if isinstance(head, Head) else Head(tenant=self.tenant)

    @property
    def first_number(self) -> int:
        """Where a scope's sequences start. It is above every number of an earlier epoch, whose rows may linger."""
        return (self.head.epoch << 32) + 1

    def birth(self, scope: Scope) -> Birth:
        return Birth(store=self.tenant.store, scope=scope, epoch=self.head.epoch)

    def raise_fence(self, agent: str | None, run: str | None, message_ids: frozenset[str] | None = None) -> Fence:
        fence = Fence(epoch=self.head.epoch + 1, agent=agent, run=run, message_ids=message_ids)
        self.put(self.head.changed(epoch=fence.epoch, fences=(*self.head.fences, fence)))
        return fence

    def load(self, keys: Iterable[Key]) -> None:
        super().load([self._head_key, *keys])

    def keys(self, within: Range, limit: int) -> tuple[list[Key], bool]:
        self.load([])
        return super().keys(within, limit)

    def shows(self, record: Record) -> bool:
        return super().shows(record) and not self.head.hides(record)

    def put(self, record: Record) -> None:
        if isinstance(record, TenantRecord) and record.tenant != self.tenant:
            raise ValueError("a transaction writes the records of one tenant only")
        super().put(record)

    def commit(self) -> None:
        if self.stored(self._head_key) is None and any(self._writes.values()):
            self.put(self.head)
            self.put(DirectoryEntry(tenant=self.tenant))
        self.guard(self._head_key)
        self._mark_index_work()
        super().commit()

    def _mark_index_work(self) -> None:
        changed = [key for key, new in self._writes.items() if isinstance(new or self._replaced(key), IndexedRecord)]
        if changed:
            self.marker = Marker(
                tenant=self.tenant,
                id=new_id(),
                made_ms=self.now_ms,
                due_ms=self.now_ms + FIRST_LOOK_MS,
                refs=tuple(key.sort for key in changed),
                fresh=not any(self.revision(key) for key in changed),
            )
            self.put(self.marker)
