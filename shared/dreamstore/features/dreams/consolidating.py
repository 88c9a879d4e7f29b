"""Planning with a language model: it proposes, and these checks decide."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dreamstore.core.deadline import Deadline
from dreamstore.core.words import fold, words
from dreamstore.features.dreams import merging, questions
from dreamstore.features.dreams.evidence import Evidence, cited, shown_memory, shown_text, shown_turns
from dreamstore.features.dreams.ledger import Proposal
from dreamstore.features.dreams.questions import Change, MissedFact
from dreamstore.features.dreams.rows import Finding, Options
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.ingest import details, safety
from dreamstore.features.ingest.asking import Asker
from dreamstore.features.ingest.dates import stated_time
from dreamstore.features.ingest.gate import CONTEXT_TURNS, Statement, judge
from dreamstore.features.memories.facts import Fact
from dreamstore.features.memories.masking import mask
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.features.memories.sameness import same_fact, spelled_out
from dreamstore.ports.models import Embedder
from dreamstore.ports.search_index import Query, Selection
from dreamstore.storage.indexed import StoredVector

MAX_ACTIONS = 24
"""For one reply. Each takes two of a transaction's actions."""

_MAX_TEXT = 1000
_MAX_REASON = 300
_MAX_CITED = 4
_MAX_WITNESSES = 80
"""Applying an ADD guards each, with one of a transaction's 100 actions."""
_NEAREST = 8


@dataclass(slots=True)
class Plan:
    proposals: list[Proposal] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)

    def take(self, verdict: Proposal | str) -> None:
        """A string is the reason to refuse."""
        if isinstance(verdict, str):
            self.rejected[verdict] += 1
        elif len(self.proposals) == MAX_ACTIONS:
            self.rejected["too_many"] += 1
        else:
            self.proposals.append(verdict)


def guidance(options: Options) -> str:
    return options.instructions and f"The owner of this memory adds, within the rules above:\n{options.instructions}"


def consolidate(evidence: Evidence, options: Options, asker: Asker) -> Plan:
    memories = evidence.memories
    numbers = {memory.id: number for number, memory in enumerate(memories, 1)}
    groups = [
        [shown_memory(numbers[m.id], m) | {"messages": [turn.text for turn in evidence.turns_of(m)]} for m in group]
        for group in evidence.groups
    ]
    plan = Plan()
    for change in asker.ask(questions.CONSOLIDATE, {"groups": groups}, guidance=guidance(options)).actions:
        targets = sorted(cited(change.targets, memories), key=merging.recency)
        taken = {memory.id for proposal in plan.proposals for memory in proposal.targets}
        if not targets:
            plan.take("unknown_target")
        elif any(memory.id in taken for memory in targets):
            plan.take("conflicting_action")
        else:
            plan.take(_objection(change, targets, evidence) or _changing(change, targets, evidence, options))
    return _grounded(plan)


def find_missed(evidence: Evidence, options: Options, asker: Asker) -> Plan:
    remembered = [shown_text(state) for state in evidence.witnesses]
    data = {"messages": shown_turns(evidence.turns), "remembered": remembered}
    plan = Plan()
    for missed in asker.ask(questions.FIND_MISSED, data, guidance=guidance(options)).memories:
        planned = [p.finding.fact for p in plan.proposals if p.finding and p.finding.fact]
        plan.take(_adding(missed, evidence, options, [*planned, *(state.fact for state in evidence.witnesses)]))
    return plan


def embedded(plan: Plan, evidence: Evidence, embedder: Embedder, finder: Finder, deadline: Deadline) -> Plan:
    """Give each new text its vector, and drop an ADD that the agent already holds from other messages."""
    facts = {at: p.finding.fact for at, p in enumerate(plan.proposals) if p.finding and p.finding.fact}
    if not facts:
        return plan
    texts = [fact.embedded_text for fact in facts.values()]
    vectors = dict(zip(facts, embedder.embed_documents(texts, deadline), strict=True))
    partition = evidence.view.tenant.partition
    queries = {
        at: Query(Selection(partition, Memory.kind, proposal.scope.agent, None), vectors[at], (), _NEAREST)
        for at, proposal in enumerate(plan.proposals)
        if proposal.type == "ADD"
    }
    nearest = dict(zip(queries, finder.nearest(evidence.view, Memory, list(queries.values()), deadline), strict=True))
    result = Plan(rejected=plan.rejected)
    for at, proposal in enumerate(plan.proposals):
        if any(_covers(memory.fact, facts[at]) for _, memory in nearest.get(at, ())):
            result.take("already_remembered")
        elif proposal.finding and at in vectors:
            vector = StoredVector.of(vectors[at], embedder.space)
            result.take(replace(proposal, finding=proposal.finding.changed(vector=vector)))
        else:
            result.take(proposal)
    return result


def _grounded(plan: Plan) -> Plan:
    """Rest each outdated memory on one that the plan keeps, so that no contradiction loses both its sides."""
    deleted = {p.targets[0].id: p.outdated_by for p in plan.proposals if p.type == "DELETE"}
    result = Plan(rejected=plan.rejected)
    for proposal in plan.proposals:
        later, followed = proposal.outdated_by, set()
        while later in deleted and later not in followed:
            followed.add(later)
            later = deleted[later]
        is_groundless = proposal.outdated_by and (later is None or later in deleted)
        result.take("conflicting_action" if is_groundless else replace(proposal, outdated_by=later))
    return result


