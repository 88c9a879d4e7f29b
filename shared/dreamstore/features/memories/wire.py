"""Requests and replies about memories and messages."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dreamstore.core.scope_filter import ScopeFilter
from dreamstore.core.time import format_ms, parse_time, to_ms
from dreamstore.core.wire import (
    MAX_TEXT_BYTES,
    Identifier,
    Metadata,
    NotBlank,
    PagedRequest,
    Reply,
    StoreReply,
    StoreRequest,
    TimeBounds,
    max_bytes,
    zero_means,
)
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.memories.facts import MAX_KEYWORD_LENGTH, MAX_KEYWORDS, MAX_TITLE_LENGTH, Cause, EffectiveTime
from dreamstore.features.memories.rows import MemoryState, PastMemory
from dreamstore.features.memories.units import Unit

Keyword = Annotated[str, Field(max_length=MAX_KEYWORD_LENGTH), NotBlank]

_COMPLETIONS = {"day": ("YYYY-MM-DD", ""), "month": ("YYYY-MM", "-01"), "year": ("YYYY", "-01-01")}


class ListMemoriesRequest(StoreRequest, PagedRequest):
    scope: ScopeInput = Field(default_factory=ScopeInput)
    filter: ScopeFilter | None = None
    limit: Annotated[int, Field(ge=0, le=100), zero_means(50)] = 50


class ListMemoriesReply(StoreReply):
    memories: list[Unit]
    scope: ScopeView
    next_token: str | None = None


class MemoryRequest(StoreRequest):
    """The scope is optional. If given, it must be complete and own the memory."""

    memory_id: Identifier
    scope: ScopeInput = Field(default_factory=ScopeInput)


GetMemoryRequest = DeleteMemoryRequest = MemoryRequest


class GetMemoryReply(StoreReply):
    memory: Unit


class UpdateMemoryRequest(MemoryRequest):
    """An omitted field stays as it is. An empty title, keyword list or metadata object clears that field."""

    text: Annotated[str, max_bytes(MAX_TEXT_BYTES), NotBlank] | None = None
    metadata: Metadata | None = None
    title: Annotated[str, Field(max_length=MAX_TITLE_LENGTH)] | None = None
    keywords: Annotated[list[Keyword], Field(max_length=MAX_KEYWORDS)] | None = None
    effective_at: Annotated[str, Field(max_length=64)] | None = None
    time_precision: Literal["second", "day", "month", "year"] | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if (self.effective_at is None) != (self.time_precision is None):
            raise ValueError("effectiveAt and timePrecision must be given together")
        if all(value is None for value in (self.text, self.metadata, self.title, self.keywords, self.effective)):
            raise ValueError("give at least one of text, metadata, title, keywords and effectiveAt")
        return self

    @property
    def effective(self) -> EffectiveTime | None:
        if self.effective_at is None or self.time_precision is None:
            return None
        if self.time_precision == "second":
            try:
                return EffectiveTime.at(parse_time(self.effective_at)).changed(source="manual")
            except ValueError as error:
                raise ValueError(f"effectiveAt {error}") from error
        shape, completion = _COMPLETIONS[self.time_precision]
        try:
            start = parse_time(f"{self.effective_at}{completion}T00:00:00Z")
        except ValueError as error:
            raise ValueError(f"effectiveAt must be a real {self.time_precision}, written {shape}") from error
        return EffectiveTime(at_ms=to_ms(start), precision=self.time_precision, source="manual")


class UpdateMemoryReply(GetMemoryReply):
    updated: bool


class DeleteMemoryReply(StoreReply):
    memory_id: str
    deleted: bool


class ListMemoryHistoryRequest(MemoryRequest, PagedRequest):
    limit: Annotated[int, Field(ge=0, le=100), zero_means(50)] = 50


class CauseView(Reply):
    by: str
    id: str
    action: str
    at: str
    action_id: str | None = None

    @classmethod
    def of(cls, cause: Cause) -> Self:
        return cls(by=cause.by, id=cause.id, action=cause.action, at=format_ms(cause.at_ms), action_id=cause.action_id)


class HistoryEntry(Reply):
    """One state of a memory. The state that holds now has no `end`."""

    memory: Unit
    cause: CauseView
    end: CauseView | None = None

    @classmethod
    def of(cls, state: MemoryState) -> Self:
        end = CauseView.of(state.end) if isinstance(state, PastMemory) else None
        return cls(memory=Unit.of(state), cause=CauseView.of(state.cause), end=end)


class ListMemoryHistoryReply(StoreReply):
    history: list[HistoryEntry]
    next_token: str | None = None


class ListMemoryStoreMessagesRequest(StoreRequest, PagedRequest, TimeBounds):
    scope: ScopeInput
    limit: Annotated[int, Field(ge=0, le=500), zero_means(200)] = 200


class MessageView(Reply):
    message_id: str
    role: str
    speaker: str
    content: str
    timestamp: str
    metadata: dict[str, str]
    interaction: dict[str, str] | None = None


class Session(Reply):
    scope: ScopeView
    messages: list[MessageView]
    next_token: str | None = None


class ListMemoryStoreMessagesReply(StoreReply):
    session: Session
    next_token: str | None = None
