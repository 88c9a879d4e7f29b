"""Tasks, their plans, and the marks of messages already seen, as they are stored."""

from collections.abc import Sequence
from typing import Literal, Self

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.features.ingest.budget import Usage
from dreamstore.features.memories.changes import Draft
from dreamstore.features.memories.rows import Message, Turn
from dreamstore.jobs.claims import Job
from dreamstore.ports.table import Key
from dreamstore.storage.records import Source, TenantRecord, Value

TaskStatus = Literal["queued", "running", "completed", "failed", "needs_reconcile"]
ExtractionMode = Literal["verbatim", "model"]


class Decision(Value):
    """What became of one candidate memory. It holds ids and no text, so it can outlive what it speaks of."""

    outcome: Literal["ADD", "NOOP", "REJECT"]
    reason: str
    message_ids: tuple[str, ...]
    memory_id: str | None = None


class Task(Job, TenantRecord):
    kind = "task"
    workflow = "ingest"
    number: int
    store_name: str
    status: TaskStatus = "queued"
    messages: tuple[int, ...]
    """The numbers of the messages to extract."""
    mode: ExtractionMode | None = None
    planned: bool = False
    pages_applied: int = 0
    pages: int = 0
    reconciled: bool = True
    usage: Usage = Usage()
    memory_ids: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    created_ms: int
    updated_ms: int

    @property
    def key(self) -> Key:
        return self.key_at(self.number)

    def key_at(self, number: int) -> Key:
        return self.key_in(self.store, self.scope, number)

    @property
    def memcell_id(self) -> str:
        """A memcell is the group of memories that one write yields."""
        return derived_id(self.id, "memcell")


class Step(Value):
    """One candidate, ready to store. Its metadata is left out, and is taken from its message again."""

    decision: Decision
    turn: Turn | None = None
    draft: Draft | None = None


class PlanPage(TenantRecord):
    """As many steps as one transaction can apply. It is deleted by that transaction."""

    kind = "plan"
    task: int
    page: int
    steps: tuple[Step, ...]

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.task, self.page)

    def provenance(self) -> Sequence[Source]:
        return [step.turn.source for step in self.steps if step.turn]


class SeenMessage(TenantRecord):
    """Says that a message with this id and content is already in the scope."""

    kind = "seen"
    digest: str
    source: Source
    task: int

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.digest)

    @classmethod
    def of(cls, message: Message, task: int) -> Self:
        digest = derived_id(message.message_id, message.content)
        return cls(**message.birth, digest=digest, source=message.source(), task=task)

    @classmethod
    def key_for(cls, store: str, scope: Scope, message_id: str, content: str) -> Key:
        return cls.key_in(store, scope, derived_id(message_id, content))

    def provenance(self) -> Sequence[Source]:
        return [self.source]
