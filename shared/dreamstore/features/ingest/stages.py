"""The stages of an extraction task."""

from collections.abc import Sequence

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.core.settings import Settings
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest.applying import begin_plan, continue_plan
from dreamstore.features.ingest.order import Progress, end, must_wait
from dreamstore.features.ingest.rows import PlanPage, Task
from dreamstore.features.ingest.verbatim import plan_verbatim
from dreamstore.features.memories.rows import Message
from dreamstore.features.stores.operations import find_store
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.workflow import Outcome
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.ports.models import Embedder
from dreamstore.ports.table import Key
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database, owner_of
from dreamstore.storage.tenants import TenantTransaction

_CONTEXT_MESSAGES = 6
_MAX_TRIES = 20
"""Work that kills its process records no failure, so tries are counted when they begin."""


def plan_memories(
    job: JobRef,
    *,
    deadline: Deadline,
    db: Database,
    finder: Finder,
    indexer: Indexer,
    embedder: Embedder,
    launcher: Launcher,
    settings: Settings,
) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)
    task = db.change(owner_of(key), lambda tx: _begin(tx, key, job)) if key else None
    if task is None:
        return Outcome.STOP
    if task.claim.tries > _MAX_TRIES:
        raise Misconfigured(task.claim.error or "extraction was cut short each time that it began")
    if task.planned:
        return Outcome.DONE
    if find_store(db, task.store_name, task.store) is None:
        return Outcome.STOP

    view = db.view_of(task.tenant)
    first = min(task.messages, default=0)
    before = range(max(first - _CONTEXT_MESSAGES, 0), first)
    view.load(Message.key_in(task.store, task.scope, number) for number in (*before, *task.messages))
    messages, earlier = _messages(view, task, task.messages), _messages(view, task, before)
    comparing = finder if settings.reconcile_enabled else None
    plan = plan_verbatim(task, messages, earlier, view, embedder, comparing, deadline)

    def keep(tx: TenantTransaction) -> Progress:
        current = _held(tx, task.key, job)
        if current is None:
            return Progress(Outcome.STOP)
        if current.planned or tx.head.epoch != view.head.epoch:  # An erasure may have taken what the plan read.
            return Progress(Outcome.AGAIN)
        current = current.changed(mode="verbatim", reconciled=plan.reconciled)
        return _advance(tx, begin_plan(tx, current, plan.steps), Outcome.DONE)

    outcome = indexer.commit(task.tenant, keep, deadline).conclude(launcher)
    indexer.tidy(task.tenant, deadline)
    return outcome


def store_memories(job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer, launcher: Launcher) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)
    if key is None:
        return Outcome.STOP

    def store_page(tx: TenantTransaction) -> Progress:
        task = _held(tx, key, job)
        return _advance(tx, continue_plan(tx, task), Outcome.AGAIN) if task else Progress(Outcome.STOP)

    return indexer.commit(owner_of(key), store_page, deadline).conclude(launcher)


def fail_task(job: JobRef, *, db: Database, launcher: Launcher, metrics: Metrics) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)

    def fail(tx: TenantTransaction) -> Progress | None:
        task = _held(tx, key, job) if key else None
        if task is None:
            return None
        for page in range(task.pages_applied, task.pages):
            tx.delete(PlanPage.key_in(task.store, task.scope, task.number, page))
        reason = task.claim.error or "extraction did not finish"
        return end(tx, task.changed(claim=task.claim.changed(error=reason)), "failed")

    if key and (progress := db.change(owner_of(key), fail)):
        metrics.add(Metric.FAILED_TASKS)
        progress.conclude(launcher)
    return Outcome.STOP


def _held(tx: TenantTransaction, key: Key, job: JobRef) -> Task | None:
    task = tx.get(Task, key)
    return task if task and task.is_held_by(job) else None


def _begin(tx: TenantTransaction, key: Key, job: JobRef) -> Task | None:
    task = _held(tx, key, job)
    if task is None or must_wait(tx, task):
        return None
    task = task.changed(status="running", claim=task.claim.begun(tx.now_ms), updated_ms=tx.now_ms)
    tx.put(task)
    return task


def _advance(tx: TenantTransaction, task: Task, unless_finished: Outcome) -> Progress:
    task = task.changed(claim=task.claim.advanced(tx.now_ms), updated_ms=tx.now_ms)
    if task.pages_applied >= task.pages:
        return end(tx, task, "completed" if task.reconciled else "needs_reconcile")
    tx.put(task)
    return Progress(unless_finished)


def _messages(view: TenantTransaction, task: Task, numbers: Sequence[int]) -> list[Message]:
    return [m for number in numbers if (m := view.get(Message, Message.key_in(task.store, task.scope, number)))]
