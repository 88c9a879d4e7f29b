"""Requests and replies about stores and their scopes."""

from typing import Annotated

from pydantic import Field

from dreamstore.core.wire import PagedRequest, Reply, StoreReply, StoreRequest, max_bytes, zero_means
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.stores.rows import StorageMode

Description = Annotated[str, max_bytes(1024)]
ExtractInstructions = Annotated[str, Field(max_length=4096)]
TokenBudget = Annotated[int, Field(ge=0, le=10**12, description="Tokens per UTC day. Zero is no limit.")]


class StoreView(StoreReply):
    ots_instance: str
    store_uid: str
    storage_mode: StorageMode
    description: str | None = None
    extract_instructions: str | None = None
    reconcile_across_runs: bool
    daily_token_budget: int | None = None
    created_at: str
    updated_at: str


class CreateMemoryStoreRequest(StoreRequest):
    description: Description = ""
    extract_instructions: ExtractInstructions = ""
    storage_mode: StorageMode = "ots"
    reconcile_across_runs: bool = False
    daily_token_budget: TokenBudget = 0


class GetMemoryStoreRequest(StoreRequest):
    pass


class UpdateMemoryStoreRequest(StoreRequest):
    """An omitted field stays as it is, and an empty string clears one."""

    description: Description | None = None
    extract_instructions: ExtractInstructions | None = None
    reconcile_across_runs: bool | None = None
    daily_token_budget: TokenBudget | None = None


CreateMemoryStoreReply = GetMemoryStoreReply = UpdateMemoryStoreReply = StoreView


class DeleteMemoryStoreRequest(StoreRequest):
    pass


class DeleteMemoryStoreReply(StoreReply):
    deleted: bool


class ListMemoryStoresRequest(PagedRequest):
    limit: Annotated[int, Field(ge=0, le=1000), zero_means(100)] = 100


class ListMemoryStoresReply(Reply):
    stores: list[StoreView]
    next_token: str | None = None


class ListMemoryStoreScopesRequest(StoreRequest, PagedRequest):
    scope: ScopeInput = Field(default_factory=ScopeInput)
    limit: Annotated[int, Field(ge=0, le=100), zero_means(100)] = 100


class ListMemoryStoreScopesReply(StoreReply):
    scope: ScopeView
    scopes: list[ScopeView]
    next_token: str | None = None
