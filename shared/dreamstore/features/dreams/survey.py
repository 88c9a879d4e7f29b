"""Reading one tenant's material, oldest first, and cutting it into batches."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, TypeVar

from dreamstore.core.scope import Scope
from dreamstore.features.dreams import grouping, merging
from dreamstore.features.dreams.evidence import SHOWN_CHARACTERS, SOURCES_SHOWN
from dreamstore.features.dreams.expanding import left_behind, spans_of
from dreamstore.features.dreams.grouping import Sketch, packed, sorted_into
from dreamstore.features.dreams.ledger import Released, advance, held, write_all
from dreamstore.features.dreams.material import Material
from dreamstore.features.dreams.rows import Batch, Dream, Mark, Span
from dreamstore.features.memories.rows import Memory, MemoryCounter, PastMemory, Tie, Turn
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.storage.database import Database
from dreamstore.storage.transaction import Transaction

R = TypeVar("R", Turn, Memory)

DUPLICATES_PER_BATCH = 60
"""They make 30 actions at most, and each action is two rows."""
PROMPT_CHARACTERS = 16_000

_ENTRY_CHARACTERS = 100
_TURN_CHARACTERS = 200
_SOURCE_CHARACTERS = 25


@dataclass(frozen=True, slots=True)
class _Passage:
    ref: str
    scope: Scope
    length: int


@dataclass(slots=True)
class _Reading:
    """Takes material up to the Dream's limits, and notes how far it got in each scope with nothing passed over."""

    material: Material
    spans: Sequence[Span]
    ends: dict[Scope, Mark] = field(default_factory=lambda: defaultdict(Mark))
    messages: set[tuple[Scope, int]] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def passages(self, limit: int) -> list[_Passage]:
        taken = []
        streams = [self._in_range(self.material.turns(span.scope, span.start)) for span in self.spans]
        for turn, unbroken in heapq.merge(*streams, key=lambda entry: entry[0].at_ms):
            message = (turn.scope, turn.source.message)
            if message not in self.messages and len(self.messages) >= limit:
                self.warnings.append(left_behind("messages", "maxMessages"))
                break
            if unbroken:
                self.ends[turn.scope] = self.ends[turn.scope].changed(turn=turn.key.sort)
            self.messages.add(message)
            taken.append(_Passage(turn.key.sort, turn.scope, len(turn.text)))
        return taken

    def sketches(self, limit: int, space: EmbeddingSpace) -> list[Sketch]:
        taken: list[Sketch] = []
        streams = [self._in_range(self.material.memories(span.scope, span.start)) for span in self.spans]
        for memory, unbroken in heapq.merge(*streams, key=lambda entry: entry[0].created_ms):
            if len(taken) >= limit:
                self.warnings.append(left_behind("memories", "maxMemories"))
                break
            if unbroken:
                self.ends[memory.scope] = self.ends[memory.scope].changed(memory=memory.key.sort)
            taken.append(Sketch.of(memory, space, is_new=True))
        return taken

    def _in_range(self, records: Iterator[R]) -> Iterator[tuple[R, bool]]:
        """Each comes with whether none before it was passed over."""
        unbroken = True
        for record in records:
            if self.material.in_range(record):
                yield record, unbroken
            else:
                unbroken = False


def survey_next_tenant(dream: Dream, db: Database, space: EmbeddingSpace, *, has_model: bool) -> None:
    options = dream.options
    tenant, spans = spans_of(dream, dream.tenants_surveyed, db)
    material = Material(db, tenant, options)
    reading = _Reading(material, spans)
    passages = reading.passages(options.max_messages - dream.message_count)
    new = reading.sketches(options.max_memories - dream.memory_count, space)
    sketches = [*grouping.closest_old(new, _processed(material, space)), *new]
    batches = _Cutter(dream, material).cut(sketches, passages, has_model=has_model)
    ended = [span.changed(end=reading.ends[span.scope]) for span in spans]
    write_all(db, dream.ref, [*batches, *ended])

    def publish(tx: Transaction) -> None:
        current = held(tx, dream.ref)
        if current.tenants_surveyed != dream.tenants_surveyed:
            raise Released
        advance(
            tx,
            current.having_left(reading.warnings),
            tenants_surveyed=dream.tenants_surveyed + 1,
            batches=dream.batches + len(batches),
            session_count=dream.session_count + len({scope for scope, _ in reading.messages}),
            message_count=dream.message_count + len(reading.messages),
            memory_count=dream.memory_count + len(new),
        )

    db.transact(publish)


def _processed(material: Material, space: EmbeddingSpace) -> Iterator[Sketch]:
    marks = material.watermarks() if material.options.incremental else {}
    for memory in material.selected(Memory) if marks else ():
        if memory.key.sort <= marks.get(memory.scope, Mark()).memory:
            yield Sketch.of(memory, space, is_new=False)


