"""Reading the audit trail."""

from dreamstore.core.ids import shard_of
from dreamstore.core.paging import Pager, Position
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.core.time import format_ms, within
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.rows import END_OF_TIME_MS, SHARDS, AuditRecord, audit_partition
from dreamstore.features.audit.trail import Trail
from dreamstore.features.audit.wire import AuditedRequest, ListMemoryStoreRequestsReply, ListMemoryStoreRequestsRequest
from dreamstore.ports.table import Range
from dreamstore.storage.keys import join, known_prefix
from dreamstore.storage.listing import Section, read_page


def list_memory_store_requests(
    request: ListMemoryStoreRequestsRequest, *, store_id: str, confinement: Confinement, pager: Pager, trail: Trail
) -> ListMemoryStoreRequestsReply:
    """List the calls made on a store, tenant by tenant and newest first."""
    pattern = request.scope.pattern(confinement)

    def wanted(record: AuditRecord) -> bool:
        return (
            pattern.matches(record.scope)
            and request.operation in ("", record.operation)
            and within(record.at_ms, request.min_timestamp, request.max_timestamp)
        )

    sections = [s for s in _sections(store_id, pattern, request.max_timestamp) if s.name >= pager.start.section]
    page = read_page(trail.db, AuditRecord, sections, pager.start, request.limit, wanted)
    over = _is_past(page.next, pattern, request.min_timestamp)
    return ListMemoryStoreRequestsReply(
        memory_store_name=request.memory_store_name,
        requests=[_view(record) for record in page.items],
        scope=ScopeView.of(pattern),
        next_token=pager.token(None if over else page.next),
    )


def _sections(store_id: str, pattern: ScopePattern, latest_ms: int | None) -> list[Section]:
    shards = range(SHARDS) if pattern.tenant is None else [shard_of(pattern.tenant, SHARDS)]
    prefix = known_prefix(pattern.app, pattern.tenant)
    after = prefix + join(END_OF_TIME_MS - latest_ms) if pattern.app and pattern.tenant and latest_ms else None
    return [Section(join(shard), Range(audit_partition(store_id, shard), prefix, after)) for shard in shards]


def _is_past(position: Position | None, pattern: ScopePattern, earliest_ms: int | None) -> bool:
    """One tenant's records are in order of time, so all that follow one that is too old are too old."""
    if not (position and position.after and pattern.app and pattern.tenant and earliest_ms):
        return False
    return position.after > join(pattern.app, pattern.tenant, END_OF_TIME_MS - earliest_ms + 1)


def _view(record: AuditRecord) -> AuditedRequest:
    return AuditedRequest(
        request_id=record.request_id,
        operation=record.operation,
        scope=ScopeView.of(record.scope),
        access_key_id=record.key_id,
        request_summary=record.summary,
        response_status=record.status,
        latency_ms=record.latency_ms,
        created_at=format_ms(record.at_ms),
        target_id=record.target_id,
        ingest_status=record.ingest_status,
        last_error=record.error_code,
    )
