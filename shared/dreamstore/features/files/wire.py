"""Requests and replies about files, in both forms of the protocol. `forms` tells which one a request is in."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from dreamstore.core.scope_filter import ScopeFilter
from dreamstore.core.wire import NotBlank, PagedRequest, Reply, Request, StoreRequest, Time, zero_means
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.files.rows import Operation
from dreamstore.features.search.wire import Thresholds


def _not_binary(value: str) -> str:
    if value:
        raise ValueError("cannot be used: binary files are not served, so send UTF-8 text as content")
    return value


Binary = SkipJsonSchema[Annotated[str, AfterValidator(_not_binary)]]
Path = Annotated[str, Field(max_length=4096, description="Up to 1,024 bytes of UTF-8 once in NFC.")]
Text = Annotated[str, Field(description="Up to 102,400 bytes of UTF-8.")]
Id = Annotated[str, Field(max_length=128)]
SessionId = Annotated[str, Field(max_length=256)]
View = Literal["basic", "full"]


class ItemRequest(StoreRequest):
    type: Literal["memoryfile"]
    scope: ScopeInput


class ItemReply(Reply):
    type: Literal["memoryfile"] = "memoryfile"


class ItemView(Reply):
    """A directory has a `type`, a `scope` and a `path`, and nothing else."""

    type: Literal["memoryfile", "memoryfile_prefix"] | None = None
    item_id: str | None = None
    scope: ScopeView | None = None
    path: str
    content: str | None = None
    content_sha256: str | None = None
    content_size_bytes: int | None = None
    latest_seq: int | None = None
    latest_version_id: str | None = None
    created_at: str | None = None
    updated_at: str | None = None


class Actor(Reply):
    actor_type: Literal["session"] = "session"
    actor_id: str


class VersionView(Reply):
    type: Literal["memoryfile"] | None = None
    version_id: str
    item_id: str
    scope: ScopeView | None = None
    version_seq: int | None = None
    operation: Operation
    path: str
    content: str | None = None
    content_sha256: str
    content_size_bytes: int
    session_id: str | None = None
    created_by: Actor | None = None
    created_at: str
    redacted: bool | None = None
    redacted_at: str | None = None
    redacted_by: Actor | str | None = None


class AddItemRequest(ItemRequest):
    path: Path
    content: Text | None = None
    session_id: SessionId = ""
    view: View | None = None
    content_base64: Binary = ""
    media_type: Binary = ""


class GetItemRequest(ItemRequest):
    """Give `path` or `itemId`."""

    path: Path = ""
    item_id: Id = ""
    include_content: bool | None = None
    view: View | None = None


class Precondition(Request):
    expected_version_id: Annotated[Id, NotBlank]


class GuardedRequest(ItemRequest):
    item_id: Id = ""
    expected_sha256: Annotated[str, Field(max_length=128)] = ""
    precondition: Precondition | None = None
    session_id: SessionId = ""


class UpdateItemRequest(GuardedRequest):
    """With `itemId`, `path` is the destination. Without, it is the source, and takes `content` or `newPath`."""

    path: Path | None = None
    new_path: Path | None = None
    content: Text | None = None
    overwrite: bool = False
    view: View | None = None
    content_base64: Binary = ""
    media_type: Binary = ""


AddItemReply = GetItemReply = UpdateItemReply = ItemView


class DeleteItemRequest(GuardedRequest):
    """Give `path` or `itemId`, or a wildcard scope with an optional `pathPrefix` or `deleteVersions`."""

    path: Path = ""
    path_prefix: Path = ""
    delete_versions: bool = False


class DeleteItemReply(ItemReply):
    item_id: str | None = None
    deleted: bool | None = None
    task_id: str | None = None
    status: Literal["pending"] | None = None


class ItemListRequest(ItemRequest, PagedRequest):
    limit: Annotated[int, Field(ge=0, le=500)] | None = None
    view: View | None = None


class ListItemsRequest(ItemListRequest):
    path_prefix: Path = ""
    depth: Annotated[int, Field(ge=0, le=1)] | None = None
    filter: ScopeFilter | None = None


class ListItemsReply(ItemReply):
    items: list[ItemView]
    next_token: str | None = None
    read_only: bool | None = None


class ListItemVersionsRequest(ItemListRequest):
    item_id: Id = ""
    path: Path = ""
    operation: Literal[Operation, ""] = ""
    session_id: SessionId = ""
    created_at_gte: Time = None
    created_at_lte: Time = None


class ListItemVersionsReply(ItemReply):
    versions: list[VersionView]
    next_token: str | None = None


class VersionRequest(ItemRequest):
    """Give `versionId` alone, or with both `itemId` and `versionSeq`."""

    version_id: Annotated[Id, NotBlank]
    item_id: Id = ""
    version_seq: Annotated[int, Field(gt=0, lt=2**63)] | None = None


class GetItemVersionRequest(VersionRequest):
    view: View | None = None


class RedactItemVersionRequest(VersionRequest):
    session_id: SessionId = ""


GetItemVersionReply = RedactItemVersionReply = VersionView


class DeleteItemVersionsRequest(ItemRequest):
    pass


class DeleteItemVersionsReply(ItemReply):
    task_id: str
    status: Literal["pending"] = "pending"


class SearchItemsRequest(ItemRequest):
    query: Annotated[str, Field(max_length=8192), NotBlank]
    top_k: Annotated[int, Field(ge=0, le=50), zero_means(10)] = 10
    filter: ScopeFilter | None = None
    thresholds: Thresholds = Field(default_factory=Thresholds)


class ItemHit(ItemReply):
    item_id: str
    scope: ScopeView
    path: str
    summary: str
    latest_version_id: str
    latest_seq: int
    score: float
    similarity: float


class SearchItemsReply(ItemReply):
    memory_store_name: str
    scope: ScopeView
    items: list[ItemHit]
    warnings: list[str] | None = None
