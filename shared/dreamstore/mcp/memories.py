"""remember, recall and forget. A method's docstring is what the model reads about the tool."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from dreamstore.client import Client, NotFound
from dreamstore.client._defaults import making_default, unless_unmade
from dreamstore.client.models import ScopeInput, ScopeView
from dreamstore.core.scope import WILDCARD

Connected = Callable[[], AbstractContextManager[Client]]


class Outcome(BaseModel):
    outcome: str
    reason: str
    memory_id: str | None


class Remembered(BaseModel):
    status: str
    decisions: list[Outcome]


class Memory(BaseModel):
    memory_id: str
    text: str
    date: str
    speaker: str | None
    score: float


class Recalled(BaseModel):
    memories: list[Memory] = []
    warnings: list[str] = []


@dataclass(frozen=True)
class MemoryTools:
    connected: Connected
    store: str
    home: ScopeInput
    reach: ScopeInput

    def remember(self, text: Annotated[str, Field(description="Whole sentences that make sense alone.")]) -> Remembered:
        """Keep a fact, preference or decision for later conversations. The result says what was kept, and why."""
        with self.connected() as client:
            written = making_default(
                client, self.store, lambda: client.add_memories(self.store, scope=self.home, text=text, sync=True)
            )
            task = client.get_memory_task(self.store, request_id=written.request_id).task
        decisions = [Outcome.model_validate(decision, from_attributes=True) for decision in task.decisions]
        return Remembered(status=task.status, decisions=decisions)

    def recall(
        self,
        query: Annotated[str, Field(description="A question, or keywords.")],
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
    ) -> Recalled:
        """Search what was remembered, best match first. A low score means that the memory is probably unrelated."""
        with self.connected() as client, unless_unmade(self.store):
            found = client.search_memories(self.store, scope=self.reach, query=query, top_k=limit)
            memories = [
                Memory(
                    memory_id=hit.unit.id,
                    text=hit.unit.text,
                    date=hit.unit.date_bucket,
                    speaker=hit.unit.speaker,
                    score=round(hit.score, 3),
                )
                for hit in found.results
            ]
            return Recalled(memories=memories, warnings=found.warnings or [])
        return Recalled()

    def forget(self, memory_id: Annotated[str, Field(description="From recall or remember.")]) -> str:
        """Delete one memory and its history. This cannot be undone."""
        with self.connected() as client:
            try:
                owner = client.get_memory(self.store, memory_id=memory_id).memory.scope
            except NotFound:
                owner = None
            if owner is None or not self._reaches(owner):
                raise NotFound("memory not found")
            client.delete_memory(self.store, memory_id=memory_id, scope=owner)
        return "Forgotten."

    def _reaches(self, scope: ScopeView) -> bool:
        """The API finds a memory by its id anywhere that the key reaches, which may be further than this scope."""
        return all(allowed in (WILDCARD, getattr(scope, field)) for field, allowed in self.reach.items())
