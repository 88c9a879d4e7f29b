"""A store's `dreamSchedule`: a job that rests, wakes, and starts a Dream for each tenant with new material."""

from dreamstore.core.deadline import Deadline
from dreamstore.core.ids import new_id
from dreamstore.core.scope import Confinement, ScopePattern
from dreamstore.core.time import MINUTE_MS, SECOND_MS
from dreamstore.features.dreams.material import Material
from dreamstore.features.dreams.operations import options_of, queue_dream
from dreamstore.features.dreams.rows import Dream, Options
from dreamstore.features.dreams.wire import CreateMemoryDreamTaskRequest
from dreamstore.features.stores.rows import DreamSchedule, DreamTimer, Store
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.workflow import Outcome
from dreamstore.ports.workflows import JobRef
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.listing import tenants_in
from dreamstore.storage.transaction import Transaction

AT_ONCE = 4

_HOUR_MS = 60 * MINUTE_MS
_WAIT_MS = 30 * SECOND_MS
_LOOKING_SECONDS = 60


def start_scheduled_dreams(job: JobRef, *, deadline: Deadline, db: Database, launcher: Launcher) -> Outcome:
    view = db.view()
    timer = DreamTimer.held(view, DreamTimer.key_for(job.store), job)
    if timer is None:
        return Outcome.STOP
    store = view.get(Store, Store.key_for(timer.store_name))
    if store is None or store.id != job.store or store.dream_schedule is None:
        db.transact(lambda tx: tx.delete(timer.key) if tx.get(DreamTimer, timer.key) == timer else None)
        return Outcome.STOP
    schedule = store.dream_schedule
    running = [d.id for i in timer.running if (d := view.get(Dream, Dream.key_for(store.id, i))) and not d.ended_ms]
    due, following = _due(db, store, schedule, timer, AT_ONCE - len(running), deadline.at_most(_LOOKING_SECONDS))

    def start(tx: Transaction) -> list[Dream]:
        if tx.get(DreamTimer, timer.key) != timer:
            return []
        dreams = [queue_dream(tx, store, new_id(), options, []) for options in due]
        began_ms = timer.round_began_ms or tx.now_ms
        wake_ms = tx.now_ms + _WAIT_MS if following is not None else began_ms + schedule.every_hours * _HOUR_MS
        resting = timer.changed(
            claim=timer.claim.resting_until(wake_ms),
            running=(*running, *(dream.id for dream in dreams)),
            next_tenant=following or "",
            round_began_ms=began_ms if following is not None else None,
        )
        tx.put(resting)
        return dreams

    for dream in db.transact(start):
        launcher.start(dream.ref)
    return Outcome.STOP


def _due(
    db: Database, store: Store, schedule: DreamSchedule, timer: DreamTimer, room: int, deadline: Deadline
) -> tuple[list[Options], str | None]:
    """The Dreams to start now and, unless that ends the round, the tenant to go on from."""
    view = db.view()
    dreams = filter(None, (view.get(Dream, Dream.key_for(store.id, dream_id)) for dream_id in timer.running))
    busy = {dream.options.patterns for dream in dreams if dream.ended_ms is None}
    due: list[Options] = []
    for tenant in tenants_in(db, store.id, ScopePattern(), timer.next_tenant):
        if len(due) >= room or not deadline.remaining:
            return due, join(tenant.app, tenant.name)
        options = _options(store, schedule, tenant)
        if options.patterns not in busy and Material(db, tenant, options).pending():
            due.append(options)
    return due, None


def _options(store: Store, schedule: DreamSchedule, tenant: Tenant) -> Options:
    request = {
        "memoryStoreName": store.name,
        "scopes": [{"appId": tenant.app, "tenantId": tenant.name, "agentId": "*"}],
        "applyMode": schedule.apply_mode,
        "confidenceThresholds": schedule.confidence_thresholds,
        "incremental": True,
    }
    return options_of(CreateMemoryDreamTaskRequest.model_validate(request), Confinement())
