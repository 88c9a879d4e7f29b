"""GetItem and ListItems, on stored files and on views alike."""

from collections.abc import Iterator
from dataclasses import replace

from dreamstore.core.paging import Page, Pager, Position
from dreamstore.core.scope import Confinement, Scope, ScopePattern
from dreamstore.core.scope_filter import admitted
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.files import paths, wire
from dreamstore.features.files.forms import Form
from dreamstore.features.files.limits import MAX_PAGE_BYTES
from dreamstore.features.files.reach import Address, check_readable, range_of
from dreamstore.features.files.shelves import Shelf, StoredFiles, found
from dreamstore.features.files.views import Views
from dreamstore.features.stores.rows import ScopeRecord, Store
from dreamstore.storage.database import Database
from dreamstore.storage.keys import END, Tenant
from dreamstore.storage.listing import MAX_ROWS_READ, MAX_SECTIONS
from dreamstore.storage.tenants import TenantTransaction

_FILTERED_PER_SECTION = 20
"""How many scopes a filter can pass over for the cost of listing one."""


def get_item(
    request: wire.GetItemRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.ItemView:
    """Read one file, or one view of a scope's memories."""
    check_readable(store)
    form = Form.of(
        store,
        original={"includeContent": request.include_content},
        current={"view": request.view, "itemId": request.item_id},
    )
    scope = request.scope.complete(confinement)
    shelf = _shelf(store, db, db.view_of(Tenant.of(store.id, scope)))
    file = found(shelf.find(scope, Address.of(form, request.path, request.item_id)))
    note.target_id = file.id
    return form.item(file, with_content=form.shows_content(request.view) and request.include_content is not False)


def list_items(
    request: wire.ListItemsRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> wire.ListItemsReply:
    """List files, scope by scope and in the byte order of their paths."""
    check_readable(store)
    form = Form.of(store, original={}, current={"view": request.view, "depth": request.depth, "filter": request.filter})
    pattern = range_of(request, store, confinement)
    view = db.view_of(Tenant.of(store.id, pattern))
    page = _page(request, form, _shelf(store, db, view), _scopes(view, pattern, pager.start), pager.start)
    return wire.ListItemsReply(
        items=page.items, next_token=pager.token(page.next), read_only=store.holds_memories or None
    )


def _shelf(store: Store, db: Database, view: TenantTransaction) -> Shelf:
    return Views(view) if store.holds_memories else StoredFiles(db, view)


def _scopes(view: TenantTransaction, pattern: ScopePattern, start: Position) -> Iterator[tuple[str, Scope]]:
    """Each with its section's name, from the one that `start` names."""
    if pattern.run is not None:
        return iter([("", pattern.spelled())])
    rows = replace(view.tenant.rows(ScopeRecord.kind, pattern.agent), after=start.section.removesuffix(END) or None)
    return ((record.key.sort, record.scope) for record in view.each(ScopeRecord, rows))


def _page(
    request: wire.ListItemsRequest, form: Form, shelf: Shelf, scopes: Iterator[tuple[str, Scope]], start: Position
) -> Page[wire.ItemView]:
    limit, prefix = form.limit(request), form.prefix(request.path_prefix)
    listed: list[wire.ItemView] = []
    size = cost = 0
    for section, scope in scopes:
        here = start if section == start.section else Position(section)
        if cost >= MAX_SECTIONS * _FILTERED_PER_SECTION or shelf.rows_read >= MAX_ROWS_READ:
            return Page(listed, here)
        if not admitted(request.filter, scope):
            cost += 1
            continue
        cost += _FILTERED_PER_SECTION
        for item in shelf.items(scope, prefix, here.after, batch=200 if request.depth else limit + 2):
            path = paths.child_of(prefix, item.path) if request.depth else item.path
            if here.after is not None and path <= here.after:
                continue
            if len(listed) == limit or size >= MAX_PAGE_BYTES:
                return Page(listed, here)
            here = Position(section, path)
            if path != item.path:
                listed.append(wire.ItemView(type="memoryfile_prefix", scope=ScopeView.of(scope), path=path))
            elif request.view != "full":
                listed.append(form.item(item, with_content=False, listed=True))
            elif file := shelf.find(scope, Address(path)):
                listed.append(form.item(file, with_content=True, listed=True))
                size += len(listed[-1].model_dump_json().encode())
    return Page(listed, None)
