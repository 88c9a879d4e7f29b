"""The stages of an extraction task. Each commit moves the task's cursor, so nothing is stored twice."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.core.settings import Settings
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest import budget
from dreamstore.features.ingest.applying import apply_steps
from dreamstore.features.ingest.asking import Asker, UnusableReply
from dreamstore.features.ingest.comparing import Comparer
from dreamstore.features.ingest.order import Progress, end, must_wait
from dreamstore.features.ingest.pages import drop_pages, keep_pages, pages_of, take_page
from dreamstore.features.ingest.planning import CONTEXT_PASSAGES, plan_batch
from dreamstore.features.ingest.recomparing import recompare
from dreamstore.features.ingest.rows import Task
from dreamstore.features.memories.rows import Message
from dreamstore.features.stores.operations import find_store
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.workflow import Outcome
from dreamstore.ports.metrics import Metric, Metrics
from dreamstore.ports.models import Embedder, LanguageModel
from dreamstore.ports.table import Key
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database, owner_of
from dreamstore.storage.tenants import TenantTransaction

_MAX_TRIES = 20
"""Work that kills its process records no failure, so tries are counted when they begin."""

_Keep = Callable[[TenantTransaction, Task], Task]


def plan_memories(
    job: JobRef,
    *,
    deadline: Deadline,
    db: Database,
    finder: Finder,
    indexer: Indexer,
    embedder: Embedder,
    language_model: LanguageModel | None,
    launcher: Launcher,
    settings: Settings,
) -> Outcome:
    """Plan one batch, and store its first page."""
    key = db.locate(job.store, job.workflow, job.job_id)
    task = db.change(owner_of(key), lambda tx: _begin(tx, key, job)) if key else None
    if task is None:
        return Outcome.STOP
    if task.claim.tries > _MAX_TRIES:
        raise Misconfigured(task.claim.error or "extraction was cut short each time that it began")
    if task.pages:
        return (
            Outcome.DONE
            if task.planned
            else store_memories(job, deadline=deadline, db=db, indexer=indexer, launcher=launcher)
        )
    if (store := find_store(db, task.store_name, task.store)) is None:
        return Outcome.STOP
    if language_model and (until_ms := budget.held_until(db, store)):
        db.change(task.tenant, lambda tx: _hold(tx, task.key, job, until_ms))
        return Outcome.STOP

    view = db.view_of(task.tenant)
    asker = Asker(language_model, deadline) if language_model else None
    comparer = Comparer(task, store, view, finder, embedder, asker, settings, deadline)
    with _accounted(db, task, asker):
        keep = recompare(comparer) if task.planned else _plan(comparer)

    def commit(tx: TenantTransaction) -> Progress:
        current = Task.held(tx, task.key, job)
        if current is None:
            return Progress(Outcome.STOP)
        if current.progress != task.progress or tx.head.epoch != view.head.epoch:  # An erasure may have taken a source.
            return Progress(Outcome.AGAIN)
        kept = keep(tx, current)
        return _advance(tx, kept, Outcome.DONE if kept.planned and kept.pages else Outcome.AGAIN)

    outcome = indexer.commit(task.tenant, commit, deadline).conclude(launcher)
    indexer.tidy(task.tenant, deadline)
    return outcome


def store_memories(job: JobRef, *, deadline: Deadline, db: Database, indexer: Indexer, launcher: Launcher) -> Outcome:
    """Store one of a plan's later pages. If an erasure has reached it, a new attempt plans the rest again."""
    key = db.locate(job.store, job.workflow, job.job_id)
    if key is None:
        return Outcome.STOP

    def store_page(tx: TenantTransaction) -> Progress:
        task = Task.held(tx, key, job)
        if task is None:
            return Progress(Outcome.STOP)
        if task.pages and (taken := take_page(tx, task)):
            return _advance(tx, apply_steps(tx, *taken), Outcome.AGAIN)
        task = drop_pages(tx, task).changed(claim=task.claim.next_attempt(tx.now_ms))
        tx.put(task)
        return Progress(Outcome.STOP, task.ref)

    return indexer.commit(owner_of(key), store_page, deadline).conclude(launcher)


def fail_task(job: JobRef, *, db: Database, launcher: Launcher, metrics: Metrics) -> Outcome:
    key = db.locate(job.store, job.workflow, job.job_id)

    def fail(tx: TenantTransaction) -> Progress | None:
        task = Task.held(tx, key, job)
        if task is None:
            return None
        reason = task.claim.error or "extraction did not finish"
        task = drop_pages(tx, task).changed(claim=task.claim.changed(error=reason))
        return end(tx, task, "needs_reconcile" if task.planned else "failed")

    if key and (progress := db.change(owner_of(key), fail)):
        metrics.add(Metric.FAILED_TASKS)
        progress.conclude(launcher)
    return Outcome.STOP


def _plan(comparer: Comparer) -> _Keep:
    task, view = comparer.task, comparer.view
    first = min(task.messages, default=0)
    before = range(max(first - CONTEXT_PASSAGES, 0), first)
    view.load(Message.key_in(task.store, task.scope, number) for number in (*before, *task.messages))
    try:
        plan = plan_batch(_messages(view, task, task.messages), _messages(view, task, before), comparer)
    except UnusableReply as error:  # It has had its retries, so the task fails now.
        raise Misconfigured(str(error)) from None
    pages = pages_of(plan.steps)

    def keep(tx: TenantTransaction, current: Task) -> Task:
        current = current.changed(
            mode="model" if comparer.asker else "verbatim",
            cursor=plan.cursor or current.cursor,
            planned=plan.cursor is None,
            reconcile_error=plan.failure or current.reconcile_error,
        )
        return apply_steps(tx, keep_pages(tx, current, pages[1:]), pages[0])

    return keep


@contextmanager
def _accounted(db: Database, task: Task, asker: Asker | None) -> Iterator[None]:
    """Calls cost the same whether or not their plan is kept."""

    def record(tx: TenantTransaction) -> None:
        if asker and (current := tx.get(Task, task.key)):
            tx.put(current.changed(usage=current.usage + asker.usage, mode="model"))

    try:
        yield
    finally:
        if asker and asker.usage.calls:
            budget.spend(db, task.store, asker.usage)
            db.change(task.tenant, record)


def _begin(tx: TenantTransaction, key: Key, job: JobRef) -> Task | None:
    task = Task.held(tx, key, job)
    if task is None or must_wait(tx, task):
        return None
    claim = task.claim.changed(error=None) if task.is_over_budget else task.claim
    task = task.changed(status="running", claim=claim.begun(tx.now_ms), updated_ms=tx.now_ms)
    tx.put(task)
    return task


def _hold(tx: TenantTransaction, key: Key, job: JobRef, until_ms: int) -> None:
    if task := Task.held(tx, key, job):
        tx.put(
            task.changed(status="queued", claim=task.claim.resting_until(until_ms).changed(error=budget.HELD_REASON))
        )


def _advance(tx: TenantTransaction, task: Task, unless_finished: Outcome) -> Progress:
    task = task.changed(claim=task.claim.advanced(tx.now_ms), updated_ms=tx.now_ms)
    if task.planned and not task.pages and (task.reconcile_error or not task.uncompared):
        return end(tx, task, "needs_reconcile" if task.uncompared else "completed")
    tx.put(task)
    return Progress(unless_finished)


def _messages(view: TenantTransaction, task: Task, numbers: Iterable[int]) -> list[Message]:
    keys = [Message.key_in(task.store, task.scope, number) for number in sorted(numbers)]
    return [message for key in keys if (message := view.get(Message, key))]
