"""An audit record. It lives in a table of its own, which is all that a reading operation may write."""

from dreamstore.core.ids import shard_of
from dreamstore.core.scope import Scope
from dreamstore.ports.table import Key
from dreamstore.storage.keys import join
from dreamstore.storage.records import Record

SHARDS = 8
END_OF_TIME_MS = 1 << 52


class AuditRecord(Record):
    kind = "audit"
    store: str
    scope: Scope
    """As the request spelled it, wildcards included."""
    request_id: str
    operation: str
    key_id: str
    summary: str
    status: int
    latency_ms: int
    at_ms: int
    target_id: str | None = None
    ingest_status: str | None = None
    error_code: str | None = None

    @property
    def key(self) -> Key:
        newest_first = END_OF_TIME_MS - self.at_ms
        return Key(
            audit_partition(self.store, shard_of(self.scope.tenant, SHARDS)),
            join(self.scope.app, self.scope.tenant, newest_first, self.request_id),
        )


def audit_partition(store: str, shard: int) -> str:
    return join("audit", store, shard)
