"""Skills and profiles. They are published as they are planned, and change no memory."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.core.words import fold
from dreamstore.features.dreams import merging, questions
from dreamstore.features.dreams.consolidating import Plan, guidance
from dreamstore.features.dreams.evidence import Evidence, cited, shown_memory, shown_turns
from dreamstore.features.dreams.grouping import sorted_into
from dreamstore.features.dreams.ledger import Proposal, restate
from dreamstore.features.dreams.questions import Skill, Trait
from dreamstore.features.dreams.rows import Action, Dream, Emission, Extract, Finding, Options
from dreamstore.features.ingest.asking import Asker
from dreamstore.features.ingest.gate import Statement, judge
from dreamstore.features.memories.masking import mask
from dreamstore.features.memories.rows import Memory
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.tenants import TenantTransaction

_MAX_SKILLS = 5
_MAX_NAME = 64
_MAX_DESCRIPTION = 1000
_MAX_INSTRUCTIONS = 8000
_MAX_TRAITS = 60
_MAX_TRAIT = 500


def distil_skills(evidence: Evidence, options: Options, asker: Asker) -> Plan:
    data = {"messages": shown_turns(evidence.turns)}
    plan = Plan()
    for skill in asker.ask(questions.DISTIL_SKILLS, data, guidance=guidance(options)).skills:
        plan.take(_skill(skill, evidence, options) if len(plan.proposals) < _MAX_SKILLS else "too_many")
    return plan


def distil_profile(evidence: Evidence, options: Options, asker: Asker) -> Plan:
    memories = evidence.memories
    data = {"memories": [shown_memory(number, memory) for number, memory in enumerate(memories, 1)]}
    profile = asker.ask(questions.DISTIL_PROFILE, data, guidance=guidance(options))
    plan = Plan()
    traits: list[Trait] = []
    for trait in profile.traits:
        if fault := (_trait_fault(trait, memories) if len(traits) < _MAX_TRAITS else "too_many"):
            plan.take(fault)
        else:
            traits.append(trait)
    if traits:
        drawn_on = sorted(cited([n for trait in traits for n in trait.sources], memories), key=merging.recency)
        scope = merging.landing([memory.scope for memory in drawn_on], options.promotes)
        finding = Finding(extract=_profile(traits), sources=merging.sources_of(drawn_on))
        plan.take(Proposal("EMIT_PROFILE", scope, profile.confidence, finding=finding))
    return plan


def list_emission(tx: TenantTransaction, action: Action, extract: Extract) -> None:
    emission = Emission(
        **tx.birth(action.scope),
        type=action.type,
        dream_id=action.dream_id,
        number=action.number,
        confidence=action.confidence,
        subject=derived_id(action.type, fold(extract.name)),
        created_ms=action.created_ms,
    )
    _put(tx, emission)


def supersede_earlier(dream: Dream, tenant: Tenant, db: Database) -> None:
    """Mark what earlier Dreams emitted on this one's subjects, for the same agent and within its scopes."""
    is_skill = dream.options.task_type == "skill"
    reason = "superseded_by_skill" if is_skill else "superseded_by_profile"

    def supersede(tx: TenantTransaction, seen: Emission) -> None:
        tx.load([seen.key, seen.changed(ranked=True).key, seen.action_key])
        old, action = tx.get(Emission, seen.key), tx.get(Action, seen.action_key)
        if old and action and not old.superseded:
            _put(tx, old.changed(superseded=True))
            restate(tx, action, status="skipped", skipped_reason=reason)

    homes: dict[tuple[str, str], set[Scope]] = defaultdict(set)
    newest_first = Emission.rows(tenant, "EMIT_SKILL" if is_skill else "EMIT_PROFILE", descending=True)
    for emission in db.view_of(tenant).each(Emission, newest_first, batch=500):
        later = homes[emission.scope.agent, emission.subject]
        is_covered = emission.scope in later or dream.options.reach(emission.scope) is not None
        if emission.dream_id == dream.id:
            later.add(emission.scope)
        elif later and is_covered and not emission.superseded:
            db.change(tenant, partial(supersede, seen=emission))


def _put(tx: TenantTransaction, emission: Emission) -> None:
    tx.put(emission)
    tx.put(emission.changed(ranked=True))


def _skill(skill: Skill, evidence: Evidence, options: Options) -> Proposal | str:
    turns = cited(skill.sources, evidence.turns)
    if not turns or not skill.name:
        return "unsupported"
    if len(skill.instructions) > _MAX_INSTRUCTIONS:
        return "too_large"
    # Steps are numbered and put as orders, so only their support and language can be held to the messages.
    fault = judge(skill.instructions, list(map(Statement.of, turns))).fault
    if fault in ("filler", "unsupported", "wrong_language"):
        return fault
    extract = Extract(
        name=mask(skill.name)[:_MAX_NAME],
        description=mask(skill.description)[:_MAX_DESCRIPTION],
        instructions=mask(skill.instructions),
    )
    finding = Finding(extract=extract, sources=tuple(turn.source for turn in turns))
    return Proposal(
        "EMIT_SKILL", merging.landing([turns[0].scope], options.promotes), skill.confidence, finding=finding
    )


def _trait_fault(trait: Trait, memories: Sequence[Memory]) -> str | None:
    sources = [Statement.of(memory.fact) for memory in cited(trait.sources, memories)]
    if len(trait.text) > _MAX_TRAIT or len(trait.topic) > _MAX_NAME:
        return "too_large"
    return judge(trait.text, sources).fault if sources else "unsupported"


def _profile(traits: Sequence[Trait]) -> Extract:
    topics = {
        _line(own[0].topic) or "General": own for own in sorted_into(traits, lambda t: _line(t.topic) or "General")
    }
    sections = ("\n".join([f"## {topic}", *(f"- {_line(t.text)}" for t in own)]) for topic, own in topics.items())
    return Extract(name="profile", description=", ".join(topics), instructions="\n\n".join(sections))


def _line(text: str) -> str:
    return " ".join(mask(text).split())
