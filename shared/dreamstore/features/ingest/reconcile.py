"""Comparing new memories with stored ones. Code finds exact repeats; a model proposes the rest, and code decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat

from dreamstore.core.scope import Scope
from dreamstore.core.settings import MergeMode
from dreamstore.features.ingest import details, safety
from dreamstore.features.ingest.asking import Asker, Question
from dreamstore.features.ingest.rows import Decision, Step
from dreamstore.features.memories.changes import Draft, Target
from dreamstore.features.memories.facts import MAX_KEYWORDS, Fact
from dreamstore.features.memories.masking import mask
from dreamstore.features.memories.rows import Memory
from dreamstore.features.memories.sameness import same_fact, wording

MAX_TARGETS = 2
MERGE_CONFIDENCE = 0.9
_MAX_MERGED_SOURCES = 32
_SHOWN_LENGTH = 1000


class Proposal(BaseModel):
    new: int
    action: Literal["ADD", "NOOP", "UPDATE", "DELETE", "MERGE"]
    targets: list[int] = []
    corrects: bool = False
    text: str = ""
    confidence: FiniteFloat = 0


class Proposals(BaseModel):
    actions: list[Proposal]


DECIDE = Question("DecideMemoryActions", Proposals)


@dataclass(frozen=True, slots=True)
class Comparison:
    draft: Draft
    similar: Sequence[Memory]
    """The stored memories that it may affect, closest first."""

    @property
    def twin(self) -> Memory | None:
        return next((memory for memory in self.similar if repeats(self.draft.fact, memory.fact)), None)


Proposed = dict[str, tuple[Proposal, list[Memory]]]
"""By the id of a draft: what the model would do with it, and to which memories."""


def repeats(fact: Fact, other: Fact) -> bool:
    """The same words on another day may tell of another event, and other metadata answers other filters."""
    alike = fact.effective.bucket == other.effective.bucket and fact.metadata.items() <= other.metadata.items()
    return alike and same_fact(fact, other)


def propose(asker: Asker, comparisons: Sequence[Comparison], merge_mode: MergeMode) -> Proposed:
    """One call, or none if there is nothing to compare. The model sees numbers, so it can name no other memory."""
    asked = dict(enumerate((each for each in comparisons if each.similar and not each.twin), 1))
    if not asked:
        return {}
    stored = {memory.id: memory for each in asked.values() for memory in each.similar}
    numbers = {memory_id: number for number, memory_id in enumerate(stored, 1)}
    data = {
        "may_merge": merge_mode != "off",
        "stored": [_shown(numbers[memory.id], memory.fact) for memory in stored.values()],
        "new": [
            _shown(number, each.draft.fact) | {"similar": [numbers[memory.id] for memory in each.similar]}
            for number, each in asked.items()
        ],
    }
    proposed: Proposed = {}
    for proposal in asker.ask(DECIDE, data).actions:
        if each := asked.get(proposal.new):
            targets = [memory for memory in each.similar if numbers[memory.id] in proposal.targets]
            proposed.setdefault(each.draft.id, (proposal, targets if len(targets) == len({*proposal.targets}) else []))
    return proposed


def _shown(number: int, fact: Fact) -> dict[str, Any]:
    return {"number": number, "speaker": fact.speaker, "date": fact.effective.bucket, "text": fact.text[:_SHOWN_LENGTH]}


@dataclass(slots=True)
class Reconciler:
    """Rules on the drafts of one batch, in order. Whatever it refuses becomes an ADD, so nothing is lost."""

    scope: Scope
    merge_mode: MergeMode
    proposed: Proposed
    _retired: set[str] = field(default_factory=set)
    _kept: dict[tuple[str, ...], list[Draft]] = field(default_factory=dict)
    """By wording."""

    def step(self, comparison: Comparison) -> Step:
        alike = self._kept.setdefault(wording(comparison.draft.fact.text), [])
        step = self._rule(comparison, alike)
        if step.decision.outcome in ("UPDATE", "DELETE", "MERGE"):
            self._retired.update(target.id for target in step.targets)
        if step.decision.outcome in ("ADD", "UPDATE", "MERGE"):
            alike.append(comparison.draft)
        return step

    def _rule(self, comparison: Comparison, alike: Sequence[Draft]) -> Step:
        draft = comparison.draft
        if (twin := comparison.twin) and twin.id not in self._retired:
            return _repeat(draft, twin.id, "duplicate")
        if earlier := next((kept for kept in alike if repeats(draft.fact, kept.fact)), None):
            return _repeat(draft, earlier.id, "duplicate")
        added = Step(decision=Decision.on(draft.sources, "ADD", "new", memory_id=draft.id), draft=draft)
        proposal, targets = self.proposed.get(draft.id, (None, []))
        if proposal is None or proposal.action == "ADD":
            return added
        if objection := self._objection(draft, proposal, targets):
            return added.as_add(objection, proposal.action)
        if proposal.action == "NOOP":
            return _repeat(draft, targets[0].id, "already_known")
        if proposal.action == "MERGE":
            merging = _acting(added, "MERGE", "same_fact", targets)
            return merging.changed(merged=_merged(draft, mask(proposal.text).strip(), targets))
        if current := [memory for memory in targets if _is_newer(memory, draft, proposal.corrects)]:
            return _acting(added, "HISTORY", "older_than_current", current[:1])
        return _acting(added, proposal.action, "replaces" if proposal.action == "UPDATE" else "retracts", targets)

    def _objection(self, draft: Draft, proposal: Proposal, targets: Sequence[Memory]) -> str | None:
        if not targets:
            return "unknown_target"
        if any(memory.id in self._retired for memory in targets):
            return "target_changed"
        if proposal.action == "NOOP":
            return safety.repeat_objection(draft.fact, targets[0].fact)
        if len(targets) > MAX_TARGETS:
            return "too_many_targets"
        if proposal.action == "MERGE":
            return self._merge_objection(draft, proposal, targets)
        claim = details.gist(draft.fact.text) - details.gist(draft.fact.speaker)
        if proposal.action == "DELETE" and any(claim.isdisjoint(details.gist(m.fact.text)) for m in targets):
            return "unrelated"
        return next(filter(None, (safety.replace_objection(draft.fact, memory.fact) for memory in targets)), None)

    def _merge_objection(self, draft: Draft, proposal: Proposal, targets: Sequence[Memory]) -> str | None:
        if self.merge_mode == "off":
            return "merge_mode_off"
        if proposal.confidence < MERGE_CONFIDENCE:
            return "low_confidence"
        if any(memory.scope != self.scope for memory in targets):
            return "different_scopes"
        if len(proposal.text) > _SHOWN_LENGTH or sum(len(memory.sources) for memory in targets) > _MAX_MERGED_SOURCES:
            return "too_long"
        objection = safety.merge_objection(proposal.text, [draft.fact, *(memory.fact for memory in targets)])
        return objection or ("merge_mode_shadow" if self.merge_mode == "shadow" else None)


def _repeat(draft: Draft, memory_id: str, reason: str) -> Step:
    return Step(decision=Decision.on(draft.sources, "NOOP", reason, memory_id=memory_id))


def _acting(added: Step, outcome: str, reason: str, targets: Sequence[Memory]) -> Step:
    decision = added.decision.changed(outcome=outcome, reason=reason, target_ids=tuple(m.id for m in targets))
    if outcome == "DELETE":
        decision = decision.changed(memory_id=None)
    return added.changed(decision=decision, targets=tuple(map(Target.of, targets)))


def _is_newer(memory: Memory, draft: Draft, corrects: bool) -> bool:
    """A correction may name an earlier date than the mistake did, so there only the order of telling counts."""
    told, retold = (max((source.at_ms for source in each.sources), default=0) for each in (memory, draft))
    return retold < told if corrects else safety.is_old_news(draft.fact, retold, memory.fact, told)


def _merged(draft: Draft, text: str, targets: Sequence[Memory]) -> Draft:
    """Its vector is still the draft's."""
    facts = [draft.fact, *(memory.fact for memory in targets)]
    fact = draft.fact.changed(
        text=text,
        keywords=tuple(dict.fromkeys(word for each in facts for word in each.keywords))[:MAX_KEYWORDS],
        entities=tuple(dict.fromkeys(name for each in facts for name in each.entities))[:MAX_KEYWORDS],
        salience=max(each.salience for each in facts),
    )
    sources = dict.fromkeys([*draft.sources, *(source for memory in targets for source in memory.sources)])
    return draft.changed(fact=fact, sources=tuple(sources))
