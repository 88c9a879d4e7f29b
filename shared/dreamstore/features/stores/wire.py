"""Requests and replies about stores and their scopes."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dreamstore.core.scope_filter import ScopeFilter
from dreamstore.core.wire import PagedRequest, Reply, Request, StoreReply, StoreRequest, max_bytes, zero_means
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.stores.rows import InputType, OutputType, StorageMode
from dreamstore.features.stores.thresholds import Thresholds


def _each_once(outputs: list[OutputType]) -> list[OutputType]:
    return sorted(set(outputs), reverse=True)


def _no_wiki(enabled: bool) -> bool:
    if enabled:
        raise ValueError("cannot be true: Dreamstore has no Wiki")
    return enabled


Description = Annotated[str, max_bytes(1024)]
ExtractInstructions = Annotated[str, Field(max_length=4096)]
OutputTypes = Annotated[list[OutputType], Field(min_length=1, max_length=2), AfterValidator(_each_once)]
WikiSwitch = Annotated[bool, AfterValidator(_no_wiki), Field(description="Only false is served.")]
TtlDays = Annotated[int, Field(ge=0, le=36500, description="Days from when it was stored. Zero is for ever.")]
TokenBudget = Annotated[int, Field(ge=0, le=10**12, description="Tokens per UTC day. Zero is no limit.")]


class DreamScheduleInput(Request):
    """Every `everyHours`, tenants that have changed get an incremental Dream. 0 turns it off."""

    every_hours: Annotated[int, Field(ge=0, le=8760)]
    apply_mode: Literal["proposal", "safe_auto"] = "proposal"
    confidence_thresholds: Thresholds = Field(default_factory=dict)


class DreamScheduleView(Reply):
    every_hours: int
    apply_mode: str
    confidence_thresholds: dict[str, float]


class StoreView(StoreReply):
    ots_instance: str
    store_uid: str
    storage_mode: StorageMode
    input_type: InputType
    output_types: tuple[OutputType, ...]
    wiki_reflection_enabled: bool = False
    description: str | None = None
    extract_instructions: str | None = None
    reconcile_across_runs: bool
    daily_token_budget: int | None = None
    message_ttl_days: int | None = None
    memory_ttl_days: int | None = None
    dream_schedule: DreamScheduleView | None = None
    created_at: str
    updated_at: str


class CreateMemoryStoreRequest(StoreRequest):
    """Give `storageMode`, or `inputType` with `outputTypes`, or neither for a store of structured memories."""

    description: Description = ""
    extract_instructions: ExtractInstructions = ""
    storage_mode: StorageMode | None = None
    input_type: InputType | None = None
    output_types: OutputTypes | None = None
    wiki_reflection_enabled: WikiSwitch = False
    reconcile_across_runs: bool = False
    daily_token_budget: TokenBudget = 0
    message_ttl_days: TtlDays = 0
    memory_ttl_days: TtlDays = 0
    dream_schedule: DreamScheduleInput | None = None

    @model_validator(mode="after")
    def _names_its_kind_once(self) -> Self:
        if (self.input_type is None) != (self.output_types is None):
            raise ValueError("inputType and outputTypes must be given together")
        if self.input_type and self.storage_mode:
            raise ValueError("storageMode cannot be given with inputType and outputTypes")
        return self


class GetMemoryStoreRequest(StoreRequest):
    pass


class UpdateMemoryStoreRequest(StoreRequest):
    """An omitted field stays as it is, and an empty string clears one."""

    description: Description | None = None
    extract_instructions: ExtractInstructions | None = None
    output_types: OutputTypes | None = None
    wiki_reflection_enabled: WikiSwitch = False
    reconcile_across_runs: bool | None = None
    daily_token_budget: TokenBudget | None = None
    message_ttl_days: TtlDays | None = None
    memory_ttl_days: TtlDays | None = None
    dream_schedule: DreamScheduleInput | None = None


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
    filter: ScopeFilter | None = None
    limit: Annotated[int, Field(ge=0, le=100), zero_means(100)] = 100


class ListMemoryStoreScopesReply(StoreReply):
    scope: ScopeView
    scopes: list[ScopeView]
    next_token: str | None = None
