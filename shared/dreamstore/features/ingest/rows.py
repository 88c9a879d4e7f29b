"""Tasks, their plans, and the marks of messages already seen, as they are stored."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.features.ingest.budget import HELD_REASON, Usage
from dreamstore.features.memories.changes import Draft, Target
from dreamstore.features.memories.rows import Message, RejectedText, Turn
from dreamstore.jobs.claims import Job
from dreamstore.ports.table import Key
from dreamstore.storage.records import Source, TenantRecord, Value

TaskStatus = Literal["queued", "running", "completed", "failed", "needs_reconcile"]
ExtractionMode = Literal["verbatim", "model"]


Place = tuple[int, int]
"""A passage: the number of its message, and its part."""

UNCOMPARED = "not_compared"


class Decision(Value):
    """What became of one candidate memory. It holds ids and no text, so it can outlive what it speaks of."""

    outcome: Literal["ADD", "NOOP", "UPDATE", "DELETE", "MERGE", "HISTORY", "REJECT"]
    reason: str
    places: tuple[Place, ...]
    memory_id: str | None = None
    target_ids: tuple[str, ...] = ()
    proposed: str | None = None
    """The action that a model asked for, if it was refused."""
    repair: str | None = None
    """What the gate found wrong, and mended."""

    @classmethod
    def on(
        cls,
        sources: Sequence[Source],
        outcome: Literal["ADD", "NOOP", "REJECT"],
        reason: str,
        memory_id: str | None = None,
    ) -> Self:
        places = tuple((source.message, source.part) for source in sources)
        return cls(outcome=outcome, reason=reason, places=places, memory_id=memory_id)

    @property
    def is_new(self) -> bool:
        """Whether it made a live memory."""
        return self.outcome in ("ADD", "UPDATE", "MERGE")

    def turn_keys(self, task: "Task") -> list[Key]:
        return [Turn.key_in(task.store, task.scope, *place) for place in self.places]


class Task(Job, TenantRecord):
    kind = "task"
    workflow = "ingest"
    number: int
    store_name: str
    status: TaskStatus = "queued"
    message_ids: dict[int, str]
    """The messages that the write brought, by number."""
    messages: tuple[int, ...]
    """The numbers of those that it is to extract."""
    mode: ExtractionMode | None = None
    cursor: Place = (0, 0)
    """Where the next batch begins."""
    planned: bool = False
    """Whether the last batch has been planned."""
    pages: dict[int, Place] = {}  # noqa: RUF012  pydantic copies it.
    """The pages that wait to be stored, and where each begins."""
    reconcile_error: str | None = None
    usage: Usage = Usage()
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

    @property
    def memory_ids(self) -> tuple[str, ...]:
        return tuple(decision.memory_id for decision in self.decisions if decision.is_new and decision.memory_id)

    @property
    def uncompared(self) -> list[int]:
        """The positions of the decisions that stored a memory without reconciling it."""
        return [at for at, decision in enumerate(self.decisions) if decision.reason == UNCOMPARED]

    @property
    def progress(self) -> object:
        """Differs after each commit that stores anything."""
        return self.cursor, self.planned, self.decisions

    @property
    def is_over_budget(self) -> bool:
        return self.claim.error == HELD_REASON


class Step(Value):
    """One decision, with all that storing it takes."""

    decision: Decision
    turns: tuple[Turn, ...] = ()
    draft: Draft | None = None
    merged: Draft | None = None
    """Stored as the next version of `draft`, if the merge still holds by then."""
    targets: tuple[Target, ...] = ()
    rejected: RejectedText | None = None

    def as_add(self, reason: str, proposed: str | None = None) -> Self:
        memory_id = self.draft and self.draft.id
        added = self.decision.changed(
            outcome="ADD", reason=reason, proposed=proposed, memory_id=memory_id, target_ids=()
        )
        return self.changed(decision=added, merged=None, targets=())

    @property
    def sources(self) -> list[Source]:
        drafted = [source for draft in (self.draft, self.merged) if draft for source in draft.sources]
        return [*(turn.source for turn in self.turns), *drafted, *(self.rejected.seen if self.rejected else ())]


class Plan(NamedTuple):
    steps: Sequence[Step]
    cursor: Place | None
    """Where the next batch begins, if there is one."""
    failure: str | None
    """Why its memories could not be reconciled."""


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
        return [source for step in self.steps for source in step.sources]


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
