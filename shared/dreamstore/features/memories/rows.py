"""Messages, their searchable passages, and memories with their past states, as they are stored."""

from collections.abc import Mapping, Sequence
from typing import Self

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.core.time import parse_time
from dreamstore.features.memories.facts import Cause, EffectiveTime, Fact, attributed
from dreamstore.ports.table import Key, Range
from dreamstore.storage.indexed import IndexedRecord, StoredVector
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.records import Locator, Source, TenantRecord

MEMORY = "memory"


class Message(TenantRecord):
    """A message as it was sent. Only ListMemoryStoreMessages and its own extraction read it."""

    kind = "msg"
    number: int
    message_id: str
    role: str
    name: str = ""
    content: str
    timestamp: str
    """RFC 3339, with the sender's offset."""
    metadata: dict[str, str]
    interaction: dict[str, str] | None = None
    created_ms: int = 0
    """When it was stored, which retention counts from."""

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.number)

    @property
    def speaker(self) -> str:
        return self.name or self.role

    @property
    def said(self) -> EffectiveTime:
        return EffectiveTime.at(parse_time(self.timestamp))

    def source(self, part: int = 0) -> Source:
        return Source(
            agent=self.scope.agent,
            run=self.scope.run,
            message_id=self.message_id,
            message=self.number,
            part=part,
            at_ms=self.said.at_ms,
        )

    def provenance(self) -> Sequence[Source]:
        return [self.source()]


class Turn(IndexedRecord):
    """A passage of a message that may serve as evidence. Deleting a memory removes the turns that it came from."""

    kind = "turn"
    source: Source
    role: str
    speaker: str
    text: str
    said: EffectiveTime
    metadata: dict[str, str]

    @property
    def key(self) -> Key:
        return self.key_for(self.tenant, self.source)

    @classmethod
    def of(cls, message: Message, part: int, text: str, vector: StoredVector) -> Self:
        return cls(
            **message.birth,
            source=message.source(part),
            role=message.role,
            speaker=message.speaker,
            text=text,
            said=message.said,
            metadata=message.metadata,
            vector=vector,
        )

    @classmethod
    def key_for(cls, tenant: Tenant, source: Source) -> Key:
        return tenant.key(cls.kind, source.agent, source.run, source.message, source.part)

    @property
    def embedded_text(self) -> str:
        return attributed(self.speaker, self.text)

    @property
    def search_text(self) -> str:
        return f"{attributed(self.speaker, self.text)} {self.said.in_words}"

    @property
    def labels(self) -> Mapping[str, str]:
        return self.metadata

    @property
    def at_ms(self) -> int:
        return self.said.at_ms

    def provenance(self) -> Sequence[Source]:
        return [self.source]


class RejectedText(TenantRecord):
    """What a model wrote about a passage that does not say so. It goes with the memories of that passage."""

    kind = "rejected"
    source: Source
    task_id: str
    position: int
    """That of its decision in the task."""
    text: str
    seen: tuple[Source, ...]
    """Every message that the model was shown, as the text may come from any of them."""

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.source.message, self.source.part, self.task_id, self.position)

    @classmethod
    def range_for(cls, tenant: Tenant, source: Source) -> Range:
        return Range(tenant.partition, join(cls.kind, source.agent, source.run, source.message, source.part))

    def provenance(self) -> Sequence[Source]:
        return self.seen


class MemoryState(TenantRecord):
    """One version of a memory, live or past."""

    id: str
    number: int
    """Its place among the scope's memories, so that neighbours in a conversation have neighbouring keys."""
    version: int = 1
    fact: Fact
    vector: StoredVector
    sources: tuple[Source, ...]
    memcell_id: str
    supersedes: tuple[str, ...] = ()
    cause: Cause
    created_ms: int

    @property
    def embedded_text(self) -> str:
        return self.fact.embedded_text

    def provenance(self) -> Sequence[Source]:
        return self.sources


class Memory(MemoryState, IndexedRecord):
    kind = "mem"

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.number)

    def locators(self) -> Sequence[Key]:
        return [Locator.key_for(self.store, MEMORY, self.id)]

    @property
    def search_text(self) -> str:
        return self.fact.search_text

    @property
    def labels(self) -> Mapping[str, str]:
        return self.fact.metadata

    @property
    def at_ms(self) -> int:
        return self.fact.effective.at_ms


class PastMemory(MemoryState):
    kind = "past"
    end: Cause
    successor: str | None = None
    retired: bool
    """Whether this is the memory's last state. If not, a later version has the same id."""

    @property
    def key(self) -> Key:
        return self.tenant.key(self.kind, self.id, self.version)

    def locators(self) -> Sequence[Key]:
        return [Locator.key_for(self.store, MEMORY, self.id)] if self.retired else []


class MemoryCounter(TenantRecord):
    """Apart from the scope's record, so that extraction does not contend with new writes."""

    kind = "count"
    next_memory: int

    @property
    def key(self) -> Key:
        return self.key_for(self.store, self.scope)

    @classmethod
    def key_for(cls, store: str, scope: Scope) -> Key:
        return cls.key_in(store, scope)


class Tie(TenantRecord):
    """Names another of the tenant's rows that repeats a memory's text, and so must go when the memory is deleted."""

    kind = "tie"
    memory_id: str
    ref: str
    sources: tuple[Source, ...]

    @property
    def key(self) -> Key:
        return self.tenant.key(self.kind, self.memory_id, derived_id(self.ref))

    def provenance(self) -> Sequence[Source]:
        return self.sources
