"""Finding the memories that belong together: by their words for duplicates, and by vector and entity otherwise."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Self, TypeVar

import numpy as np

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.core.words import fold
from dreamstore.features.dreams.merging import MAX_MERGED
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.rows import Memory
from dreamstore.features.memories.sameness import conflicting, wording
from dreamstore.ports.models import EmbeddingSpace, Vector
from dreamstore.storage.records import Source

T = TypeVar("T")

GROUP_SIZE = 12
MAX_OLD = 5000

_NEIGHBOURS = 6
_SHARED_ENTITY_BONUS = 0.15
_ROWS_AT_ONCE = 256
_OPEN_CLUSTERS = 8
_RELATIVE_TIMES = frozenset({"today", "tonight", "yesterday", "tomorrow", "ago", "last", "next", "this"})
"""With one of these, the same words on another day tell of another event."""


@dataclass(frozen=True, slots=True, eq=False)
class Sketch:
    """As much of a memory as grouping needs, so that thousands fit in a Lambda whatever their size."""

    ref: str
    scope: Scope
    is_new: bool
    wording: str
    traits: Fact
    """The speaker, time, entities and digests of the metadata."""
    sources: tuple[Source, ...]
    length: int
    vector: "Vector"

    @classmethod
    def of(cls, memory: Memory, space: EmbeddingSpace, *, is_new: bool) -> Self:
        fact = memory.fact
        traits = Fact(
            text="",
            speaker=fact.speaker,
            effective=fact.effective,
            entities=tuple(map(fold, fact.entities)),
            metadata={name: derived_id(value) for name, value in fact.metadata.items()},
        )
        said = wording(fact.text)
        words = derived_id(fact.speaker, said, _RELATIVE_TIMES.isdisjoint(said) or fact.effective.bucket)
        vector = memory.vector.values(space)
        return cls(memory.key.sort, memory.scope, is_new, words, traits, memory.sources, len(fact.text), vector)


def closest_old(new: Sequence[Sketch], old: Iterable[Sketch]) -> list[Sketch]:
    """The processed memories that are most like any new one. There may be more than memory holds, so they stream."""
    if not new:
        return []
    wordings, vectors = {sketch.wording for sketch in new}, np.stack([sketch.vector for sketch in new])

    def scored(rest: Iterator[Sketch]) -> Iterator[tuple[float, Sketch]]:
        while some := list(islice(rest, _ROWS_AT_ONCE)):
            best = (np.stack([sketch.vector for sketch in some]) @ vectors.T).max(axis=1)
            yield from ((float(c) + (s.wording in wordings), s) for c, s in zip(best, some, strict=True))

    return [sketch for _, sketch in heapq.nlargest(MAX_OLD, scored(iter(old)), key=lambda pair: pair[0])]


def duplicates(sketches: Sequence[Sketch]) -> list[list[Sketch]]:
    """Sets of true duplicates, each with a new memory in it."""
    clusters = []
    for alike in sorted_into(sketches, lambda sketch: sketch.wording):
        own: list[list[Sketch]] = []
        for sketch in sorted(alike, key=_likeness):
            home = next((cluster for cluster in own[-_OPEN_CLUSTERS:] if _may_join(cluster, sketch)), None)
            if home:
                home.append(sketch)
            else:
                own.append([sketch])
        clusters += [cluster for cluster in own if len(cluster) > 1 and any(sketch.is_new for sketch in cluster)]
    return clusters


def related(sketches: Sequence[Sketch]) -> list[list[Sketch]]:
    """Each new memory in exactly one group. The closest pairs join first, so a full group splits only weak ties."""
    groups = {at: [at] for at in range(len(sketches))}
    for _, one, other in sorted(_ties(sketches), reverse=True):
        if groups[one] is not groups[other] and len(groups[one]) + len(groups[other]) <= GROUP_SIZE:
            joined = groups[one] + groups[other]
            groups |= dict.fromkeys(joined, joined)
    distinct = (group for at, group in groups.items() if group[0] == at)
    return [[sketches[at] for at in sorted(group)] for group in distinct if any(sketches[at].is_new for at in group)]


def sorted_into(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    piles = defaultdict(list)
    for item in items:
        piles[key(item)].append(item)
    return list(piles.values())


def packed(items: Iterable[T], weight: Callable[[T], int], limit: int) -> list[list[T]]:
    """Runs of items, each as heavy as the limit allows."""
    packs: list[list[T]] = []
    load = limit
    for item in items:
        if not packs or load + weight(item) > limit:
            packs.append([])
            load = 0
        packs[-1].append(item)
        load += weight(item)
    return packs


def _likeness(sketch: Sketch) -> tuple[list[tuple[str, str]], str]:
    return sorted(sketch.traits.metadata.items()), sketch.traits.effective.bucket


def _may_join(cluster: Sequence[Sketch], sketch: Sketch) -> bool:
    return len(cluster) < MAX_MERGED and not any(conflicting(member.traits, sketch.traits) for member in cluster)


def _ties(sketches: Sequence[Sketch]) -> Iterator[tuple[float, int, int]]:
    """A few for each new memory: its nearest by vector, and its neighbours among those that name an entity.

    There is no floor on the cosine: how close "related" is differs from one embedding model to the next.
    """
    if len(sketches) < 2:
        return
    vectors = np.stack([sketch.vector for sketch in sketches])
    new = [at for at, sketch in enumerate(sketches) if sketch.is_new]
    pairs: set[tuple[int, int]] = set()
    count = min(_NEIGHBOURS + 1, len(sketches))
    for start in range(0, len(new), _ROWS_AT_ONCE):
        rows = new[start : start + _ROWS_AT_ONCE]
        nearest = np.argpartition(vectors[rows] @ vectors.T, -count, axis=1)[:, -count:]
        pairs |= {(at, other) for at, near in zip(rows, nearest.tolist(), strict=True) for other in near}
    naming = ((entity, at) for at, sketch in enumerate(sketches) for entity in sketch.traits.entities)
    for mentions in sorted_into(naming, lambda mention: mention[0]):
        pairs |= set(pairwise(at for _, at in mentions))
    for one, other in pairs:
        cosine = float(vectors[one] @ vectors[other])
        shares_entity = not set(sketches[one].traits.entities).isdisjoint(sketches[other].traits.entities)
        yield cosine + _SHARED_ENTITY_BONUS * shares_entity, one, other
