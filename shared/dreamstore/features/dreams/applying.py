"""Applying and undoing one action. Each is one transaction, which also records the action's new status."""

from collections.abc import Sequence
from dataclasses import replace

from dreamstore.core.errors import NotFound
from dreamstore.core.ids import derived_id
from dreamstore.features.dreams import merging
from dreamstore.features.dreams.ledger import restate
from dreamstore.features.dreams.rows import Action, Dream, Finding, Findings
from dreamstore.features.dreams.terms import SkipReason
from dreamstore.features.dreams.views import findings_of
from dreamstore.features.memories import changes
from dreamstore.features.memories.facts import Cause, Fact
from dreamstore.features.memories.lookup import last_state
from dreamstore.features.memories.rows import Memory, MemoryCounter, PastMemory, Turn
from dreamstore.features.memories.sameness import same_fact
from dreamstore.ports.table import Key
from dreamstore.storage.tenants import TenantTransaction


class _Skip(Exception):
    def __init__(self, reason: SkipReason) -> None:
        self.reason = reason


class NotUndone(Exception):
    """Says why, in words that hold no user text."""


def apply_action(tx: TenantTransaction, planned: Action, applier: str | None) -> Action:
    """An action that is already applied or skipped stays as it is."""
    dream, action = _current(tx, planned)
    if action.status not in ("proposed", "failed"):
        return action
    tried = {"attempts": action.attempts + 1, "applier": applier}
    try:
        if dream.status == "cancelled":
            raise _Skip("task_cancelled")
        result_id = _change_memories(tx, dream, action)
    except _Skip as skip:
        return restate(tx, action, status="skipped", skipped_reason=skip.reason, **tried)
    return restate(tx, action, status="applied", result_id=result_id, applied_ms=tx.now_ms, **tried)


def fail_action(tx: TenantTransaction, planned: Action, error: str) -> Action:
    _, action = _current(tx, planned)
    if action.status not in ("proposed", "failed"):
        return action
    return restate(tx, action, status="failed", error=error, attempts=action.attempts + 1)


def undo_action(tx: TenantTransaction, planned: Action, request_id: str) -> list[str]:
    """Retire the action's result and bring back what it replaced. Returns the ids that are live again."""
    dream, action = _current(tx, planned)
    action_id = dream.action_id(action.number)
    if action.status != "applied":
        raise NotUndone("the action was already undone" if action.applied_ms else "the action was not applied")
    result = _unchanged_result(tx, action.result_id) if action.result_id else None
    replaced = []
    for target in action.targets:
        past = last_state(tx, target.id)
        if not isinstance(past, PastMemory) or past.end.action_id != action_id:
            raise NotUndone("a memory that it replaced has since been deleted, erased or restored")
        replaced.append(past)
    cause = Cause(by="undo", id=request_id, action="RESTORE", at_ms=tx.now_ms, action_id=action_id)
    if result:
        changes.retire(tx, result, cause.changed(action="DELETE"))
    for past in replaced:
        changes.restore(tx, past, cause)
    restate(tx, action, status="skipped", skipped_reason="undone")
    return [past.id for past in replaced]


def _current(tx: TenantTransaction, planned: Action) -> tuple[Dream, Action]:
    head = Dream.key_for(planned.store, planned.dream_id)
    refs = [*(target.ref for target in planned.targets), *filter(None, [planned.findings])]
    counter = MemoryCounter.key_for(planned.store, planned.scope)
    own = [head, planned.key, planned.changed(ranked=True).key, counter]
    tx.load([*own, *(Key(tx.tenant.partition, ref) for ref in refs)])
    dream, action = tx.get(Dream, head), tx.get(Action, planned.key)
    if dream is None or action is None:
        raise NotFound("dream task not found")
    return dream, action


