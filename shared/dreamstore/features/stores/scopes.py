"""The scopes that a store holds."""

from dreamstore.core.paging import Pager
from dreamstore.core.scope import DEFAULT, Confinement, Scope, ScopePattern
from dreamstore.core.scope_filter import admitted
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.stores.rows import ScopeRecord, Store
from dreamstore.features.stores.wire import ListMemoryStoreScopesReply, ListMemoryStoreScopesRequest
from dreamstore.storage.database import Database
from dreamstore.storage.listing import read_scopes_page
from dreamstore.storage.tenants import TenantTransaction


def list_memory_store_scopes(
    request: ListMemoryStoreScopesRequest, *, store: Store, confinement: Confinement, pager: Pager, db: Database
) -> ListMemoryStoreScopesReply:
    """List the scopes that have been written to."""
    pattern = request.scope.pattern(confinement)
    page = read_scopes_page(
        db,
        ScopeRecord,
        store.id,
        pattern,
        pager.start,
        request.limit,
        lambda found: admitted(request.filter, found.scope),
    )
    return ListMemoryStoreScopesReply(
        memory_store_name=store.name,
        scope=ScopeView.of(pattern),
        scopes=[ScopeView.of(record.scope) for record in page.items],
        next_token=pager.token(page.next),
    )


def enter_scope(tx: TenantTransaction, scope: Scope) -> ScopeRecord:
    """The scope's record, which is made on first use."""
    record = tx.get(ScopeRecord, ScopeRecord.key_for(tx.tenant.store, scope))
    if record is None:
        record = ScopeRecord(**tx.birth(scope), next_message=tx.first_number, next_task=tx.first_number)
        tx.put(record)
    return record


def wildcard_hint(view: TenantTransaction, given: ScopeInput, pattern: ScopePattern) -> list[str]:
    """A warning for a read that found nothing, if an omitted field kept it from the tenant's other scopes."""
    agent_omitted = not given.agent_id and pattern.agent == DEFAULT
    run_omitted = not given.run_id and pattern.run == DEFAULT
    if not (agent_omitted or run_omitted):
        return []
    others = view.each(ScopeRecord, view.tenant.rows(ScopeRecord.kind), batch=2)
    if all(pattern.matches(record.scope) for record in others):
        return []
    fields = "agentId and runId" if agent_omitted else "runId"
    return [f'An omitted scope field means "{DEFAULT}", and this tenant has other scopes: set {fields} to "*".']
