"""Dreams and actions as replies show them."""

from collections.abc import Sequence
from typing import Any

from dreamstore.core.scope import Scope
from dreamstore.core.time import format_ms, format_time, from_ms
from dreamstore.core.wire_scope import ScopeView
from dreamstore.features.dreams import merging, wire
from dreamstore.features.dreams.rows import Action, Dream, Finding, Findings
from dreamstore.features.ingest.wire import UsageView
from dreamstore.features.memories.changes import Target
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.rows import MemoryState, PastMemory
from dreamstore.ports.table import Key
from dreamstore.storage.keys import split
from dreamstore.storage.tenants import TenantTransaction


def dream_view(dream: Dream) -> wire.DreamView:
    options = dream.options
    return wire.DreamView(
        memory_store_name=dream.store_name,
        dream_id=dream.id,
        task_type=options.task_type,
        apply_mode=options.apply_mode,
        scope_output_mode=options.scope_output_mode,
        effort=options.effort,
        status=dream.status,
        confidence_thresholds=options.confidence_thresholds,
        instructions=options.instructions or None,
        actions=wire.ActionCounts(total=dream.actions, skipped_by_reason=dream.skip_reasons or None, **_counts(dream)),
        input=wire.DreamInput(
            scopes=[ScopeView.of(pattern) for pattern in options.patterns],
            scope_count=dream.scope_count,
            session_count=dream.session_count,
            message_count=dream.message_count,
            memory_count=dream.memory_count,
            incremental=options.incremental,
            min_timestamp=options.min_timestamp,
            max_timestamp=options.max_timestamp,
        ),
        rejected=dream.rejected or None,
        usage=UsageView(**dict(dream.usage)) if dream.usage.calls else None,
        warnings=list(dream.warnings) or None,
        last_error=dream.claim.error or dream.last_error,
        created_at=format_ms(dream.created_ms),
        updated_at=format_ms(dream.updated_ms),
        finished_at=format_ms(dream.ended_ms) if dream.ended_ms else None,
    )


def listed_dream(dream: Dream) -> wire.ListedDream:
    view = dream_view(dream)
    flat: dict[str, Any] = dict(dream.options) | dict(view.input) | dict(view)
    flat |= {f"{status}_count": count for status, count in _counts(dream).items()}
    return wire.ListedDream(**flat, input_scopes=view.input.scopes, action_count=dream.actions)


def keys_shown(action: Action) -> list[Key]:
    """The rows that `action_view` reads."""
    tenant = action.tenant
    refs = [*(target.ref for target in action.targets), *filter(None, [action.findings])]
    past = [tenant.key(PastMemory.kind, target.id, target.version) for target in action.targets]
    return [*(Key(tenant.partition, ref) for ref in refs), *past]


def action_view(view: TenantTransaction, dream: Dream, action: Action) -> wire.ActionView:
    """Text is read from where it lives, so what was deleted or erased is not shown."""
    before = [state for target in action.targets if (state := _as_planned(view, target))]
    finding = finding_of(view, action)
    by_rule = action.findings is None and len(before) == len(action.targets)
    fact = merging.resulting_fact(before, finding) if finding or by_rule else None
    sources = merging.in_order([*merging.sources_of(before), *(finding.sources if finding else ())])
    scopes = [Scope(action.scope.app, action.scope.tenant, *split(target.ref)[1:3]) for target in action.targets]
    scopes = scopes or [Scope(action.scope.app, action.scope.tenant, source.agent, source.run) for source in sources]
    newest = action.targets[-1] if action.targets else None
    return wire.ActionView(
        memory_store_name=dream.store_name,
        dream_id=dream.id,
        action_id=dream.action_id(action.number),
        action=action.type,
        status=action.status,
        target_scope=ScopeView.of(action.scope),
        source_scopes=[ScopeView.of(scope) for scope in dict.fromkeys(scopes)] or None,
        target_memory_id=newest.id if newest else None,
        target_memory_version=newest.version if newest else None,
        source_memory_ids=[target.id for target in action.targets] or None,
        source_message_ids=list(dict.fromkeys(source.message_id for source in sources)) or None,
        source_memories=_source_memories(before) or None,
        new_memory=_new_memory(fact) if fact else None,
        new_extract=_new_extract(action, finding),
        reason=(finding.reason or None) if finding else merging.duplicates_reason(len(before)) if by_rule else None,
        confidence=action.confidence,
        result_memory_id=action.result_id,
        skipped_reason=action.skipped_reason,
        applied_at=format_ms(action.applied_ms) if action.applied_ms else None,
        applier=action.applier,
        attempt_count=action.attempts or None,
        error=action.error,
        created_at=format_ms(action.created_ms),
        updated_at=format_ms(action.updated_ms),
    )


def findings_of(tx: TenantTransaction, action: Action) -> Findings | None:
    return tx.get(Findings, Key(tx.tenant.partition, action.findings)) if action.findings else None


def finding_of(tx: TenantTransaction, action: Action) -> Finding | None:
    findings = findings_of(tx, action)
    return findings.entries[action.finding] if findings else None


def _counts(dream: Dream) -> dict[str, int]:
    return {status: dream.statuses.get(status, 0) for status in ("proposed", "applied", "skipped", "failed")}


def _as_planned(view: TenantTransaction, target: Target) -> MemoryState | None:
    return target.unchanged(view) or view.get(PastMemory, view.tenant.key(PastMemory.kind, target.id, target.version))


def _source_memories(states: Sequence[MemoryState]) -> list[wire.SourceMemory]:
    return [
        wire.SourceMemory(
            memory_id=state.id,
            version=state.version,
            scope=ScopeView.of(state.scope),
            text=state.fact.text,
            effective_at=format_time(from_ms(state.fact.effective.at_ms)),
        )
        for state in states
    ]


def _new_memory(fact: Fact) -> wire.NewMemory:
    return wire.NewMemory(
        text=fact.text,
        unit_type=fact.unit_type,
        title=fact.title or None,
        keywords=fact.keywords or None,
        metadata=fact.metadata or None,
        effective_at=format_time(from_ms(fact.effective.at_ms)),
        time_precision=fact.effective.precision,
    )


def _new_extract(action: Action, finding: Finding | None) -> wire.NewExtract | None:
    if finding is None or finding.extract is None:
        return None
    return wire.NewExtract(kind="skill" if action.type == "EMIT_SKILL" else "profile", **dict(finding.extract))