def _change_memories(tx: TenantTransaction, dream: Dream, action: Action) -> str | None:
    targets = [memory for target in action.targets if (memory := target.unchanged(tx))]
    if len(targets) < len(action.targets):
        raise _Skip("stale_target_memory")
    if action.outdated_by:
        _still_outdated(tx, action.outdated_by, action.created_ms)
    findings = findings_of(tx, action)
    if action.findings and findings is None:
        raise _Skip("missing_source")
    finding = findings.entries[action.finding] if findings else None
    action_id = dream.action_id(action.number)
    cause = Cause(by="dream", id=dream.id, action=action.type, at_ms=tx.now_ms, action_id=action_id)
    cause = cause.changed(reason=_lasting_reason(finding, len(targets)))
    fact = merging.resulting_fact(targets, finding)
    if fact is None:
        for memory in targets:
            changes.retire(tx, memory, cause)
        return None
    if findings and finding:
        tx.guard(findings.key)
        if not targets:
            fact = _still_missed(tx, action, findings, finding, fact)
    draft = changes.Draft(
        id=derived_id(action_id, "memory"),
        fact=fact,
        vector=(finding and finding.vector) or merging.fullest(targets).vector,
        sources=(finding.sources or merging.sources_of(targets)) if finding else merging.duplicates_sources(targets),
        memcell_id=derived_id(dream.id, "memcell"),
    )
    return changes.create(tx, action.scope, draft, cause, targets).id


def _still_outdated(tx: TenantTransaction, later_id: str, planned_ms: int) -> None:
    """The memory that contradicts a DELETE's target must still stand, as it was or in a successor."""
    later = last_state(tx, later_id)
    if later is None or (isinstance(later, PastMemory) and later.successor is None):
        raise _Skip("conflicting_action")
    if later.cause.by == "edit" and later.cause.at_ms >= planned_ms:
        raise _Skip("conflicting_action")
    tx.guard(later.key)


def _lasting_reason(finding: Finding | None, targets: int) -> str:
    if finding is None:
        return merging.duplicates_reason(targets)
    return finding.reason if finding.reason_is_own else "Proposed by the language model."


def _still_missed(tx: TenantTransaction, action: Action, findings: Findings, finding: Finding, fact: Fact) -> Fact:
    """Check an ADD against what happened since it was planned, and give it its messages' metadata.

    Every new memory moves the scope's counter, which the ADD then writes, so none can slip in unseen.
    """
    turns = _turns(tx, finding)
    for witness in finding.witnesses:
        _still_uncorrected(tx, witness, action.dream_id)
    since = tx.tenant.rows(Memory.kind, action.scope.agent, action.scope.run)
    if findings.next_memory:
        since = replace(since, after=Memory.key_in(action.store, action.scope, findings.next_memory - 1).sort)
    for memory in tx.each(Memory, since):
        retold = memory.cause.id != action.dream_id and not set(memory.sources).isdisjoint(finding.sources)
        if retold or same_fact(memory.fact, fact):
            raise _Skip("conflicting_action")
    return fact.changed(metadata=turns[-1].metadata)


def _still_uncorrected(tx: TenantTransaction, memory_id: str, dream_id: str) -> None:
    """Once a message's memory is edited or replaced, an ADD from it may bring back what was corrected."""
    state = last_state(tx, memory_id)
    if isinstance(state, PastMemory) and state.version == 1 and state.end.id == dream_id and state.successor:
        state = last_state(tx, state.successor)
    if not isinstance(state, Memory) or state.version > 1:
        raise _Skip("conflicting_action")
    tx.guard(state.key)


def _turns(tx: TenantTransaction, finding: Finding) -> Sequence[Turn]:
    keys = [Turn.key_for(tx.tenant, source) for source in finding.sources]
    tx.load(keys)
    turns = [turn for key in keys if (turn := tx.get(Turn, key))]
    if len(turns) < len(keys):
        raise _Skip("missing_source")
    for key in keys:
        tx.guard(key)
    return turns


def _unchanged_result(tx: TenantTransaction, result_id: str) -> Memory:
    """A result that was replaced, and then restored by another undo, has a higher version and its first words."""
    result = last_state(tx, result_id)
    if not isinstance(result, Memory):
        raise NotUndone("its result has since been replaced, deleted or erased")
    first = tx.get(PastMemory, tx.tenant.key(PastMemory.kind, result.id, 1)) or result
    if first.fact != result.fact:
        raise NotUndone("its result has since been edited")
    return result
