"""The way in to a table: views for reading, and transactions that are retried until they commit."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from dreamstore.core.errors import Throttled
from dreamstore.core.time import to_ms
from dreamstore.ports.clock import Clock
from dreamstore.ports.table import Key, Table, WriteConflict
from dreamstore.storage.keys import Tenant, split
from dreamstore.storage.records import Locator
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

T = TypeVar("T")
X = TypeVar("X", bound=Transaction)

CONTENTION_SECONDS = 10.0
_FIRST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Database:
    table: Table
    clock: Clock

    def now_ms(self) -> int:
        return to_ms(self.clock.now())

    def view(self) -> Transaction:
        return Transaction(self.table, self.now_ms())

    def view_of(self, tenant: Tenant) -> TenantTransaction:
        return TenantTransaction(self.table, self.now_ms(), tenant)

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` and commit, again from the start after a conflict. It must have no other effect."""
        return _until_committed(self.view, work)

    def change(self, tenant: Tenant, work: Callable[[TenantTransaction], T]) -> T:
        """As `transact`, behind the tenant's fence."""
        return _until_committed(lambda: self.view_of(tenant), work)

    def locate(self, store: str, noun: str, identifier: str) -> Key | None:
        locator = self.view().get(Locator, Locator.key_for(store, noun, identifier))
        return locator.target if locator else None


def owner_of(key: Key) -> Tenant:
    """The tenant in whose partition a key lies."""
    _, store, app, name = split(key.partition)
    return Tenant(store, app, name)


def _until_committed(begin: Callable[[], X], work: Callable[[X], T]) -> T:
    give_up_at = time.monotonic() + CONTENTION_SECONDS
    pause = _FIRST_PAUSE_SECONDS
    while True:
        transaction = begin()
        result = work(transaction)
        try:
            transaction.commit()
        except WriteConflict as conflict:
            if time.monotonic() > give_up_at:
                raise Throttled("too many concurrent writes to the same records; nothing was written") from conflict
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        else:
            return result
