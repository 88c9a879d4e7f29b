"""The request and reply of ListMemoryStoreRequests."""

from typing import Annotated

from pydantic import Field

from dreamstore.core.wire import PagedRequest, Reply, StoreReply, StoreRequest, TimeBounds, zero_means
from dreamstore.core.wire_scope import ScopeInput, ScopeView


class ListMemoryStoreRequestsRequest(StoreRequest, PagedRequest, TimeBounds):
    scope: ScopeInput = Field(default_factory=ScopeInput)
    operation: Annotated[str, Field(max_length=64)] = ""
    limit: Annotated[int, Field(ge=0, le=100), zero_means(50)] = 50


class AuditedRequest(Reply):
    request_id: str
    operation: str
    scope: ScopeView
    access_key_id: str
    request_summary: str
    response_status: int
    latency_ms: int
    created_at: str
    target_id: str | None = None
    ingest_status: str | None = None
    last_error: str | None = None


class ListMemoryStoreRequestsReply(StoreReply):
    requests: list[AuditedRequest]
    scope: ScopeView
    next_token: str | None = None
