"""What the result of an action says, and where it goes. These are pure rules."""

from collections.abc import Iterable, Sequence

from dreamstore.core.scope import DEFAULT, Scope
from dreamstore.core.wire import MAX_METADATA_BYTES, metadata_json
from dreamstore.features.dreams.rows import Finding
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.rows import MemoryState
from dreamstore.storage.records import Source

MAX_MERGED = 25
"""Each memory that a merge retires takes three of a transaction's 100 actions."""
MAX_SOURCES = 30

_MAX_METADATA_KEYS = 16


def recency(memory: MemoryState) -> tuple[int, int, int]:
    return max((source.at_ms for source in memory.sources), default=0), memory.created_ms, memory.number


def landing(scopes: Sequence[Scope], promote: bool) -> Scope:
    """The scope of a result. `scopes` are those of its origins, oldest first."""
    newest = scopes[-1]
    if not promote:
        return newest
    agent = newest.agent if all(scope.agent == newest.agent for scope in scopes) else DEFAULT
    return Scope(newest.app, newest.tenant, agent, DEFAULT)


def fullest(duplicates: Sequence[MemoryState]) -> MemoryState:
    """The duplicate whose words are kept."""
    return max(duplicates, key=lambda memory: (len(memory.fact.text), recency(memory)))


def resulting_fact(targets: Sequence[MemoryState], finding: Finding | None) -> Fact | None:
    if finding:
        return finding.fact and finding.fact.changed(metadata=joined_metadata(targets))
    return joined_fact(targets)


def joined_fact(targets: Sequence[MemoryState]) -> Fact:
    dated = [memory for memory in targets if memory.fact.effective.source != "source_message"]
    return fullest(targets).fact.changed(
        effective=max(dated or targets, key=recency).fact.effective,
        salience=max(memory.fact.salience for memory in targets),
        metadata=joined_metadata(targets),
    )


def duplicates_sources(duplicates: Sequence[MemoryState]) -> tuple[Source, ...]:
    """Those of the kept words, and the newest of the rest. The retired duplicates still name all of theirs."""
    own = fullest(duplicates).sources
    others = [source for source in reversed(sources_of(duplicates)) if source not in own]
    return in_order([*own, *others[: max(MAX_SOURCES - len(own), 0)]])


def sources_of(memories: Iterable[MemoryState]) -> tuple[Source, ...]:
    return in_order(source for memory in memories for source in memory.sources)


def in_order(sources: Iterable[Source]) -> tuple[Source, ...]:
    return tuple(sorted(dict.fromkeys(sources), key=lambda source: source.at_ms))


def joined_metadata(memories: Sequence[MemoryState]) -> dict[str, str]:
    return {name: value for memory in memories for name, value in memory.fact.metadata.items()}


def metadata_fits(memories: Sequence[MemoryState]) -> bool:
    """Whether one memory can carry the metadata of them all."""
    joined = joined_metadata(memories)
    if any(joined == memory.fact.metadata for memory in memories):
        return True
    return len(joined) <= _MAX_METADATA_KEYS and len(metadata_json(joined).encode()) <= MAX_METADATA_BYTES


def duplicates_confidence(duplicates: Sequence[MemoryState]) -> float:
    """Never 1: the same words, above all on different days, can still tell of two events."""
    if len({memory.fact.effective.bucket for memory in duplicates}) > 1:
        return 0.75
    return 0.95 if len({memory.fact.text for memory in duplicates}) == 1 else 0.85


def duplicates_reason(count: int) -> str:
    return f"These {count} memories say the same thing, in the same words apart from emphasis and punctuation."
