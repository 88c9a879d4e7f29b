"""Writing audit records. They hold ids, counts and codes, and never a user's text."""

import logging
from dataclasses import dataclass, field

from pydantic import BaseModel

from dreamstore.core.errors import DreamstoreError
from dreamstore.core.faults import describe_fault
from dreamstore.core.scope import Scope
from dreamstore.features.audit.rows import AuditRecord
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.storage.database import Database

log = logging.getLogger(__name__)


@dataclass(slots=True)
class AuditNote:
    """What one request's record will say. An operation adds what only it can know."""

    store_id: str | None = None
    scope: Scope | None = None
    target_id: str | None = None
    ingest_status: str | None = None
    summary: dict[str, str] = field(default_factory=dict)

    def summarise(self, request: BaseModel) -> None:
        """Note switches and numbers by value, and all else by size."""
        for name, described in type(request).model_fields.items():
            if name not in request.model_fields_set or name in ("memory_store_name", "scope"):
                continue
            match getattr(request, name):
                case bool() | int() | float() as value:
                    shown = str(value).lower()
                case str() as text:
                    shown = f"({len(text)} characters)"
                case list() | dict() as items:
                    shown = str(len(items))
                case _:
                    shown = "(given)"
            self.summary[described.alias or name] = shown


@dataclass(frozen=True, slots=True)
class Trail:
    db: Database
    metrics: Metrics

    def write(self, record: AuditRecord) -> None:
        """Never fails its caller, whose work is already done."""
        try:
            self.db.transact(lambda tx: tx.put(record))
        except Exception as error:  # noqa: BLE001  Nothing above this would turn it into a reply.
            reason = error if isinstance(error, DreamstoreError) else describe_fault(error)
            log.warning("Request %s was not audited: %s", record.request_id, reason)
            self.metrics.add(Metric.AUDIT_FAILURES)