def _objection(change: Change, targets: Sequence[Memory], evidence: Evidence) -> str | None:
    if change.action == "NOOP":
        return None
    if (len(targets) > 1) != (change.action == "MERGE"):
        return "wrong_number_of_targets"
    if change.action == "DELETE":
        return _delete_objection(change, targets[0], evidence)
    if len(change.text) > _MAX_TEXT or len(merging.sources_of(targets)) > merging.MAX_SOURCES:
        return "too_large"
    facts = [memory.fact for memory in targets]
    turns = [Statement.of(turn) for memory in targets for turn in evidence.turns_of(memory)]
    if fault := judge(change.text, list(map(Statement.of, facts)), turns).fault:
        return fault
    if change.action == "MERGE":
        return safety.merge_objection(change.text, facts)
    return _rewrite_objection(change.text, targets[0])


def _delete_objection(change: Change, target: Memory, evidence: Evidence) -> str | None:
    if not change.outdated_by:
        return None
    later = next(iter(cited([change.outdated_by], evidence.memories)), None)
    if later is None or later.id == target.id:
        return "unknown_target"
    if safety.is_old_news(later.fact, merging.recency(later)[0], target.fact, merging.recency(target)[0]):
        return "old_news"
    return safety.replace_objection(later.fact, target.fact)


def _rewrite_objection(text: str, target: Memory) -> str | None:
    """Words that a person or a Dream chose are not polished again, so Dreams come to rest."""
    old = target.fact.text
    if target.cause.by != "task" or text == old:
        return "already_settled"
    if details.is_negated(text) != details.is_negated(old):
        return "different_polarity"
    kept = details.gist(text)
    lost = details.numbers(old) - details.numbers(text) or details.names(old) - kept
    return "drops_detail" if lost or details.share(details.gist(old), kept) <= 1 / 2 else None


def _changing(change: Change, targets: Sequence[Memory], evidence: Evidence, options: Options) -> Proposal:
    fact = None
    if change.action in ("MERGE", "UPDATE"):
        entities = dict.fromkeys(entity for memory in targets for entity in memory.fact.entities)
        fact = merging.joined_fact(targets).changed(text=mask(change.text), entities=tuple(entities), metadata={})
    scope = merging.landing([memory.scope for memory in targets], options.promotes and fact is not None)
    later = change.outdated_by if change.action == "DELETE" else None
    return Proposal(
        type=change.action,
        scope=scope,
        confidence=change.confidence,
        targets=targets,
        promoted=options.promotes and any(memory.scope != scope for memory in targets),
        finding=_finding(change.reason, fact, [memory.fact.text for memory in targets], evidence),
        outdated_by=evidence.memories[later - 1].id if later else None,
    )


def _adding(missed: MissedFact, evidence: Evidence, options: Options, known: Sequence[Fact]) -> Proposal | str:
    turns = cited(missed.sources, evidence.turns)
    if not turns:
        return "unsupported"
    witnesses = evidence.witnesses_of(turns)
    if len(missed.text) > _MAX_TEXT or len(turns) > _MAX_CITED or len(witnesses) > _MAX_WITNESSES:
        return "too_large"
    everything = list(map(Statement.of, evidence.turns))
    near = [each for at, each in enumerate(everything, 1) if min(abs(at - n) for n in missed.sources) <= CONTEXT_TURNS]
    verdict = judge(missed.text, cited(missed.sources, everything), near, background=everything)
    if verdict.fault:
        return verdict.fault
    if Statement.of(turns[verdict.source]).answers and not _speaks_of_itself(turns[verdict.source]):
        return "echo"
    fact = _fact_of(missed, turns[verdict.source])
    if any(_covers(other, fact) for other in known):
        return "already_remembered"
    finding = _finding(missed.reason, fact, [turn.text for turn in turns], evidence)
    scope = merging.landing([turns[0].scope], options.promotes)
    finding = finding.changed(sources=tuple(turn.source for turn in turns), witnesses=witnesses)
    return Proposal("ADD", scope, missed.confidence, promoted=scope != turns[0].scope, finding=finding)


def _fact_of(missed: MissedFact, turn: Turn) -> Fact:
    text = mask(missed.text)
    stated = stated_time(text, turn.said)
    if stated is None or stated.expression not in fold(turn.text):
        unit_type = "atomic_fact" if missed.unit_type == "temporal_anchor" else missed.unit_type
        return Fact(text=text, speaker=turn.speaker, effective=turn.said, unit_type=unit_type)
    dated = text if stated.bucket[:4] in text else f"{text} ({stated.bucket})"
    return Fact(text=dated, speaker=turn.speaker, effective=stated, unit_type=missed.unit_type)


def _speaks_of_itself(turn: Turn) -> bool:
    """What else an assistant says may be recalled from a memory that has since been deleted."""
    return "i" in words(spelled_out(turn.text))


def _covers(held: Fact, new: Fact) -> bool:
    says_no_more = details.gist(new.text) <= details.gist(f"{held.speaker} {held.text}")
    return same_fact(held, new) or (says_no_more and safety.repeat_objection(new, held) is None)


def _finding(reason: str, fact: Fact | None, own: Sequence[str], evidence: Evidence) -> Finding:
    reason = mask(reason)[:_MAX_REASON]
    return Finding(reason=reason, reason_is_own=not evidence.quotes_others(reason, own), fact=fact)
