"""A memory as replies show it. Its field names are in snake case, unlike the rest of the protocol."""

from typing import Any, Self
from urllib.parse import urlencode

from pydantic import ConfigDict

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.core.time import format_ms, format_time, from_ms
from dreamstore.core.wire import Reply, metadata_json
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.memories.facts import EffectiveTime
from dreamstore.features.memories.rows import MemoryState, PastMemory, Turn
from dreamstore.storage.records import Source


class TurnRef(Reply):
    message_id: str
    timestamp_ms: int


class Unit(Reply):
    """A memory or, as evidence, a passage of a message."""

    model_config = ConfigDict(alias_generator=None)

    id: str
    conversation_key: str
    scope: ScopeView
    memcell_id: str = ""
    unit_type: str
    type_label: str
    title: str = ""
    text: str
    search_text: str
    keywords: tuple[str, ...] = ()
    source_turn_ids: list[str]
    source_turn_refs: list[TurnRef] | None = None
    date_bucket: str
    metadata: dict[str, str]
    metadata_json: str
    metadata_flat: str
    deleted: bool = False
    created_at: str
    effective_at: str
    updated_at: str
    time_source: str
    time_precision: str
    time_anchor: dict[str, str] | None = None
    salience: float = 0
    version: int = 1
    speaker: str | None = None
    topic: str | None = None
    entities: tuple[str, ...] | None = None
    superseded_by: str | None = None
    supersedes_id: str | None = None
    merged_from_memory_ids: tuple[str, ...] | None = None
    dream_id: str | None = None
    dream_action_id: str | None = None
    dream_reason: str | None = None
    dream_source_message_ids: list[str] | None = None
    dream_source_memory_ids: tuple[str, ...] | None = None

    @classmethod
    def of(cls, state: MemoryState) -> Self:
        fact = state.fact
        past = state if isinstance(state, PastMemory) else None
        return cls(
            **_described(state.scope, fact.unit_type, fact.effective, fact.metadata, state.sources),
            **_dreamt(state),
            id=state.id,
            memcell_id=state.memcell_id,
            title=fact.title,
            text=fact.text,
            search_text=fact.search_text,
            keywords=fact.keywords,
            deleted=bool(past and past.retired),
            created_at=format_ms(state.created_ms),
            updated_at=format_ms(state.cause.at_ms),
            salience=fact.salience,
            version=state.version,
            speaker=fact.speaker or None,
            topic=fact.topic or None,
            entities=fact.entities or None,
            superseded_by=past.successor if past else None,
            supersedes_id=next(iter(state.supersedes), None),
            merged_from_memory_ids=state.supersedes if state.cause.action == "MERGE" else None,
        )

    @classmethod
    def of_turn(cls, turn: Turn) -> Self:
        return cls(
            **_described(turn.scope, "message", turn.said, turn.metadata, (turn.source,)),
            id=derived_id(*turn.key),
            text=turn.text,
            search_text=turn.search_text,
            created_at=format_ms(turn.at_ms),
            updated_at=format_ms(turn.at_ms),
            speaker=turn.speaker,
        )


def _dreamt(state: MemoryState) -> dict[str, Any]:
    if state.cause.by != "dream":
        return {}
    return {
        "dream_id": state.cause.id,
        "dream_action_id": state.cause.action_id,
        "dream_reason": state.cause.reason or None,
        "dream_source_message_ids": list(dict.fromkeys(source.message_id for source in state.sources)) or None,
        "dream_source_memory_ids": state.supersedes or None,
    }


def _described(
    scope: Scope, unit_type: str, time: EffectiveTime, metadata: dict[str, str], sources: tuple[Source, ...]
) -> dict[str, Any]:
    said_at = {source.message_id: source.at_ms for source in sources}
    return {
        "conversation_key": scope.conversation_key,
        "scope": ScopeView.of(scope),
        "unit_type": unit_type,
        "type_label": unit_type.replace("_", " ").capitalize(),
        "source_turn_ids": list(said_at),
        "source_turn_refs": [TurnRef(message_id=name, timestamp_ms=at) for name, at in said_at.items()] or None,
        "date_bucket": time.bucket,
        "effective_at": format_time(from_ms(time.at_ms)),
        "time_source": time.source,
        "time_precision": time.precision,
        "time_anchor": time.anchor,
        "metadata": metadata,
        "metadata_json": metadata_json(metadata),
        "metadata_flat": urlencode(sorted(metadata.items())),
    }
