"""One request's way through an operation: authenticate, validate, authorise, run, audit, reply."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.api.injection import Provide, call
from dreamstore.api.operations import Operation, Subject
from dreamstore.api.validation import parse_body, validate
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, PayloadTooLarge, WrongStoreKind
from dreamstore.core.faults import describe_fault
from dreamstore.core.ids import derived_id, new_id
from dreamstore.core.paging import Pager
from dreamstore.core.scope import DEFAULT, Confinement, Scope
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.wire import MAX_BODY_BYTES, STORE_NAME, PagedRequest, Reply, Request
from dreamstore.core.wire_scope import ScopeInput
from dreamstore.features.access.authentication import Caller, authorise, identify, standing
from dreamstore.features.access.rows import AccessKey
from dreamstore.features.audit.rows import AuditRecord
from dreamstore.features.audit.trail import AuditNote, Trail
from dreamstore.features.stores.rows import Store, existing
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.storage.database import Database

log = logging.getLogger(__name__)

REQUEST_SECONDS = 24
"""API Gateway hangs up after 30, and a cold start and the audit record need the rest."""


@dataclass(slots=True)
class _Exchange:
    """What is known of one request so far."""

    operation: Operation
    id: str = field(default_factory=new_id)
    began: float = field(default_factory=time.monotonic)
    note: AuditNote = field(default_factory=AuditNote)
    key: AccessKey | None = None


@dataclass(frozen=True, slots=True)
class Dispatcher:
    db: Database
    secret: DeploymentSecret
    trail: Trail
    metrics: Metrics
    provide: Provide

    def handle(self, operation: Operation, http: HttpRequest, seconds: float = REQUEST_SECONDS) -> HttpReply:
        exchange = _Exchange(operation)
        failure = signing_key = None
        try:
            if len(http.body) > MAX_BODY_BYTES:
                raise PayloadTooLarge(f"the body is over the limit of {MAX_BODY_BYTES} bytes")
            caller = identify(operation.name, http.headers, http.body, self.secret, self.db.now_ms())
            signing_key = caller.signing_key
            result = self._run(exchange, caller, http.body, Deadline.after(seconds))
            # One vendor client takes a task's id from this header, and not from the body.
            request_id = getattr(result, "request_id", exchange.id)
            reply = HttpReply.of_json(result.model_dump_json(exclude_none=True), request_id)
        except DreamstoreError as error:
            failure = error
        except Exception as error:  # noqa: BLE001  The last line of defence. The message may quote a user.
            log.error("Request %s broke: %s", exchange.id, describe_fault(error))
            failure = DreamstoreError("an internal error; the service's log has it under this request's id")
        if failure:
            reply = HttpReply.of_error(failure, exchange.id)
        if reply.status >= 500:
            self.metrics.add(Metric.SERVER_ERRORS)
        self._audit(exchange, reply.status, failure)
        if signing_key:
            return reply.with_headers(
                signing_key.reply_headers(operation.name, reply.headers, reply.body, self.db.now_ms())
            )
        return reply

    def _run(self, exchange: _Exchange, caller: Caller, body: bytes, deadline: Deadline) -> Reply:
        operation, note = exchange.operation, exchange.note
        fields = parse_body(body)
        name = fields.get("memoryStoreName")
        name = name if isinstance(name, str) and STORE_NAME.fullmatch(name) else None
        view = self.db.view()
        view.load([AccessKey.key_for(caller.key_id), *([Store.key_for(name)] if name else [])])
        exchange.key = key = standing(view.get(AccessKey, AccessKey.key_for(caller.key_id)))
        store = view.get(Store, Store.key_for(name)) if name else None
        note.store_id, note.scope = store.id if store else None, _audited_scope(fields.get("scope"), key.confinement)

        authorise(key, operation.role, name)
        request = validate(operation.request, fields)
        note.summarise(request)
        given: dict[str, Any] = {"request_id": exchange.id, "confinement": key.confinement}
        given |= {"note": note, "deadline": deadline}
        if operation.subject not in (Subject.SERVICE, Subject.NEW_STORE):
            store = existing(store)
            _check_kind(operation, store)
            given |= {"store": store, "store_id": store.id}
        if isinstance(request, PagedRequest):
            given["pager"] = Pager(self.secret, _query_name(operation, request, note, key), request.next_token)
        return call(operation.function, request, given, self.provide)

    def _audit(self, exchange: _Exchange, status: int, failure: DreamstoreError | None) -> None:
        note = exchange.note
        if exchange.key and note.store_id and note.scope:
            record = AuditRecord(
                store=note.store_id,
                scope=note.scope,
                request_id=exchange.id,
                operation=exchange.operation.name,
                key_id=exchange.key.id,
                summary=" ".join(f"{name}={value}" for name, value in note.summary.items()),
                status=status,
                latency_ms=round((time.monotonic() - exchange.began) * 1000),
                at_ms=self.db.now_ms(),
                target_id=note.target_id,
                ingest_status=note.ingest_status,
                error_code=failure.code if failure else None,
            )
            self.trail.write(record)


def _check_kind(operation: Operation, store: Store) -> None:
    if operation.subject is Subject.MEMORIES and not store.holds_memories:
        raise WrongStoreKind(f"{operation.name} needs a store of memories, and this one holds files")


def _audited_scope(given: object, confinement: Confinement) -> Scope:
    """A scope that is missing, malformed or out of the key's reach is recorded as the key's own."""
    try:
        return ScopeInput.model_validate(given).pattern(confinement).spelled()
    except (ValidationError, DreamstoreError):
        return Scope(confinement.app or DEFAULT, confinement.tenant or DEFAULT, DEFAULT, DEFAULT)


def _query_name(operation: Operation, request: Request, note: AuditNote, key: AccessKey) -> str:
    """All that decides which rows a listing holds. The page size may change from page to page."""
    filters = request.model_dump(mode="json", exclude={"next_token", "limit"}, exclude_defaults=True)
    confinement = key.confinement
    return derived_id(operation.name, note.store_id, confinement.store, confinement.app, confinement.tenant, filters)
