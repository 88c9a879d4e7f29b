"""The memories and turns of one batch, read afresh, and shown to a model by number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from dreamstore.core.words import words
from dreamstore.features.dreams.rows import Batch
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.masking import mask
from dreamstore.features.memories.rows import MEMORY, Memory, MemoryState, Turn
from dreamstore.ports.table import Key
from dreamstore.storage.records import Locator, Source
from dreamstore.storage.tenants import TenantTransaction

T = TypeVar("T")

SHOWN_CHARACTERS = 2000
SOURCES_SHOWN = 2

_TELLING_LENGTH = 3


@dataclass(frozen=True, slots=True)
class Evidence:
    view: TenantTransaction
    groups: Sequence[Sequence[Memory]]
    turns: Sequence[Turn]
    witnesses: Sequence[MemoryState]
    witnesses_by_turn: Mapping[str, Sequence[str]]

    @classmethod
    def read(cls, view: TenantTransaction, batch: Batch) -> Self:
        """Witnesses come first. A deletion takes a memory's turns before it, so none is read without its witness."""
        witnesses = last_states(view, sorted(set().union(*batch.witnesses.values())))
        keys = {ref: Key(batch.tenant.partition, ref) for refs in (*batch.groups, batch.turns) for ref in refs}
        view.load(keys.values())
        groups = [[memory for ref in refs if (memory := view.get(Memory, keys[ref]))] for refs in batch.groups]
        turns = [turn for ref in batch.turns if (turn := view.get(Turn, keys[ref]))]
        return cls(view, list(filter(None, groups)), turns, witnesses, batch.witnesses)

    @property
    def memories(self) -> list[Memory]:
        return [memory for group in self.groups for memory in group]

    @property
    def states(self) -> list[MemoryState]:
        """Every memory whose text a reply could repeat."""
        return list({state.id: state for state in (*self.witnesses, *self.memories)}.values())

    def turns_of(self, memory: Memory) -> list[Turn]:
        """None for a memory that was edited: its messages say what the edit corrected."""
        shown = memory.sources[-SOURCES_SHOWN:] if memory.cause.by != "edit" else ()
        return [turn for turn in self.turns if turn.source in shown]

    def witnesses_of(self, turns: Sequence[Turn]) -> tuple[str, ...]:
        return tuple(sorted({each for turn in turns for each in self.witnesses_by_turn.get(turn.key.sort, ())}))

    def provenance(self) -> tuple[Source, ...]:
        """A memory may live in another scope than its messages, so its own scope counts too."""
        homes = (
            Source(agent=state.scope.agent, run=state.scope.run, message_id="", message=0, part=0, at_ms=0)
            for state in self.states
        )
        said = (source for record in (*self.states, *self.turns) for source in record.provenance())
        return tuple(dict.fromkeys((*said, *homes)))

    def quotes_others(self, reason: str, own: Sequence[str]) -> bool:
        """Whether `reason` has a word that only the batch's other memories and turns hold."""
        shown = [*(state.fact.text for state in self.states), *(turn.text for turn in self.turns)]
        foreign = set(words(" ".join(shown))) - set(words(" ".join(own)))
        return any(len(word) >= _TELLING_LENGTH or not word.isascii() for word in foreign & set(words(reason)))


def last_states(tx: TenantTransaction, memory_ids: Sequence[str]) -> list[MemoryState]:
    keys = [Locator.key_for(tx.tenant.store, MEMORY, memory_id) for memory_id in memory_ids]
    tx.load(keys)
    tx.load(locator.target for key in keys if (locator := tx.get(Locator, key)))
    return [state for memory_id in memory_ids if (state := last_state(tx, memory_id))]


def shown_text(state: MemoryState) -> str:
    return mask(state.fact.text)[:SHOWN_CHARACTERS]


def shown_memory(number: int, memory: Memory) -> dict[str, object]:
    fact = memory.fact
    return {"number": number, "speaker": fact.speaker, "date": fact.effective.bucket, "text": shown_text(memory)}


def shown_turns(turns: Sequence[Turn]) -> list[dict[str, object]]:
    return [
        {"number": number, "speaker": turn.speaker, "date": turn.said.bucket, "text": turn.text}
        for number, turn in enumerate(turns, 1)
    ]


def cited(numbers: Sequence[int], shown: Sequence[T]) -> list[T]:
    """Nothing, if any number points at nothing."""
    known = all(1 <= number <= len(shown) for number in numbers)
    return [shown[number - 1] for number in sorted(set(numbers))] if known else []
