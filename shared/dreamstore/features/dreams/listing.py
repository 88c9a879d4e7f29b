"""Listing a Dream's actions, and the skills and profiles of a scope."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from dreamstore.core.paging import Page, Pager, Position
from dreamstore.core.scope import Confinement
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.dreams import wire
from dreamstore.features.dreams.operations import visible_dream
from dreamstore.features.dreams.rows import Action, Dream, Emission
from dreamstore.features.dreams.terms import ActionStatus
from dreamstore.features.dreams.views import action_view, keys_shown
from dreamstore.features.stores.rows import Store
from dreamstore.storage.database import Database
from dreamstore.storage.keys import join
from dreamstore.storage.listing import Section, read_page, read_tenants_page

_SHOWN_AT_ONCE = 10
_MAX_REPLY_BYTES = 2_000_000


def list_memory_dream_actions(
    request: wire.ListMemoryDreamActionsRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    pager: Pager,
    db: Database,
) -> wire.ListMemoryDreamActionsReply:
    """List the actions of one Dream, or the skills or profiles that any Dream emitted for a scope."""
    if request.scope is None:
        dream = visible_dream(db.view(), store, request.dream_id, confinement, note)
        page = _of_dream(request, dream, confinement, pager.start, db)
    else:
        page = _emitted(request, store, confinement, pager.start, db)
    return wire.ListMemoryDreamActionsReply(
        memory_store_name=store.name,
        dream_id=request.dream_id or None,
        actions=page.items,
        next_token=pager.token(page.next),
    )


def _of_dream(
    request: wire.ListMemoryDreamActionsRequest, dream: Dream, confinement: Confinement, start: Position, db: Database
) -> Page[wire.ActionView]:
    matches = _filter(request, confinement)

    def wanted(action: Action) -> bool:
        return matches(action, action.status, [target.id for target in action.targets])

    order = "rank" if request.order_by == "confidence_desc" else Action.kind
    rows = dream.rows(order, descending=request.order_by == "created_at_desc")
    page = read_page(db, Action, [Section("", rows)], start, request.limit, wanted)
    entries = [(dream, action, Position("", action.key.sort)) for action in page.items]
    return _shown(db, entries, page.next)


def _emitted(
    request: wire.ListMemoryDreamActionsRequest, store: Store, confinement: Confinement, start: Position, db: Database
) -> Page[wire.ActionView]:
    assert request.scope is not None
    pattern, matches = request.scope.pattern(confinement), _filter(request, confinement)

    def wanted(emission: Emission) -> bool:
        return pattern.matches(emission.scope) and matches(
            emission, "skipped" if emission.superseded else "applied", []
        )

    ranked, descending = request.order_by == "confidence_desc", request.order_by == "created_at_desc"
    rows = partial(Emission.rows, action_type=request.action_type, ranked=ranked, descending=descending)
    page = read_tenants_page(db, Emission, store.id, pattern, rows, start, request.limit, wanted)
    view = db.view()
    view.load(key for entry in page.items for key in (entry.action_key, Dream.key_for(store.id, entry.dream_id)))
    entries = [
        (dream, action, Position(join(entry.scope.app, entry.scope.tenant), entry.key.sort))
        for entry in page.items
        if (dream := view.get(Dream, Dream.key_for(store.id, entry.dream_id)))
        and (action := view.get(Action, entry.action_key))
    ]
    shown = _shown(db, entries, page.next)
    return Page([action for action in shown.items if action.new_extract], shown.next)


def _filter(
    request: wire.ListMemoryDreamActionsRequest, confinement: Confinement
) -> Callable[[Action | Emission, ActionStatus, Sequence[str]], bool]:
    pattern = request.target_scope.pattern(confinement) if request.target_scope else None

    def matches(entry: Action | Emission, status: ActionStatus, source_ids: Sequence[str]) -> bool:
        return (
            request.status in ("", status)
            and {request.action, request.action_type} <= {"", entry.type}
            and request.min_confidence <= entry.confidence <= request.max_confidence
            and request.source_memory_id in ("", *source_ids)
            and (pattern is None or pattern.matches(entry.scope))
        )

    return matches


def _shown(
    db: Database, entries: Sequence[tuple[Dream, Action, Position]], following: Position | None
) -> Page[wire.ActionView]:
    """The page ends early if its text grows too large for a reply."""
    views, size = [], 0
    for shown, (*_, position) in zip(_views(db, entries), entries, strict=True):
        views.append(shown)
        size += len(shown.model_dump_json().encode())
        if size > _MAX_REPLY_BYTES:
            return Page(views, position)
    return Page(views, following)


def _views(db: Database, entries: Sequence[tuple[Dream, Action, Position]]) -> Iterator[wire.ActionView]:
    for start in range(0, len(entries), _SHOWN_AT_ONCE):
        for tenant, run in groupby(entries[start : start + _SHOWN_AT_ONCE], key=lambda entry: entry[1].tenant):
            own = list(run)
            view = db.view_of(tenant)
            view.load(key for _, action, _ in own for key in keys_shown(action))
            yield from (action_view(view, dream, action) for dream, action, _ in own)
