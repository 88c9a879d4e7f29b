"""AddItem, UpdateItem and DeleteItem."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import InvalidRequest, LockConflict, PreconditionFailed, ShaMismatch, Throttled
from dreamstore.core.scope import Confinement, Scope
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.files import wire
from dreamstore.features.files.changes import Draft, Editor
from dreamstore.features.files.forms import Form
from dreamstore.features.files.ranged import delete_range
from dreamstore.features.files.reach import Address, check_writable, has_wildcard
from dreamstore.features.files.rows import File
from dreamstore.features.files.shelves import StoredFiles, found
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.stores.rows import Store
from dreamstore.jobs.launcher import Launcher
from dreamstore.ports.models import Embedder
from dreamstore.ports.table import WriteConflict
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction


def add_item(
    request: wire.AddItemRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    indexer: Indexer,
    embedder: Embedder,
) -> wire.ItemView:
    """Create a file at a path that is free."""
    check_writable(store)
    form = Form.of(store, original={}, current={"view": request.view})
    scope, path = request.scope.complete(confinement), form.path(request.path)
    if form.current and request.content is None:
        raise InvalidRequest("content is required; an empty string makes an empty file")
    draft = Draft.of(request.content or "", embedder, deadline)
    with _contended():
        file = indexer.commit(
            Tenant.of(store.id, scope), lambda tx: Editor(tx, scope, request.session_id).create(path, draft), deadline
        )
    note.target_id = file.id
    return form.item(file, with_content=form.shows_content(request.view))


def update_item(
    request: wire.UpdateItemRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
    embedder: Embedder,
) -> wire.ItemView:
    """Replace a file's content, rename it, or both. The file keeps its id."""
    check_writable(store)
    form = Form.of(
        store,
        original={
            "newPath": request.new_path,
            "expectedSha256": request.expected_sha256,
            "path without itemId": None if request.item_id else request.path,
        },
        current={"itemId": request.item_id, "precondition": request.precondition, "view": request.view},
    )
    scope = request.scope.complete(confinement)
    address, destination = _current_update(request, form) if form.current else _original_update(request, form)
    if request.overwrite and destination is None:
        raise InvalidRequest("overwrite applies only to a rename, and there is no destination")
    draft = None if request.content is None else Draft.of(request.content, embedder, deadline)

    def update(editor: Editor, file: File) -> File:
        return editor.update(file, destination or file.path, draft, overwrite=request.overwrite)

    with _contended():
        file = indexer.commit(Tenant.of(store.id, scope), _guarded(request, scope, address, db, update), deadline)
    note.target_id = file.id
    return form.item(file, with_content=form.shows_content(request.view))


def delete_item(
    request: wire.DeleteItemRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
    launcher: Launcher,
) -> wire.DeleteItemReply:
    """Delete a file and keep its versions or, with a wildcard scope, delete many in the background."""
    check_writable(store)
    if has_wildcard(request):
        note.target_id = delete_range(request, store, confinement, db, launcher)
        return wire.DeleteItemReply(task_id=note.target_id, status="pending")
    if request.path_prefix or request.delete_versions:
        raise InvalidRequest("pathPrefix and deleteVersions need a scope with the wildcard *")
    form = Form.of(
        store,
        original={"expectedSha256": request.expected_sha256},
        current={"itemId": request.item_id, "precondition": request.precondition},
    )
    scope, address = request.scope.complete(confinement), Address.of(form, request.path, request.item_id)

    def delete(editor: Editor, file: File) -> File:
        editor.delete(file)
        return file

    with _contended():
        file = indexer.commit(Tenant.of(store.id, scope), _guarded(request, scope, address, db, delete), deadline)
    note.target_id = file.id
    return wire.DeleteItemReply(item_id=file.id, deleted=True) if form.current else wire.DeleteItemReply()


def _original_update(request: wire.UpdateItemRequest, form: Form) -> tuple[Address, str | None]:
    if not request.path:
        raise InvalidRequest("path is required")
    if (request.content is None) == (request.new_path is None):
        raise InvalidRequest("give exactly one of content and newPath")
    destination = None if request.new_path is None else form.path(request.new_path, "newPath")
    return Address(form.path(request.path)), destination


def _current_update(request: wire.UpdateItemRequest, form: Form) -> tuple[Address, str | None]:
    if not request.item_id:
        raise InvalidRequest("itemId is required")
    if request.content is None and request.path is None:
        raise InvalidRequest("give content, a new path, or both")
    return Address(item_id=request.item_id), None if request.path is None else form.path(request.path)


def _guarded(
    request: wire.GuardedRequest, scope: Scope, address: Address, db: Database, change: Callable[[Editor, File], File]
) -> Callable[[TenantTransaction], File]:
    """The commit depends on the file being as it was read, so a guard that held here holds then."""

    def work(tx: TenantTransaction) -> File:
        editor = Editor(tx, scope, request.session_id)
        file = found(StoredFiles(db, tx).find(scope, address))
        if request.expected_sha256 and request.expected_sha256.lower() != file.sha256:
            raise ShaMismatch("expectedSha256 is not the digest of the file's content: read the file again")
        if request.precondition and request.precondition.expected_version_id != file.version_id:
            raise PreconditionFailed("expectedVersionId is not the file's latest version: read the file again")
        return change(editor, file)

    return work


@contextmanager
def _contended() -> Iterator[None]:
    try:
        yield
    except Throttled as error:
        if isinstance(error.__cause__, WriteConflict):
            raise LockConflict("other writes to this scope kept winning; nothing was written, so retry") from error
        raise
