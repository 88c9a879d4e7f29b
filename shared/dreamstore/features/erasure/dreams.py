"""Erasing from the Dreams that have read a tenant. These rows hold ids and scopes; a model's words are the tenant's."""

from dataclasses import replace

from dreamstore.features.dreams.rows import Action, Dream, Listing
from dreamstore.features.dreams.views import keys_shown
from dreamstore.features.erasure.purge import Batch
from dreamstore.features.erasure.rows import Erasure
from dreamstore.ports.table import Range
from dreamstore.storage.records import Record, TenantRecord
from dreamstore.storage.tenants import TenantTransaction


def erase_from_dreams(batch: Batch[TenantTransaction], erasure: Erasure) -> Erasure | None:
    """One batch of one Dream. Returns the erasure with its cursor moved, unless no Dream is left."""
    tx, store = batch.tx, erasure.store
    entry = next(tx.each(Listing, replace(Listing.rows(store, tx.tenant), after=erasure.after or None), 1), None)
    if entry is None:
        return None
    head = Dream.key_for(store, entry.dream_id)
    dream = tx.get(Dream, head)
    if dream and _goes_whole(dream, erasure):
        batch.remove([head])  # First, which stops its work.
        return erasure
    if dream is None:
        if not batch.clear(Range(head.partition)):
            batch.remove([entry.changed(tenant=None).key, entry.key])
        return erasure

    def visit(action: Record) -> bool:
        if isinstance(action, Action) and _is_erased(tx, action, erasure):
            tx.delete(action.changed(ranked=True).key)
            batch.remove([action.key])
            batch.charge(action)
        return True

    # One that is still at work needs its actions. They show no erased text, and cannot be applied.
    reached = batch.walk(dream.rows(Action.kind), erasure.after_action, visit) if dream.ended_ms else None
    if reached is None:
        return erasure.changed(after=entry.key.sort, after_action="")
    return erasure.changed(after_action=reached)


def _goes_whole(dream: Dream, erasure: Erasure) -> bool:
    tenant = erasure.tenant
    own = all((pattern.app, pattern.tenant) == (tenant.app, tenant.name) for pattern in dream.options.patterns)
    return own and erasure.takes_all and dream.created_ms <= erasure.created_ms


def _is_erased(tx: TenantTransaction, action: Action, erasure: Erasure) -> bool:
    if action.tenant != tx.tenant:
        return False
    by_scope = erasure.fence.message_ids is None and erasure.pattern.matches(action.scope)
    if by_scope and action.created_ms < erasure.created_ms:
        return True
    tx.load(keys_shown(action))
    shown = map(tx.stored, keys_shown(action))
    return any(isinstance(record, TenantRecord) and erasure.fence.hides(record) for record in shown)
