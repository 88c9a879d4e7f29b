"""Creating, reading and cancelling Dreams."""

from dreamstore.core.errors import Conflict, Forbidden, InvalidRequest, NotFound
from dreamstore.core.paging import Pager, Position
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.core.time import format_ms, within
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.dreams import wire
from dreamstore.features.dreams.ledger import advance
from dreamstore.features.dreams.rows import Dream, Listing, Options
from dreamstore.features.dreams.views import dream_view, listed_dream
from dreamstore.features.stores.receipts import ClientToken
from dreamstore.features.stores.rows import ScopeRecord, Store
from dreamstore.features.stores.scopes import wildcard_hint
from dreamstore.features.stores.thresholds import DEFAULT_THRESHOLDS
from dreamstore.jobs.claims import Claim
from dreamstore.jobs.launcher import Launcher
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.listing import Section, read_page
from dreamstore.storage.transaction import Transaction

NEEDS_MODEL = "skill and profile Dreams need a language model: set DREAMSTORE_LLM_PROVIDER"

_LOOKED_AT = 300
"""How many Dreams one page of a list may read."""


def create_memory_dream_task(
    request: wire.CreateMemoryDreamTaskRequest,
    *,
    request_id: str,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    db: Database,
    launcher: Launcher,
    has_language_model: bool,
) -> wire.CreateMemoryDreamTaskReply:
    """Start consolidating memories, or distilling skills or a profile, in the background."""
    options = options_of(request, confinement)
    if request.task_type != "memory" and request.apply_mode:
        raise Forbidden(f"applyMode is not supported for taskType={request.task_type}")
    if request.task_type != "memory" and not has_language_model:
        raise InvalidRequest(NEEDS_MODEL)
    token = ClientToken.of(request.client_token, request, store.id, confinement)
    hints = _hints(db, store, request, confinement)

    def create(tx: Transaction) -> Dream | None:
        if token and (first := token.redeem(tx, request_id)) != request_id:
            return tx.get(Dream, Dream.key_for(store.id, first))
        return queue_dream(tx, store, request_id, options, hints)

    dream = _noted(db.transact(create), confinement, note)
    if dream.id == request_id:
        launcher.start(dream.ref)
    return wire.CreateMemoryDreamTaskReply(
        memory_store_name=store.name,
        dream_id=dream.id,
        status=dream.status,
        created_at=format_ms(dream.created_ms),
        warnings=hints or None,
    )


def get_memory_dream_task(
    request: wire.DreamRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.DreamView:
    """Read a Dream's progress, and the counts of its input and its actions."""
    return dream_view(visible_dream(db.view(), store, request.dream_id, confinement, note))


def list_memory_dream_tasks(
    request: wire.ListMemoryDreamTasksRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> wire.ListMemoryDreamTasksReply:
    """List the Dreams whose scopes overlap the given one, newest first."""
    pattern = request.scope.pattern(confinement)
    listed = Section("", Listing.rows(store.id, _one_tenant(store, pattern)))

    def in_time(entry: Listing) -> bool:
        return within(entry.created_ms, request.min_timestamp, request.max_timestamp)

    def wanted(dream: Dream) -> bool:
        overlaps = any(_overlap(pattern, own) for own in dream.options.patterns)
        return overlaps and dream.is_within(confinement) and request.status in ("", dream.status)

    page = read_page(db, Listing, [listed], pager.start, _LOOKED_AT, in_time)
    keys = {Dream.key_for(store.id, entry.dream_id): entry for entry in page.items}
    view = db.view()
    view.load(keys)
    found = [dream for key in keys if (dream := view.get(Dream, key)) and wanted(dream)]
    following = page.next
    if len(found) > request.limit:
        following = Position("", keys[found[request.limit - 1].key].key.sort)
    return wire.ListMemoryDreamTasksReply(
        memory_store_name=store.name,
        tasks=[listed_dream(dream) for dream in found[: request.limit]],
        scope=ScopeView.of(pattern),
        next_token=pager.token(following),
    )


def cancel_memory_dream_task(
    request: wire.DreamRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.CancelMemoryDreamTaskReply:
    """Stop an unfinished Dream at its next batch. What it has applied stays applied."""

    def cancel(tx: Transaction) -> Dream:
        dream = visible_dream(tx, store, request.dream_id, confinement, note)
        if dream.ended_ms is not None:
            raise Conflict(f"the dream task has already finished, with the status {dream.status}")
        advance(tx, dream, status="cancelled", ended_ms=tx.now_ms)
        return dream

    dream = db.transact(cancel)
    return wire.CancelMemoryDreamTaskReply(
        memory_store_name=store.name, dream_id=dream.id, status="cancelled", task_type=dream.options.task_type
    )


def options_of(request: wire.CreateMemoryDreamTaskRequest, confinement: Confinement) -> Options:
    given = {name: value for name, value in request if name in Options.model_fields}
    settled = {
        "patterns": tuple(dict.fromkeys(scope.pattern(confinement) for scope in request.scopes)),
        "apply_mode": (request.apply_mode or "proposal") if request.task_type == "memory" else None,
        "confidence_thresholds": DEFAULT_THRESHOLDS | request.confidence_thresholds,
    }
    return Options(**given | settled)


def queue_dream(tx: Transaction, store: Store, dream_id: str, options: Options, warnings: list[str]) -> Dream:
    dream = Dream(
        store=store.id,
        id=dream_id,
        claim=Claim.first(tx.now_ms),
        store_name=store.name,
        options=options,
        warnings=tuple(warnings),
        created_ms=tx.now_ms,
        updated_ms=tx.now_ms,
    )
    tx.put(dream)
    for tenant in {None, *(_one_tenant(store, pattern) for pattern in options.patterns)}:
        tx.put(Listing.of(dream, tenant))
    return dream


def visible_dream(tx: Transaction, store: Store, dream_id: str, confinement: Confinement, note: AuditNote) -> Dream:
    """A Dream that reaches beyond the key is as absent as one that never was."""
    return _noted(tx.get(Dream, Dream.key_for(store.id, dream_id)), confinement, note)


def _noted(dream: Dream | None, confinement: Confinement, note: AuditNote) -> Dream:
    if dream is None or not dream.is_within(confinement):
        raise NotFound("dream task not found")
    first, *others = dream.options.patterns
    shared = [
        field if all(other.fields[at] == field for other in others) else None for at, field in enumerate(first.fields)
    ]
    note.scope, note.target_id = ScopePattern(*shared).spelled(), dream.id
    return dream


def _hints(
    db: Database, store: Store, request: wire.CreateMemoryDreamTaskRequest, confinement: Confinement
) -> list[str]:
    """Advice for a Dream none of whose scopes exists."""
    hints: list[str] = []
    for given in request.scopes:
        pattern = given.pattern(confinement)
        tenant = _one_tenant(store, pattern)
        if tenant is None:
            return []
        view = db.view_of(tenant)
        if any(view.each(ScopeRecord, tenant.rows(ScopeRecord.kind, pattern.agent, pattern.run), batch=1)):
            return []
        hints = hints or wildcard_hint(view, given, pattern)
    return hints


def _one_tenant(store: Store, pattern: ScopePattern) -> Tenant | None:
    return Tenant.of(store.id, pattern) if pattern.app and pattern.tenant else None


def _overlap(one: ScopePattern, other: ScopePattern) -> bool:
    return all(None in pair or pair[0] == pair[1] for pair in zip(one.fields, other.fields, strict=True))
