"""Requests and replies about writing messages, and about the tasks that follow."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dreamstore.core.time import format_ms
from dreamstore.core.wire import (
    MAX_TEXT_BYTES,
    Identifier,
    Metadata,
    MillisecondBounds,
    NotBlank,
    PagedRequest,
    Reply,
    Request,
    StoreReply,
    StoreRequest,
    Time,
    check_metadata_size,
    max_bytes,
    zero_means,
)
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.ingest.rows import Decision, ExtractionMode, Task, TaskStatus

MAX_MESSAGES = 20


class MessageInput(Request):
    role: Annotated[str, Field(max_length=32), NotBlank]
    content: str = ""
    name: Annotated[str, Field(max_length=128)] = ""
    message_id: Annotated[str, Field(max_length=256)] = ""
    timestamp: Time = None
    metadata: Metadata = Field(default_factory=dict)


class Interaction(Request):
    """The caller's own names for a turn. ListMemoryStoreMessages returns them with each of its messages."""

    session_id: Annotated[str, Field(min_length=1, max_length=256)]
    turn_id: Annotated[str, Field(min_length=1, max_length=256)]
    reply_to_turn_id: Annotated[str, Field(max_length=256)] = ""

    @property
    def given(self) -> dict[str, str]:
        return self.model_dump(by_alias=True, exclude_defaults=True)


class AddMemoriesRequest(StoreRequest):
    """Give `messages`, `text` or both. Each may hold 32,000 bytes of content."""

    scope: ScopeInput
    messages: Annotated[list[MessageInput], Field(max_length=MAX_MESSAGES)] = Field(default_factory=list)
    text: Annotated[str, max_bytes(MAX_TEXT_BYTES)] = ""
    metadata: Metadata = Field(default_factory=dict)
    sync: bool = False
    reference_time: Time = None
    interaction: Interaction | None = None
    client_token: Annotated[str, Field(max_length=256)] = ""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not self.messages and not self.text.strip():
            raise ValueError("messages or text is required")
        if (size := sum(len(message.content.encode()) for message in self.messages)) > MAX_TEXT_BYTES:
            raise ValueError(f"messages hold {size} bytes of UTF-8 content, over the limit of {MAX_TEXT_BYTES}")
        for position, message in enumerate(self.messages):
            try:
                check_metadata_size(self.metadata | message.metadata)
            except ValueError as error:
                raise ValueError(f"messages[{position}].metadata, with the request's, {error}") from error
        return self

    @property
    def said(self) -> list[MessageInput]:
        """The messages that have content, and then the text as the user's."""
        everything = [*self.messages, MessageInput(role="user", content=self.text)]
        return [message for message in everything if message.content.strip()]


class AddMemoriesReply(StoreReply):
    request_id: str
    status: TaskStatus
    accepted_messages: int
    scope: ScopeView
    memcells_created: int | None = None
    units_created: int | None = None
    memory_ids: tuple[str, ...] | None = None


class DecisionView(Reply):
    outcome: str
    reason: str
    message_ids: tuple[str, ...]
    memory_id: str | None = None
    target_ids: tuple[str, ...] | None = None
    proposed: str | None = None
    repair: str | None = None
    text: str | None = None

    @classmethod
    def of(cls, decision: Decision, task: Task, text: str | None) -> Self:
        return cls(
            outcome=decision.outcome,
            reason=decision.reason,
            message_ids=tuple(dict.fromkeys(task.message_ids[number] for number, _ in decision.places)),
            memory_id=decision.memory_id,
            target_ids=decision.target_ids or None,
            proposed=decision.proposed,
            repair=decision.repair,
            text=text,
        )


class UsageView(Reply):
    calls: int
    input_tokens: int
    output_tokens: int


class TaskView(StoreReply):
    request_id: str
    event_type: Literal["ingest"] = "ingest"
    conversation_key: str
    scope: ScopeView
    status: TaskStatus
    extraction_mode: ExtractionMode | None = None
    accepted_messages: int
    derived_memcell_id: str | None = None
    derived_unit_ids: tuple[str, ...]
    decisions: list[DecisionView]
    usage: UsageView | None = None
    last_error: str | None = None
    created_at: str
    updated_at: str
    finished_at: str | None = None

    @classmethod
    def of(cls, task: Task, rejected_texts: Mapping[int, str] | None = None) -> Self:
        texts = rejected_texts or {}
        return cls(
            memory_store_name=task.store_name,
            request_id=task.id,
            conversation_key=task.scope.conversation_key,
            scope=ScopeView.of(task.scope),
            status=task.status,
            extraction_mode=task.mode,
            accepted_messages=len(task.message_ids),
            derived_memcell_id=task.memcell_id if task.memory_ids else None,
            derived_unit_ids=task.memory_ids,
            decisions=[DecisionView.of(decision, task, texts.get(at)) for at, decision in enumerate(task.decisions)],
            usage=UsageView.model_validate(task.usage, from_attributes=True) if task.usage.calls else None,
            last_error=task.claim.error or task.reconcile_error,
            created_at=format_ms(task.created_ms),
            updated_at=format_ms(task.updated_ms),
            finished_at=None if task.ended_ms is None else format_ms(task.ended_ms),
        )


class GetMemoryTaskRequest(StoreRequest):
    request_id: Identifier
    scope: ScopeInput = Field(default_factory=ScopeInput)


class GetMemoryTaskReply(StoreReply):
    task: TaskView


class RetryMemoryTaskRequest(StoreRequest):
    request_id: Identifier


class RetryMemoryTaskReply(StoreReply):
    task: TaskView


class UndoMemoryTaskRequest(StoreRequest):
    request_id: Identifier


class DecisionUndoResult(Reply):
    """What became of one of the task's decisions."""

    outcome: str
    memory_id: str | None = None
    status: Literal["undone", "skipped"]
    reason: str | None = None
    restored_ids: list[str] | None = None


class UndoMemoryTaskReply(StoreReply):
    undone: int
    skipped: int
    results: list[DecisionUndoResult]


class ListMemoryTasksRequest(StoreRequest, PagedRequest, MillisecondBounds):
    scope: ScopeInput = Field(default_factory=ScopeInput)
    status: Literal[TaskStatus, ""] = ""
    limit: Annotated[int, Field(ge=0, le=100), zero_means(50)] = 50


class ListMemoryTasksReply(StoreReply):
    tasks: list[TaskView]
    scope: ScopeView
    next_token: str | None = None
