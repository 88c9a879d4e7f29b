"""Storing a model's reply so that no deletion or erasure can miss it.

A reply may repeat more memories than one transaction can tie to it. So an empty row is stored first, then tied
to each memory, and only then filled. A deletion in between takes the empty row, and the batch is planned again.
"""

from collections.abc import Sequence

from dreamstore.core.deadline import Deadline
from dreamstore.features.dreams.consolidating import Plan
from dreamstore.features.dreams.emitting import list_emission, supersede_earlier
from dreamstore.features.dreams.evidence import Evidence, last_states
from dreamstore.features.dreams.ledger import Released, held, record_plan
from dreamstore.features.dreams.rows import Dream, Emission, Findings
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.memories import changes
from dreamstore.storage.database import Database
from dreamstore.storage.tenants import TenantTransaction

_TIED_AT_ONCE = 25


class Outdated(Exception):
    """Something that the model read has since been deleted or erased."""


def publish(
    dream: Dream, plan: Plan, evidence: Evidence, next_memory: int, db: Database, indexer: Indexer, deadline: Deadline
) -> None:
    tenant, epoch = evidence.view.tenant, evidence.view.head.epoch
    blank = Findings(
        **evidence.view.birth(plan.proposals[0].scope),
        dream_id=dream.id,
        batch=dream.batches_planned,
        next_memory=next_memory,
    )

    def check(tx: TenantTransaction) -> None:
        tx.load([dream.key, blank.key])
        if held(tx, dream.ref).batches_planned != dream.batches_planned:
            raise Released
        if tx.head.epoch != epoch:
            raise Outdated
        tx.guard(dream.key)

    def reserve(tx: TenantTransaction) -> None:
        check(tx)
        tx.put(blank)

    def tie(tx: TenantTransaction, memory_ids: Sequence[str]) -> None:
        check(tx)
        states = last_states(tx, memory_ids)
        if len(states) < len(memory_ids):
            raise Outdated
        for state in states:
            changes.tie(tx, state.id, blank.changed(shown=state.sources))
            tx.put(state)  # Unchanged, but a deletion that has already listed its ties must now start again.

    def fill(tx: TenantTransaction) -> list[Emission]:
        check(tx)
        if tx.get(Findings, blank.key) is None:
            raise Outdated
        entries = tuple(proposal.finding for proposal in plan.proposals if proposal.finding)
        tx.put(blank.changed(entries=entries, shown=evidence.provenance()))
        actions = record_plan(tx, dream, plan.proposals, plan.rejected, blank.key.sort)
        return [list_emission(tx, a, entry.extract) for a, entry in zip(actions, entries, strict=True) if entry.extract]

    db.change(tenant, reserve)
    ids = [state.id for state in evidence.states]
    for start in range(0, len(ids), _TIED_AT_ONCE):
        indexer.commit(tenant, lambda tx: tie(tx, ids[start : start + _TIED_AT_ONCE]), deadline)  # noqa: B023
    for emission in db.change(tenant, fill):
        supersede_earlier(db, dream, emission)
