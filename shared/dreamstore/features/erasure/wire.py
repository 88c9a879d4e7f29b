"""Requests and replies about erasure."""

from typing import Annotated, Literal

from pydantic import Field

from dreamstore.core.wire import Identifier, Reply, StoreReply, StoreRequest
from dreamstore.core.wire_scope import ScopeInput, ScopeView

ErasureStatus = Literal["running", "completed"]
MessageId = Annotated[str, Field(min_length=1, max_length=256)]


class EraseMemoriesRequest(StoreRequest):
    """`appId` and `tenantId` are exact. Set `agentId` to `*` to erase the whole tenant."""

    scope: ScopeInput
    message_ids: Annotated[list[MessageId], Field(min_length=1, max_length=100)] | None = None


class EraseMemoriesReply(StoreReply):
    erasure_id: str
    status: ErasureStatus
    warnings: list[str] | None = None


class GetErasureRequest(StoreRequest):
    erasure_id: Identifier


class ErasedCounts(Reply):
    messages: int
    passages: int
    memories: int
    past_memories: int
    tasks: int
    decisions: int
    dreams: int
    dream_actions: int
    files: int
    file_versions: int
    scopes: int
    other: int = Field(description="Copies, counters, links, and what a model wrote about the rest.")


class GetErasureReply(StoreReply):
    erasure_id: str
    status: ErasureStatus
    scope: ScopeView
    message_ids: list[str] | None = None
    erased: ErasedCounts
    restored: int = Field(description="Memories that an erased one had replaced, and that are live again.")
    last_error: str | None = Field(default=None, description="What a running erasure is waiting for.")
    created_at: str
    finished_at: str | None = None