class _Cutter:
    def __init__(self, dream: Dream, material: Material) -> None:
        self._dream = dream
        self._material = material
        self._batches: list[Batch] = []
        self._witnesses: dict[str, set[str]] = defaultdict(set)
        """For each turn, the ids of the memories that it made or repeated."""
        self._settled: set[str] = set()
        """The turns of memories that were corrected, replaced or withdrawn. Reading them again would undo that."""
        self._next_memories: dict[Scope, int] = {}

    def cut(self, sketches: Sequence[Sketch], passages: Sequence[_Passage], *, has_model: bool) -> list[Batch]:
        options = self._dream.options
        once = {sketch.ref: sketch for sketch in sketches}.values()  # Another Dream may have moved a watermark.
        circles = sorted_into(once, lambda sketch: options.promotes or sketch.scope.agent)
        if options.task_type == "profile":
            for circle in circles:
                self._profile(circle)
            return self._batches
        if has_model:
            self._trace_turns()
        for circle in circles:
            self._memories(circle, has_model=has_model)
        if options.task_type == "skill":
            self._windows("skills", passages)
        elif has_model:
            self._windows("missed", [passage for passage in passages if passage.ref not in self._settled])
        return self._batches

    def _memories(self, circle: Sequence[Sketch], *, has_model: bool) -> None:
        clusters = grouping.duplicates(circle)
        for pack in packed(clusters, len, DUPLICATES_PER_BATCH):
            self._add("duplicates", pack)
        if not has_model:
            return
        merged = set(chain.from_iterable(clusters))
        groups = grouping.related([sketch for sketch in circle if sketch not in merged])
        thorough = self._dream.options.effort == "high"
        room = grouping.GROUP_SIZE if thorough else 2 * grouping.GROUP_SIZE
        for pack in packed(groups, lambda group: room if thorough and len(group) > 1 else len(group), room):
            sources = [source for group in pack for sketch in group for source in sketch.sources[-SOURCES_SHOWN:]]
            self._add("related", pack, [Turn.key_for(self._material.tenant, source).sort for source in sources])

    def _windows(self, work: Literal["missed", "skills"], passages: Sequence[_Passage]) -> None:
        for session in sorted_into(passages, lambda passage: passage.scope):
            home = merging.landing([session[0].scope], self._dream.options.promotes)
            for window in packed(session, lambda passage: passage.length + _TURN_CHARACTERS, PROMPT_CHARACTERS):
                self._add(work, [], [passage.ref for passage in window], self._next_memories.get(home, 0))

    def _profile(self, circle: Sequence[Sketch]) -> None:
        """A profile is made anew from old and new memories together, in several parts if they are many."""

        def weight(sketch: Sketch) -> int:
            return min(sketch.length, SHOWN_CHARACTERS) + _ENTRY_CHARACTERS + _SOURCE_CHARACTERS * len(sketch.sources)

        if any(sketch.is_new for sketch in circle):
            by_time = sorted(circle, key=lambda sketch: sketch.traits.effective.at_ms)
            for part in packed(by_time, weight, 2 * PROMPT_CHARACTERS):
                self._add("profile", [part])

    def _add(
        self, work: str, groups: Sequence[Sequence[Sketch]], turns: Sequence[str] = (), next_memory: int = 0
    ) -> None:
        self._batches.append(
            Batch(
                at=self._dream.key_of(Batch.kind, self._dream.batches + len(self._batches)),
                created_ms=self._dream.created_ms,
                work=work,
                tenant=self._material.tenant,
                groups=tuple(tuple(sketch.ref for sketch in group) for group in groups),
                turns=tuple(dict.fromkeys(turns)),
                witnesses={ref: tuple(sorted(self._witnesses[ref])) for ref in turns if ref in self._witnesses},
                next_memory=next_memory,
            )
        )

    def _trace_turns(self) -> None:
        """Reads the whole tenant, as a merge may have moved a turn's memory out of the Dream's scopes."""
        tenant, stream = self._material.tenant, self._material.stream
        # Counters come first, so that a memory made during the walk is still ahead of its scope's.
        counters = stream(MemoryCounter, tenant.rows(MemoryCounter.kind))
        self._next_memories = {counter.scope: counter.next_memory for counter in counters}
        changed = set()
        for state in chain(stream(Memory, tenant.rows(Memory.kind)), stream(PastMemory, tenant.rows(PastMemory.kind))):
            if isinstance(state, PastMemory):
                changed.add(state.id)
            for source in state.sources:
                self._witnesses[Turn.key_for(tenant, source).sort].add(state.id)
        for link in stream(Tie, tenant.rows(Tie.kind)):
            if link.ref.startswith(tenant.rows(Turn.kind).prefix):
                self._witnesses[link.ref].add(link.memory_id)
        self._settled = {ref for ref, memory_ids in self._witnesses.items() if not changed.isdisjoint(memory_ids)}
