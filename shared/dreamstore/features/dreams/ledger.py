"""Writing a Dream's rows. Its counts change in the same transaction as its actions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from dreamstore.core.errors import Misconfigured, NotFound
from dreamstore.core.scope import Scope
from dreamstore.features.dreams.rows import Action, Dream, Finding
from dreamstore.features.dreams.terms import ActionType
from dreamstore.features.memories.changes import Target
from dreamstore.features.memories.rows import Memory
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.records import Record
from dreamstore.storage.transaction import Transaction

_ROWS_AT_ONCE = 40


class Released(Exception):
    """This attempt may not go on: the Dream was cancelled, rests, or belongs to a later attempt."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """An action before it has a number."""

    type: ActionType
    scope: Scope
    confidence: float
    targets: Sequence[Memory] = ()
    promoted: bool = False
    finding: Finding | None = None
    outdated_by: str | None = None


def held(tx: Transaction, job: JobRef) -> Dream:
    dream = Dream.held(tx, Dream.key_for(job.store, job.job_id), job)
    if dream is None:
        raise Released
    return dream


def lapse(db: Database, dream: Dream) -> NoReturn:
    """A row of the plan is gone. A purge would have taken the Dream's head first, so otherwise the row expired."""
    held(db.view(), dream.ref)
    raise Misconfigured("the Dream waited so long that its plan expired: start another")


def advance(tx: Transaction, dream: Dream, **progress: Any) -> None:
    tx.put(dream.changed(claim=dream.claim.advanced(tx.now_ms), updated_ms=tx.now_ms, **progress))


def write_all(db: Database, job: JobRef, records: Sequence[Record]) -> None:
    """Rows that count only once the Dream's head says so. They replace those of a try that was cut short."""

    def write(tx: Transaction, some: Sequence[Record]) -> None:
        tx.load([Dream.key_for(job.store, job.job_id), *(record.key for record in some)])
        tx.guard(held(tx, job).key)
        for record in some:
            tx.put(record)

    for start in range(0, len(records), _ROWS_AT_ONCE):
        db.transact(partial(write, some=records[start : start + _ROWS_AT_ONCE]))


def record_plan(
    tx: Transaction,
    before: Dream,
    proposals: Sequence[Proposal],
    rejected: Mapping[str, int] | None = None,
    findings: str | None = None,
) -> list[Action]:
    """Make one batch's actions and move past it, together, so that no action is ever made twice."""
    dream = held(tx, before.ref)
    if dream.batches_planned != before.batches_planned:
        raise Released
    actions = [
        Action(
            store=dream.store,
            dream_id=dream.id,
            number=dream.actions + position,
            type=proposal.type,
            scope=proposal.scope,
            targets=tuple(map(Target.of, proposal.targets)),
            outdated_by=proposal.outdated_by,
            promoted=proposal.promoted,
            confidence=proposal.confidence,
            findings=findings,
            finding=position,
            created_ms=tx.now_ms,
            updated_ms=tx.now_ms,
        ).changed(**_at_birth(proposal.type, tx.now_ms))
        for position, proposal in enumerate(proposals)
    ]
    for action in actions:
        dream = _counted(dream, action, 1)
        _put(tx, action)
    dream = dream.changed(rejected=dict(Counter(dream.rejected) + Counter(rejected)))
    planned = dream.batches_planned + 1
    advance(tx, dream, actions=dream.actions + len(actions), batches_planned=planned, failures_in_a_row=0)
    return actions


def restate(tx: Transaction, action: Action, **state: Any) -> Action:
    """Change an action that `tx` has read."""
    changed = action.changed(**{"skipped_reason": None, "error": None} | state, updated_ms=tx.now_ms)
    head = Dream.key_for(action.store, action.dream_id)
    tx.load([head, action.changed(ranked=True).key])
    dream = tx.get(Dream, head)
    if dream is None:
        raise NotFound("dream task not found")
    tx.put(_counted(_counted(dream, action, -1), changed, 1).changed(updated_ms=tx.now_ms))
    _put(tx, changed)
    return changed


def _at_birth(action: ActionType, now_ms: int) -> dict[str, object]:
    if action == "NOOP":
        return {"status": "skipped", "skipped_reason": "noop_nothing_to_apply"}
    return {"status": "applied", "applied_ms": now_ms} if action.startswith("EMIT") else {}


def _put(tx: Transaction, action: Action) -> None:
    tx.put(action)
    tx.put(action.changed(ranked=True))


def _counted(dream: Dream, action: Action, change: int) -> Dream:
    statuses, reasons = Counter(dream.statuses), Counter(dream.skip_reasons)
    statuses[action.status] += change
    if action.skipped_reason:
        reasons[action.skipped_reason] += change
    return dream.changed(statuses=dict(+statuses), skip_reasons=dict(+reasons))
