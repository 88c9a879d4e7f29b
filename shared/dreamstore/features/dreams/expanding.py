"""Turning a Dream's patterns into scopes, and moving their watermarks once it is done."""

import heapq
from collections.abc import Iterator, Sequence
from functools import partial

from dreamstore.core.deadline import Deadline
from dreamstore.core.ids import new_id
from dreamstore.core.scope import Scope
from dreamstore.features.dreams.ledger import advance, held, lapse, write_all
from dreamstore.features.dreams.material import Material, Pending
from dreamstore.features.dreams.rows import Dream, Listing, Part, Span, Watermark
from dreamstore.features.stores.rows import ScopeRecord
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.records import Record
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

_MARKED_AT_ONCE = 80


def left_behind(what: str, limit: str) -> str:
    return f"{limit} was reached, so the newest {what} were left. Incremental Dreams, run in turn, reach them all."


def expand(dream: Dream, db: Database, deadline: Deadline) -> None:
    """Choose the scopes with the oldest unprocessed material, as many as the limits allow."""
    options, warnings = dream.options, []
    looking = deadline.at_most(deadline.remaining / 2)

    def all_pending() -> Iterator[Pending]:
        for tenant in _tenants(dream, db):
            if not looking.remaining:
                warnings.append("The scopes match more tenants than one Dream can look at; the last by name were left.")
                return
            yield from Material(db, tenant, options).pending()

    oldest = heapq.nsmallest(options.expanded_scope_limit + 1, all_pending(), key=lambda p: (p.oldest_ms, p.scope))
    if len(oldest) > options.expanded_scope_limit:
        warnings.append(left_behind("scopes", "expandedScopeLimit"))
        oldest.pop()
    excess = {pending.scope for pending in [p for p in oldest if p.is_session][options.max_sessions :]}
    if excess:
        warnings.append(left_behind("sessions", "maxSessions"))
    chosen = [pending for pending in oldest if pending.scope not in excess]

    named = dream.changed(expansion=new_id())
    tenants = list(dict.fromkeys(Tenant.of(dream.store, pending.scope) for pending in chosen))
    rows: list[Record] = [
        Span(at=span_key(named, p.scope), created_ms=dream.created_ms, scope=p.scope, start=p.start) for p in chosen
    ]
    rows += [
        Part(at=_part_key(named, number), created_ms=dream.created_ms, tenant=tenant)
        for number, tenant in enumerate(tenants)
    ]
    write_all(db, dream.ref, [*rows, *(Listing.of(dream, tenant) for tenant in tenants)])

    def publish(tx: Transaction) -> None:
        current = held(tx, dream.ref).having_left(warnings)
        advance(tx, current, expansion=named.expansion, tenants=len(tenants), scope_count=len(chosen))

    db.transact(publish)


def spans_of(dream: Dream, number: int, db: Database) -> tuple[Tenant, list[Span]]:
    """One of the Dream's tenants, and its scopes."""
    view = db.view()
    part = view.get(Part, _part_key(dream, number))
    if part is None:
        lapse(db, dream)
    rows = dream.rows(Span.kind, str(dream.expansion), part.tenant.app, part.tenant.name)
    return part.tenant, list(view.each(Span, rows, batch=500))


def span_key(dream: Dream, scope: Scope) -> Key:
    return dream.key_of(Span.kind, str(dream.expansion), *scope.fields)


def move_watermarks(dream: Dream, tenant: Tenant, spans: Sequence[Span], db: Database) -> None:
    processed = [span for span in spans if dream.moves_watermarks and not span.failed]
    for start in range(0, len(processed), _MARKED_AT_ONCE):
        db.change(tenant, partial(_mark, dream=dream, spans=processed[start : start + _MARKED_AT_ONCE]))


def _mark(tx: TenantTransaction, dream: Dream, spans: Sequence[Span]) -> None:
    blanks = [Watermark(**tx.birth(span.scope), task_type=dream.options.task_type) for span in spans]
    tx.load([*(blank.key for blank in blanks), *(ScopeRecord.key_for(dream.store, span.scope) for span in spans)])
    tx.guard(held(tx, dream.ref).key)
    for span, blank in zip(spans, blanks, strict=True):
        if tx.get(ScopeRecord, ScopeRecord.key_for(dream.store, span.scope)):  # Unless it was erased meanwhile.
            watermark = tx.get(Watermark, blank.key) or blank
            reach = dream.options.reach(span.scope) or 0
            marks = (mark.furthest(span.end) if at <= reach else mark for at, mark in enumerate(watermark.marks))
            tx.put(watermark.changed(marks=tuple(marks)))


def _tenants(dream: Dream, db: Database) -> Iterator[Tenant]:
    seen = set()
    for pattern in dream.options.patterns:
        for tenant in tenants_in(db, dream.store, pattern):
            if tenant not in seen:
                seen.add(tenant)
                yield tenant


def _part_key(dream: Dream, number: int) -> Key:
    return dream.key_of(Part.kind, str(dream.expansion), number)
