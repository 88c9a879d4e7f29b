"""EraseMemories and GetErasure."""

from collections import Counter

from dreamstore.core.errors import NotFound, Throttled
from dreamstore.core.ids import new_id
from dreamstore.core.scope import Confinement
from dreamstore.core.time import format_ms
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.audit.trail import AuditNote
from dreamstore.features.erasure import wire
from dreamstore.features.erasure.rows import Erasure
from dreamstore.features.stores.rows import Store
from dreamstore.features.stores.scopes import wildcard_hint
from dreamstore.jobs.claims import Claim
from dreamstore.jobs.launcher import Launcher
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

MAX_FENCES = 100
_MAX_HEAD_BYTES = 64_000
"""Each of the tenant's requests reads its fences. One erasure is always let in, whatever its size."""

_COUNTED = {
    "messages": "msg",
    "passages": "turn",
    "memories": "mem",
    "past_memories": "past",
    "tasks": "task",
    "decisions": "decision",
    "dreams": "dream",
    "dream_actions": "dreamaction",
    "files": "file",
    "file_versions": "ver",
    "scopes": "scope",
}


def erase_memories(
    request: wire.EraseMemoriesRequest,
    *,
    store: Store,
    confinement: Confinement,
    note: AuditNote,
    db: Database,
    launcher: Launcher,
) -> wire.EraseMemoriesReply:
    """Hide a tenant, an agent, a run or some messages at once, and remove them and all derived from them for good."""
    pattern = request.scope.in_named_tenant(confinement)
    tenant = Tenant.of(store.id, pattern)
    warnings = wildcard_hint(db.view_of(tenant), request.scope, pattern)

    def accept(tx: TenantTransaction) -> Erasure:
        fence = tx.raise_fence(pattern.agent, pattern.run, frozenset(request.message_ids or ()) or None)
        fences = len(tx.head.fences)
        if fences > MAX_FENCES or (fences > 1 and len(tx.head.model_dump_json().encode()) > _MAX_HEAD_BYTES):
            raise Throttled("too many of this tenant's erasures are still running: ask again when one has completed")
        erasure = Erasure(
            store=store.id, id=new_id(), claim=Claim.first(tx.now_ms), tenant=tenant, fence=fence, created_ms=tx.now_ms
        )
        tx.put(erasure)
        return erasure

    erasure = db.change(tenant, accept)
    launcher.start(erasure.ref)
    note.target_id = erasure.id
    return wire.EraseMemoriesReply(
        memory_store_name=store.name, erasure_id=erasure.id, status="running", warnings=warnings or None
    )


def get_erasure(
    request: wire.GetErasureRequest, *, store: Store, confinement: Confinement, note: AuditNote, db: Database
) -> wire.GetErasureReply:
    """Read an erasure's receipt, which counts what has been removed so far."""
    key = db.locate(store.id, Erasure.workflow, request.erasure_id)
    erasure = db.view().get(Erasure, key) if key else None
    if erasure is None or not confinement.admits(erasure.pattern.spelled()):
        raise NotFound("erasure not found")
    note.scope, note.target_id = erasure.pattern.spelled(), erasure.id
    return receipt(store, erasure)


def receipt(store: Store, erasure: Erasure) -> wire.GetErasureReply:
    by_kind = Counter(erasure.erased)
    counts = {name: by_kind[kind] for name, kind in _COUNTED.items()}
    return wire.GetErasureReply(
        memory_store_name=store.name,
        erasure_id=erasure.id,
        status="completed" if erasure.ended_ms else "running",
        scope=ScopeView.of(erasure.pattern),
        message_ids=sorted(erasure.fence.message_ids or ()) or None,
        erased=wire.ErasedCounts(**counts, other=by_kind.total() - sum(counts.values())),
        restored=erasure.restored,
        last_error=erasure.claim.error,
        created_at=format_ms(erasure.created_ms),
        finished_at=format_ms(erasure.ended_ms) if erasure.ended_ms else None,
    )
