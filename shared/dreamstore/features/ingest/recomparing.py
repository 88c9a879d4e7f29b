"""Reconciling, after a retry, the memories that a task had to store without comparing them."""

from collections.abc import Callable

from dreamstore.features.ingest.applying import apply_to_stored
from dreamstore.features.ingest.comparing import Comparer
from dreamstore.features.ingest.rows import Task
from dreamstore.features.memories.changes import Draft, Target
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.rows import Memory
from dreamstore.storage.tenants import TenantTransaction

_AT_ONCE = 8  # Each may rewrite three memories of the largest size, in one transaction.


def recompare(comparer: Comparer) -> Callable[[TenantTransaction, Task], Task]:
    """Decide on the next few. The result stores those decisions."""
    task = comparer.task
    taken = task.uncompared[:_AT_ONCE]
    states = {at: last_state(comparer.view, str(task.decisions[at].memory_id)) for at in taken}
    live = {at: state for at, state in states.items() if isinstance(state, Memory)}
    drafts = [Draft(**{name: getattr(memory, name) for name in Draft.model_fields}) for memory in live.values()]
    steps = dict(zip(live, comparer.reconcile(drafts), strict=True))

    def keep(tx: TenantTransaction, current: Task) -> Task:
        if comparer.failure:
            return current.changed(reconcile_error=comparer.failure)
        decisions = list(current.decisions)
        for at in taken:
            if at in live and (stored := Target.of(live[at]).unchanged(tx)):
                ruled = apply_to_stored(tx, current, steps[at], stored)
                decisions[at] = ruled.changed(places=decisions[at].places, repair=decisions[at].repair)
            else:
                decisions[at] = decisions[at].changed(reason="new")
        return current.changed(decisions=tuple(decisions))

    return keep
