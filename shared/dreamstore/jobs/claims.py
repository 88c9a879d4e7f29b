"""A job is a record with a claim: the attempt that may work on it, and the time after which it is taken for dropped."""

from typing import ClassVar, Self

from dreamstore.core.ids import shard_of
from dreamstore.core.time import MINUTE_MS
from dreamstore.ports.table import Due, Key
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.records import DUE_SHARDS, Locator, Record, Value
from dreamstore.storage.transaction import Transaction

START_MS = MINUTE_MS
"""How long a first attempt has to begin."""
LEASE_MS = 10 * MINUTE_MS
"""How long an attempt may go without progress. It is longer than a stage and the pause before its retry."""


class Claim(Value):
    attempt: int = 0
    due_ms: int
    resting: bool = False
    """No attempt is at work, by choice: the job waits for another job or for its due time."""
    tries: int = 0
    """How often work began since it last made progress."""
    error: str | None = None
    """Why the last try failed. It holds no user text."""

    @classmethod
    def first(cls, now_ms: int) -> Self:
        return cls(due_ms=now_ms + START_MS)

    def next_attempt(self, now_ms: int) -> Self:
        # Later attempts wait longer, so that a backlog is not restarted faster than it drains.
        wait = min(START_MS * (self.attempt + 1), LEASE_MS)
        return self.changed(attempt=self.attempt + 1, due_ms=now_ms + wait, resting=False)

    def begun(self, now_ms: int) -> Self:
        return self.changed(due_ms=now_ms + LEASE_MS, resting=False, tries=self.tries + 1)

    def advanced(self, now_ms: int) -> Self:
        return self.changed(due_ms=now_ms + LEASE_MS, resting=False, tries=0, error=None)

    def resting_until(self, due_ms: int) -> Self:
        return self.changed(due_ms=due_ms, resting=True, tries=0)


class Job(Record):
    workflow: ClassVar[str]
    store: str
    id: str
    claim: Claim
    ended_ms: int | None = None

    @property
    def ref(self) -> JobRef:
        return JobRef(self.workflow, self.store, self.id, self.claim.attempt)

    @property
    def due(self) -> Due | None:
        return Due(shard_of(self.id, DUE_SHARDS), self.claim.due_ms) if self.ended_ms is None else None

    def locators(self) -> list[Key]:
        return [Locator.key_for(self.store, self.workflow, self.id)]

    def is_held_by(self, ref: JobRef) -> bool:
        return self.ended_ms is None and self.ref == ref

    @classmethod
    def held(cls, tx: Transaction, key: Key | None, ref: JobRef) -> Self | None:
        """A stage reads its job this way in each transaction that rewrites it, which shuts out older attempts."""
        job = tx.get(cls, key) if key else None
        return job if job and job.is_held_by(ref) else None
