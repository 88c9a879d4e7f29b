"""Deleting files or versions under a wildcard scope, in the background. What is written afterwards is spared."""

from dataclasses import replace

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Conflict, InvalidRequest
from dreamstore.core.ids import new_id
from dreamstore.core.scope import WILDCARD, Confinement, ScopePattern
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.files import paths, wire
from dreamstore.features.files.changes import Editor, generation_of
from dreamstore.features.files.reach import check_versioned, has_wildcard, range_of
from dreamstore.features.files.rows import Entry, Generation, RangedDelete, Version
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.stores.rows import Store
from dreamstore.jobs.claims import Claim
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.workflow import STAGE_SECONDS, Outcome
from dreamstore.ports.table import Key, Table
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database, owner_of
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

_READ_AT_ONCE = 100
_DELETED_AT_ONCE = 8  # Each takes up to 7 of a transaction's 100 actions, and 400 KB of its 4 MB.


def delete_range(
    request: wire.DeleteItemRequest, store: Store, confinement: Confinement, db: Database, launcher: Launcher
) -> str:
    """Returns the job's id."""
    pattern = range_of(request, store, confinement)
    if request.path or request.item_id or request.precondition or request.expected_sha256:
        raise InvalidRequest("a scope with the wildcard * takes no path, itemId, precondition or expectedSha256")
    prefix = paths.directory(request.path_prefix)
    if request.delete_versions and prefix != "/":
        raise InvalidRequest("deleteVersions cannot be given with pathPrefix: a file's history may span directories")

    def accept(tx: TenantTransaction) -> RangedDelete:
        job = _next_job(tx, pattern).changed(removing="files", keeps_versions=not request.delete_versions)
        job = job.changed(prefix=prefix, session_id=request.session_id)
        tx.put(job)
        return job

    job = db.change(Tenant.of(store.id, pattern), accept)
    launcher.start(job.ref)
    return job.id


def delete_item_versions(
    request: wire.DeleteItemVersionsRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    db: Database,
    launcher: Launcher,
) -> wire.DeleteItemVersionsReply:
    """Remove, in the background and for good, all the versions under a wildcard scope that holds no files."""
    check_versioned(store)
    if not has_wildcard(request):
        raise InvalidRequest("scope must hold the wildcard * as its agentId or runId")
    pattern = range_of(request, store, confinement)

    def accept(tx: TenantTransaction) -> RangedDelete:
        if any(tx.each(Entry, tx.tenant.rows(Entry.kind, pattern.agent))):
            raise Conflict("the scope still holds files: delete them first, or use DeleteItem with deleteVersions")
        job = _next_job(tx, pattern)
        tx.put(job)
        return job

    job = db.change(Tenant.of(store.id, pattern), accept)
    launcher.start(job.ref)
    note.target_id = job.id
    return wire.DeleteItemVersionsReply(task_id=job.id)


def unlink_items(job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)
    shift = deadline.at_most(STAGE_SECONDS / 2)
    while key and indexer.commit(owner_of(key), lambda tx: _step(tx, key, job, db.table), deadline):
        if not shift.remaining:
            return Outcome.AGAIN
    return Outcome.STOP


def _next_job(tx: TenantTransaction, pattern: ScopePattern) -> RangedDelete:
    number = generation_of(tx) + 1
    tx.put(Generation(**tx.birth(Generation.scope_for(tx.tenant)), number=number))
    return RangedDelete(
        **tx.birth(pattern.spelled()),
        id=new_id(),
        claim=Claim.first(tx.now_ms),
        generation=number,
        removing="versions",
        keeps_versions=False,
    )


def _step(tx: TenantTransaction, key: Key, ref: JobRef, table: Table) -> bool:
    """Commit one batch with its cursor. Returns whether there is more to do."""
    job = RangedDelete.held(tx, key, ref)
    if job is None:
        return False
    if job.removing == "traces":
        table.scrub_soon()  # A step of its own, so that the job cannot end without having asked.
        tx.delete(key)
        return False
    after = _delete_some(tx, job)
    job = job.changed(after=after, claim=job.claim.advanced(tx.now_ms))
    if after is None and job.keeps_versions:
        tx.delete(key)
        return False
    tx.put(job if after else job.changed(removing="versions" if job.removing == "files" else "traces"))
    return True


def _delete_some(tx: TenantTransaction, job: RangedDelete) -> str | None:
    """Returns where to go on, unless the range has ended."""
    agent = None if job.scope.agent == WILDCARD else job.scope.agent
    kind = Entry.kind if job.removing == "files" else Version.kind
    keys, more = tx.keys(replace(tx.tenant.rows(kind, agent), after=job.after), _READ_AT_ONCE)
    deleted = 0
    for key in keys:
        deleted += _delete_file(tx, key, job) if job.removing == "files" else _delete_version(tx, key, job)
        if deleted == _DELETED_AT_ONCE:
            return key.sort
    return keys[-1].sort if more else None


def _delete_file(tx: TenantTransaction, key: Key, job: RangedDelete) -> bool:
    entry = tx.get(Entry, key)
    if entry is None or entry.generation >= job.generation or not entry.path.startswith(job.prefix):
        return False
    Editor(tx, entry.scope, job.session_id, job.generation).delete(entry, recorded=job.keeps_versions)
    return True


def _delete_version(tx: TenantTransaction, key: Key, job: RangedDelete) -> bool:
    version = tx.get(Version, key)
    if version is None or version.generation >= job.generation:
        return False
    keys = [version.body_key, *(copy.key for copy in version.copies)]
    tx.load(keys)
    for part in keys:
        tx.delete(part)
    return True
