"""A request's filters, in the form that an index applies before it counts its matches."""

from dreamstore.core.scope import DEFAULT, Scope, ScopePattern
from dreamstore.core.scope_filter import ScopeFilter
from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.wire import SearchMemoriesRequest
from dreamstore.ports.search_index import Among, Combined, ScopeCondition, Selection
from dreamstore.storage.keys import Tenant


def selection_of(request: SearchMemoriesRequest, tenant: Tenant, pattern: ScopePattern) -> Selection:
    return Selection(
        tenant=tenant.partition,
        kind=Memory.kind,
        agent=pattern.agent,
        run=pattern.run,
        metadata=request.metadata,
        min_at_ms=request.min_effective_at,
        max_at_ms=request.max_effective_at,
        scopes=condition_of(request.filter, tenant) if request.filter else None,
    )


def condition_of(given: ScopeFilter, tenant: Tenant) -> ScopeCondition:
    if given.condition:
        return Combined("none", [condition_of(given.condition, tenant)])
    if given.conditions:
        parts = [condition_of(part, tenant) for part in given.conditions]
        return Combined("all" if given.op == "and" else "any", parts)
    if given.field not in ("agentId", "runId"):
        # Every other field is the same throughout a tenant. All of no parts always hold, and any of them never does.
        return Combined("all" if given.admits(Scope(tenant.app, tenant.name, DEFAULT, DEFAULT)) else "any")
    values = [DEFAULT] if given.op == "exists" else given.values or [str(given.value)]
    among = Among("agent" if given.field == "agentId" else "run", frozenset(values))
    return Combined("none", [among]) if given.op == "exists" else among
