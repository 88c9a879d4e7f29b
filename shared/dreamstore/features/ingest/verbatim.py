"""Extraction with no language model: what speakers said, in their own words, without noise or repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, Throttled, Unavailable
from dreamstore.core.ids import derived_id
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.ingest.noise import Known, is_echo, is_filler
from dreamstore.features.ingest.passages import passages
from dreamstore.features.ingest.rows import Decision, Step, Task
from dreamstore.features.memories.changes import Draft
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.rows import Memory, Message, Turn
from dreamstore.features.memories.sameness import same_fact
from dreamstore.ports.models import Embedder, Vector
from dreamstore.ports.search_index import Query, Selection
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.tenants import TenantTransaction

_INSTRUCTING_ROLES = ("system", "developer")
_ANSWERING_ROLES = ("assistant", "tool", "function")
_NEAREST = 8


@dataclass(frozen=True, slots=True)
class Plan:
    steps: Sequence[Step]
    reconciled: bool


@dataclass(frozen=True, slots=True)
class _Passage:
    message: Message
    part: int
    fact: Fact
    rejected: str | None

    @property
    def answers(self) -> bool:
        return self.message.role.lower() in _ANSWERING_ROLES


def plan_verbatim(
    task: Task,
    messages: Sequence[Message],
    earlier: Sequence[Message],
    view: TenantTransaction,
    embedder: Embedder,
    finder: Finder | None,
    deadline: Deadline,
) -> Plan:
    """With no finder, nothing is compared with the stored memories."""
    screened = _screen(messages, earlier)
    kept = [passage for passage in screened if not passage.rejected]
    vectors = embedder.embed_documents([passage.fact.embedded_text for passage in kept], deadline) if kept else []
    queries = [_query(task, passage, vector) for passage, vector in zip(kept, vectors, strict=True)]
    nearest: list[list[tuple[float, Memory]]] = [[] for _ in kept]
    reconciled = True
    try:
        nearest = finder.nearest(view, Memory, queries, deadline) if finder else nearest
    except Misconfigured:
        raise
    except (Unavailable, Throttled):
        reconciled = False

    found = iter(zip(vectors, nearest, strict=True))
    steps: list[Step] = []
    for passage in screened:
        if passage.rejected:
            steps.append(_rejection(passage, passage.rejected))
        else:
            vector, near = next(found)
            steps.append(_step(task, passage, StoredVector.of(vector, embedder.space), [m for _, m in near], steps))
    return Plan(steps, reconciled)


def _screen(messages: Sequence[Message], earlier: Sequence[Message]) -> list[_Passage]:
    known = Known(message.content for message in earlier)
    screened = []
    for message in messages:
        role = message.role.lower()
        for part, text in enumerate([message.content] if role in _INSTRUCTING_ROLES else passages(message.content)):
            rejected = None
            if role in _INSTRUCTING_ROLES:
                rejected = "system_prompt"
            elif is_filler(text):
                rejected = "filler"
            elif role in _ANSWERING_ROLES and is_echo(text, known):
                rejected = "echo"
            fact = Fact(text=text, speaker=message.speaker, effective=message.said, metadata=message.metadata)
            screened.append(_Passage(message, part, fact, rejected))
        known.add(message.content)
    return screened


def _query(task: Task, passage: _Passage, vector: Vector) -> Query:
    """An assistant may be repeating a memory that it recalled from any of the tenant's scopes."""
    agent, run = (None, None) if passage.answers else (task.scope.agent, task.scope.run)
    return Query(Selection(task.tenant.partition, Memory.kind, agent, run), vector, (), _NEAREST)


def _step(task: Task, passage: _Passage, vector: StoredVector, near: Sequence[Memory], planned: Sequence[Step]) -> Step:
    fact, message = passage.fact, passage.message
    if passage.answers and is_echo(fact.text, Known(memory.fact.text for memory in near)):
        return _rejection(passage, "echo")
    held = [(m.id, m.fact) for m in near if m.scope == task.scope]
    held += [(step.draft.id, step.draft.fact) for step in planned if step.draft]
    ids = (message.message_id,)
    if twin := next((memory_id for memory_id, other in held if _repeats(fact, other)), None):
        return Step(decision=Decision(outcome="NOOP", reason="duplicate", message_ids=ids, memory_id=twin))
    source = message.source(passage.part)
    memory_id = derived_id(task.id, message.number, passage.part)
    return Step(
        decision=Decision(outcome="ADD", reason="new", message_ids=ids, memory_id=memory_id),
        draft=Draft(id=memory_id, fact=fact, vector=vector, sources=(source,), memcell_id=task.memcell_id),
        turn=Turn.of(message, passage.part, fact.text, vector),
    )


def _repeats(fact: Fact, other: Fact) -> bool:
    """The same words on another day may tell of another event, and other metadata answers other filters."""
    alike = fact.effective.bucket == other.effective.bucket and fact.metadata.items() <= other.metadata.items()
    return alike and same_fact(fact, other)


def _rejection(passage: _Passage, reason: str) -> Step:
    return Step(decision=Decision(outcome="REJECT", reason=reason, message_ids=(passage.message.message_id,)))
