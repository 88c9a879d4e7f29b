"""Removing the Dreams of a deleted store. Their rows lie outside the tenants' partitions."""

from dreamstore.features.dreams.rows import Dream, Listing
from dreamstore.features.stores.rows import DreamTimer
from dreamstore.ports.table import Range
from dreamstore.storage.transaction import Transaction

_ROWS_AT_ONCE = 80


def delete_some_dreams(tx: Transaction, store: str) -> bool:
    """A Dream's head goes first, which stops its work, and its place on the store's list last."""
    timer = DreamTimer.key_for(store)
    if tx.stored(timer):
        tx.delete(timer)
        return True
    listed, _ = tx.keys(Range(Listing.rows(store, None).partition), _ROWS_AT_ONCE)
    entry = tx.get(Listing, listed[0]) if listed else None
    if entry is None:
        return False
    doomed = listed
    if entry.tenant is None:  # The store's list sorts before the tenants', so by their turn no Dream is left.
        head = Dream.key_for(store, entry.dream_id)
        doomed = [head] if tx.stored(head) else tx.keys(Range(head.partition), _ROWS_AT_ONCE)[0] or [entry.key]
    for key in doomed:
        tx.delete(key)
    return True
