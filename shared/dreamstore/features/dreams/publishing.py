"""Storing a model's reply so that no deletion or erasure can miss it.

A reply may repeat more memories than one transaction can tie to it. So an empty row is stored first, then tied
to each memory, and only then filled. A deletion in between takes the empty row, and the batch is planned again.
"""

from collections.abc import Sequence
from functools import partial

from dreamstore.core.deadline import Deadline
from dreamstore.features.dreams.consolidating import Plan
from dreamstore.features.dreams.emitting import list_emission
from dreamstore.features.dreams.evidence import Evidence, last_states
from dreamstore.features.dreams.ledger import Released, held, record_plan
from dreamstore.features.dreams.rows import Dream, Findings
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
    born = evidence.view.birth(plan.proposals[0].scope)
    blank = Findings(**born, dream_id=dream.id, batch=dream.batches_planned, next_memory=next_memory)
    db.change(blank.tenant, partial(_reserve, dream, blank))
    ids = [state.id for state in evidence.states]
    for start in range(0, len(ids), _TIED_AT_ONCE):
        indexer.commit(blank.tenant, partial(_tie, dream, blank, ids[start : start + _TIED_AT_ONCE]), deadline)
    db.change(blank.tenant, partial(_fill, dream, blank, plan, evidence))


def _check(dream: Dream, blank: Findings, tx: TenantTransaction) -> None:
    tx.load([dream.key, blank.key])
    if held(tx, dream.ref).batches_planned != blank.batch:
        raise Released
    if tx.head.epoch != blank.epoch:
        raise Outdated
    tx.guard(dream.key)


def _reserve(dream: Dream, blank: Findings, tx: TenantTransaction) -> None:
    _check(dream, blank, tx)
    tx.put(blank)


def _tie(dream: Dream, blank: Findings, memory_ids: Sequence[str], tx: TenantTransaction) -> None:
    _check(dream, blank, tx)
    states = last_states(tx, memory_ids)
    if len(states) < len(memory_ids):
        raise Outdated
    for state in states:
        changes.tie(tx, state.id, blank.changed(shown=state.sources))
        tx.put(state)  # Unchanged, but a deletion that has already listed its ties must now start again.


def _fill(dream: Dream, blank: Findings, plan: Plan, evidence: Evidence, tx: TenantTransaction) -> None:
    _check(dream, blank, tx)
    if tx.get(Findings, blank.key) is None:
        raise Outdated
    entries = tuple(proposal.finding for proposal in plan.proposals if proposal.finding)
    tx.put(blank.changed(entries=entries, shown=evidence.provenance()))
    actions = record_plan(tx, dream, plan.proposals, plan.rejected, blank.key.sort)
    for action, entry in zip(actions, entries, strict=True):
        if entry.extract:
            list_emission(tx, action, entry.extract)
