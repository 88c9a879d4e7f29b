"""Listing, reading and redacting the versions of files."""

from dreamstore.core.errors import InvalidRequest, NotFound
from dreamstore.core.paging import Pager, Position
from dreamstore.core.scope import Confinement, Scope
from dreamstore.core.time import to_ms, within
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.files import wire
from dreamstore.features.files.forms import Form
from dreamstore.features.files.limits import MAX_PAGE_BYTES
from dreamstore.features.files.reach import check_versioned, range_of
from dreamstore.features.files.rows import SEQ_PER_MS, Change, ItemVersion, Version, VersionBody, seq_in
from dreamstore.features.stores.rows import Store
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.listing import Section, read_page
from dreamstore.storage.tenants import TenantTransaction


def list_item_versions(
    request: wire.ListItemVersionsRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> wire.ListItemVersionsReply:
    """List the versions of one file, or of all a scope's files, newest first."""
    check_versioned(store)
    earliest, latest = (to_ms(at) if at else None for at in (request.created_at_gte, request.created_at_lte))
    if earliest is not None and latest is not None and earliest > latest:
        raise InvalidRequest("createdAtGte is later than createdAtLte")
    filters = {"sessionId": request.session_id, "createdAtGte": earliest, "createdAtLte": latest}
    form = Form.of(
        store,
        original={"itemId with path": request.item_id and request.path},
        current={"view": request.view, "no itemId": not request.item_id or None, **filters},
    )
    pattern = range_of(request, store, confinement)
    path = request.path and form.path(request.path)

    def wanted(change: Change) -> bool:
        return (
            pattern.matches(change.scope)
            and (request.item_id == change.item_id if request.item_id else path in ("", change.path))
            and request.operation in ("", change.operation)
            and request.session_id in ("", change.session_id)
            and within(change.seq // SEQ_PER_MS, earliest, latest)
        )

    view = db.view_of(Tenant.of(store.id, pattern))
    fields = (ItemVersion.kind, request.item_id) if request.item_id else (Version.kind, pattern.agent, pattern.run)
    history = Section("", view.tenant.rows(*fields, descending=True), view.head)
    page = read_page(db, Change, [history], pager.start, form.limit(request), wanted)
    versions: list[wire.VersionView] = []
    following, size = page.next, 0
    for change in page.items:
        versions.append(form.version(change, _content(view, change) if request.view == "full" else None, listed=True))
        size += len(versions[-1].model_dump_json().encode())
        if size >= MAX_PAGE_BYTES and change is not page.items[-1]:
            following = Position("", change.key.sort)
            break
    return wire.ListItemVersionsReply(versions=versions, next_token=pager.token(following))


def get_item_version(
    request: wire.GetItemVersionRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.VersionView:
    """Read one version of a file. One that is redacted, or records a deletion, has no content."""
    form, scope = _form(request, store, request.view), request.scope.complete(confinement)
    view = db.view_of(Tenant.of(store.id, scope))
    version = _find(view, request, form, scope)
    note.target_id = version.id
    return form.version(version, _content(view, version) if form.shows_content(request.view) else None)


def redact_item_version(
    request: wire.RedactItemVersionRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.VersionView:
    """Remove one version's content, digest and path for good. The file itself stays as it is."""
    form, scope = _form(request, store, None), request.scope.complete(confinement)

    def redact(tx: TenantTransaction) -> Version:
        version = _find(tx, request, form, scope)
        if version.redacted_ms is None:
            version = version.changed(path="", sha256="", size=0, redacted_ms=tx.now_ms, redacted_by=request.session_id)
            tx.load([version.body_key, *(copy.key for copy in version.copies)])
            tx.delete(version.body_key)
            for copy in version.copies:
                tx.put(copy)
        return version

    version = db.change(Tenant.of(store.id, scope), redact)
    db.table.scrub_soon()  # On a repeat too: the first request may have died just before this.
    note.target_id = version.id
    return form.version(version)


def _form(request: wire.VersionRequest, store: Store, view: wire.View | None) -> Form:
    check_versioned(store)
    if bool(request.item_id) != bool(request.version_seq):
        raise InvalidRequest("itemId and versionSeq must be given together")
    form = Form.of(store, original={"versionSeq": request.version_seq}, current={"view": view})
    return form if request.version_seq else Form(current=True)


def _find(view: TenantTransaction, request: wire.VersionRequest, form: Form, scope: Scope) -> Version:
    seq = seq_in(request.version_id, scope)
    if seq is None and form.current:
        raise InvalidRequest("versionId is not the id of a version in this scope")
    version = view.get(Version, Version.key_in(view.tenant.store, scope, seq)) if seq else None
    if version is None or not (form.current or (request.item_id, request.version_seq) == (version.item_id, seq)):
        raise NotFound("file version not found")
    return version


def _content(view: TenantTransaction, change: Change) -> str | None:
    body = view.get(VersionBody, change.body_key)
    return body.content.read() if body else None
