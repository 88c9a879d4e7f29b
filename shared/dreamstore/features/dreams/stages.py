"""The stages of a Dream: expand its scopes, plan in batches, apply what is safe, and finish."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.features.dreams.applying import apply_action
from dreamstore.features.dreams.emitting import supersede_earlier
from dreamstore.features.dreams.expanding import expand, move_watermarks, spans_of
from dreamstore.features.dreams.ledger import Released, advance, held
from dreamstore.features.dreams.planning import Planner
from dreamstore.features.dreams.rows import Action, Dream
from dreamstore.features.dreams.survey import survey_next_tenant
from dreamstore.features.dreams.terms import DreamStatus
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.stores.operations import find_store
from dreamstore.jobs.workflow import Outcome
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.ports.models import Embedder, LanguageModel
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.tenants import TenantTransaction
from dreamstore.storage.transaction import Transaction

SHIFT_SECONDS = 20
"""A stage starts no new step after this long, which leaves the last one most of the stage's time."""

_MAX_TRIES = 20
_WEIGHED_AT_ONCE = 100


def expand_dream(
    job: JobRef, *, deadline: Deadline, db: Database, embedder: Embedder, has_language_model: bool
) -> Outcome:
    def step(dream: Dream) -> None:
        if dream.expansion is None:
            expand(dream, db, deadline)
        else:
            survey_next_tenant(dream, db, embedder.space, has_model=has_language_model)

    shift = _Shift(job, db, deadline)
    return shift.work("running", step, lambda dream: not dream.expansion or dream.tenants_surveyed < dream.tenants)


def plan_dream(
    job: JobRef,
    *,
    deadline: Deadline,
    db: Database,
    indexer: Indexer,
    finder: Finder,
    embedder: Embedder,
    language_model: LanguageModel | None,
) -> Outcome:
    planner = Planner(db, indexer, finder, embedder, language_model, deadline)
    shift = _Shift(job, db, deadline)
    return shift.work("planning", planner.plan_next_batch, lambda dream: dream.batches_planned < dream.batches)


def apply_dream(job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer) -> Outcome:
    def apply(tx: TenantTransaction, action: Action) -> None:
        held(tx, job)
        apply_action(tx, action, "safe_auto")
        advance(tx, held(tx, job), actions_weighed=action.number + 1)

    def step(dream: Dream) -> None:
        rest = dream.rows(Action.kind)
        if dream.actions_weighed:
            rest = replace(rest, after=dream.key_of(Action.kind, dream.actions_weighed - 1).sort)
        weighed = dream.actions
        for action in islice(db.view().each(Action, rest, batch=5), _WEIGHED_AT_ONCE):
            if _is_safe(action, dream):
                indexer.commit(action.tenant, partial(apply, action=action), deadline)
                return
            weighed = action.number + 1
        db.transact(lambda tx: advance(tx, held(tx, job), actions_weighed=weighed))

    def remains(dream: Dream) -> bool:
        return dream.options.apply_mode == "safe_auto" and dream.actions_weighed < dream.actions

    return _Shift(job, db, deadline).work("applying", step, remains)


def finish_dream(job: JobRef, *, deadline: Deadline, db: Database) -> Outcome:
    def step(dream: Dream) -> None:
        tenant, spans = spans_of(dream, dream.tenants_finished, db)
        if dream.options.task_type != "memory":
            supersede_earlier(dream, tenant, db)
        move_watermarks(dream, tenant, spans, db)
        db.transact(lambda tx: advance(tx, held(tx, job), tenants_finished=dream.tenants_finished + 1))

    def end(tx: Transaction) -> None:
        dream = held(tx, job)
        status = "completed_with_failures" if dream.batches_failed or dream.statuses.get("failed") else "completed"
        advance(tx, dream, status=status, ended_ms=tx.now_ms)

    shift = _Shift(job, db, deadline)
    outcome = shift.work(None, step, lambda dream: dream.tenants_finished < dream.tenants)
    if outcome is not Outcome.DONE:
        return outcome
    with suppress(Released):
        db.transact(end)
    return Outcome.STOP


def fail_dream(job: JobRef, *, db: Database, metrics: Metrics) -> Outcome:
    def fail(tx: Transaction) -> None:
        dream = held(tx, job)
        reason = dream.claim.error or "the Dream did not finish"
        advance(tx, dream, status="failed", last_error=reason, ended_ms=tx.now_ms)

    with suppress(Released):
        db.transact(fail)
        metrics.add(Metric.FAILED_TASKS)
    return Outcome.STOP


def _is_safe(action: Action, dream: Dream) -> bool:
    """A DELETE has no threshold."""
    threshold = dream.options.confidence_thresholds.get(action.type.lower())
    sure = threshold is not None and action.confidence >= threshold
    return sure and action.status == "proposed" and not action.promoted


@dataclass(frozen=True, slots=True)
class _Shift:
    """One call of a stage. Each of its steps commits with the Dream's position, so any may be the last."""

    job: JobRef
    db: Database
    deadline: Deadline

    def work(
        self, status: DreamStatus | None, step: Callable[[Dream], None], remains: Callable[[Dream], bool]
    ) -> Outcome:
        try:
            if not remains(held(self.db.view(), self.job)):
                return Outcome.DONE
            dream = self.db.transact(lambda tx: self._begin(tx, status))
            if dream.claim.tries > _MAX_TRIES:
                raise Misconfigured(dream.claim.error or "the Dream was cut short each time that it began")
            # A retry returns at its first success, so that the next fault has all the workflow's retries again.
            shift = self.deadline.at_most(0 if dream.claim.error or dream.claim.tries > 1 else SHIFT_SECONDS)
            while find_store(self.db, dream.store_name, dream.store):
                step(dream)
                dream = held(self.db.view(), self.job)
                if not remains(dream):
                    return Outcome.DONE
                if not shift.remaining:
                    return Outcome.AGAIN
        except Released:
            pass
        return Outcome.STOP

    def _begin(self, tx: Transaction, status: DreamStatus | None) -> Dream:
        dream = held(tx, self.job)
        dream = dream.changed(claim=dream.claim.begun(tx.now_ms), status=status or dream.status, updated_ms=tx.now_ms)
        tx.put(dream)
        return dream
