"""Requests and replies about Dreams and their actions."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dreamstore.core.wire import (
    Identifier,
    MillisecondBounds,
    PagedRequest,
    Reply,
    StoreReply,
    StoreRequest,
    zero_means,
)
from dreamstore.core.wire_scope import ScopeField, ScopeInput, ScopeView
from dreamstore.features.dreams.terms import (
    EMITTED,
    ActionStatus,
    ActionType,
    ApplyMode,
    DreamStatus,
    Effort,
    ScopeOutputMode,
    SkipReason,
    TaskType,
)
from dreamstore.features.ingest.wire import UsageView
from dreamstore.features.stores.thresholds import Confidence, Thresholds

ActionIds = Annotated[list[Identifier], Field(min_length=1, max_length=100)]


class CreateMemoryDreamTaskRequest(StoreRequest, MillisecondBounds):
    """A limit of 0 means its default. The time bounds select messages, and the memories that came from them."""

    scopes: Annotated[list[ScopeInput], Field(min_length=1, max_length=20)]
    task_type: TaskType = "memory"
    apply_mode: ApplyMode | None = None
    scope_output_mode: ScopeOutputMode = "preserve_scope"
    confidence_thresholds: Thresholds = Field(default_factory=dict)
    max_sessions: Annotated[int, Field(ge=0, le=100), zero_means(100)] = 100
    max_messages: Annotated[int, Field(ge=0, le=20_000), zero_means(5000)] = 5000
    max_memories: Annotated[int, Field(ge=0, le=5000), zero_means(1000)] = 1000
    expanded_scope_limit: Annotated[int, Field(ge=0, le=1000), zero_means(200)] = 200
    instructions: Annotated[str, Field(max_length=4000)] = ""
    incremental: bool = False
    effort: Effort = "low"
    client_token: Annotated[str, Field(max_length=256)] = ""


class CreateMemoryDreamTaskReply(StoreReply):
    dream_id: str
    status: DreamStatus
    created_at: str
    warnings: list[str] | None = None


class DreamRequest(StoreRequest):
    dream_id: Identifier


GetMemoryDreamTaskRequest = CancelMemoryDreamTaskRequest = DreamRequest


class ActionCounts(Reply):
    total: int
    proposed: int
    applied: int
    skipped: int
    failed: int
    skipped_by_reason: dict[str, int] | None = None


class DreamInput(Reply):
    scopes: list[ScopeView]
    scope_count: int
    session_count: int
    message_count: int
    memory_count: int
    incremental: bool
    min_timestamp: int | None = None
    max_timestamp: int | None = None


class DreamView(StoreReply):
    dream_id: str
    task_type: TaskType
    apply_mode: ApplyMode | None = None
    scope_output_mode: ScopeOutputMode
    effort: Effort
    status: DreamStatus
    confidence_thresholds: dict[str, float]
    instructions: str | None = None
    actions: ActionCounts
    input: DreamInput
    rejected: dict[str, int] | None = None
    usage: UsageView | None = None
    warnings: list[str] | None = None
    last_error: str
    created_at: str
    updated_at: str
    finished_at: str | None = None


GetMemoryDreamTaskReply = DreamView


class ListedDream(DreamView):
    """Older clients read the counts and limits at the top level."""

    input_scopes: list[ScopeView]
    session_count: int
    message_count: int
    memory_count: int
    incremental: bool
    action_count: int
    proposed_count: int
    applied_count: int
    skipped_count: int
    failed_count: int
    max_sessions: int
    max_messages: int
    max_memories: int
    expanded_scope_limit: int


class ListMemoryDreamTasksRequest(StoreRequest, PagedRequest, MillisecondBounds):
    scope: ScopeInput
    status: Literal[DreamStatus, ""] = ""
    limit: Annotated[int, Field(ge=0, le=100), zero_means(50)] = 50


class ListMemoryDreamTasksReply(StoreReply):
    tasks: list[ListedDream]
    scope: ScopeView
    next_token: str | None = None


class CancelMemoryDreamTaskReply(StoreReply):
    dream_id: str
    status: DreamStatus
    task_type: TaskType


class ListMemoryDreamActionsRequest(StoreRequest, PagedRequest):
    """Give either `dreamId`, or `scope` and `actionType` for the skills or profiles of any Dream."""

    dream_id: Annotated[str, Field(max_length=128)] = ""
    scope: ScopeInput | None = None
    action_type: Literal[ActionType, ""] = ""
    target_scope: ScopeInput | None = None
    source_memory_id: Annotated[str, Field(max_length=128)] = ""
    status: Literal[ActionStatus, ""] = ""
    action: Literal[ActionType, ""] = ""
    min_confidence: Confidence = 0
    max_confidence: Confidence = 1
    order_by: Literal["created_at_asc", "created_at_desc", "confidence_desc", ""] = ""
    limit: Annotated[int, Field(ge=0, le=100), zero_means(100)] = 100

    @model_validator(mode="after")
    def _one_way_of_asking(self) -> Self:
        if bool(self.dream_id) == (self.scope is not None):
            raise ValueError("give exactly one of dreamId and scope")
        if self.scope is not None and self.action_type not in EMITTED:
            raise ValueError("with scope, actionType must be EMIT_SKILL or EMIT_PROFILE")
        if self.min_confidence > self.max_confidence:
            raise ValueError("minConfidence is above maxConfidence")
        return self


class NewMemory(Reply):
    text: str
    unit_type: str
    title: str | None = None
    keywords: tuple[str, ...] | None = None
    metadata: dict[str, str] | None = None
    effective_at: str
    time_precision: str


class SourceMemory(Reply):
    """A memory that the action would replace or remove, as the Dream saw it."""

    memory_id: str
    version: int
    scope: ScopeView
    text: str
    effective_at: str


class NewExtract(Reply):
    kind: Literal["skill", "profile"]
    name: str
    description: str
    instructions: str


class ActionView(StoreReply):
    """`sourceMemories` is the state before, and `newMemory` the state after. Deleted or erased text is left out."""

    dream_id: str
    action_id: str
    action: ActionType
    status: ActionStatus
    target_scope: ScopeView
    source_scopes: list[ScopeView] | None = None
    target_memory_id: str | None = None
    target_memory_version: int | None = None
    source_memory_ids: list[str] | None = None
    source_message_ids: list[str] | None = None
    source_memories: list[SourceMemory] | None = None
    new_memory: NewMemory | None = None
    new_extract: NewExtract | None = None
    reason: str | None = None
    confidence: float
    result_memory_id: str | None = None
    skipped_reason: SkipReason | None = None
    applied_at: str | None = None
    applier: str | None = None
    attempt_count: int | None = None
    error: str | None = None
    created_at: str
    updated_at: str


class ListMemoryDreamActionsReply(StoreReply):
    dream_id: str | None = None
    actions: list[ActionView]
    next_token: str | None = None


class ApplyMemoryDreamActionsRequest(DreamRequest):
    action_ids: ActionIds
    applier: ScopeField = ""


class ActionResult(Reply):
    action_id: str
    status: Literal["applied", "skipped", "failed", "not_found"]
    memory_id: str | None = None
    skipped_reason: SkipReason | None = None
    error: str | None = None


class ApplyMemoryDreamActionsReply(StoreReply):
    dream_id: str
    applied: int
    skipped: int
    failed: int
    not_found: int
    results: list[ActionResult]


class UndoMemoryDreamActionsRequest(DreamRequest):
    """Without `actionIds`, every applied action is undone."""

    action_ids: ActionIds | None = None


class ActionUndoResult(Reply):
    action_id: str
    status: Literal["undone", "skipped", "not_found"]
    restored_memory_ids: list[str] | None = None
    reason: str | None = None


class UndoMemoryDreamActionsReply(StoreReply):
    dream_id: str
    undone: int
    skipped: int
    results: list[ActionUndoResult]
