"""One batch of a write, from messages to steps: mask, screen, extract, gate, reconcile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from dreamstore.core.ids import derived_id
from dreamstore.features.ingest.asking import Asker, ReplyCutOff
from dreamstore.features.ingest.candidates import Candidate, Rejection, own_words
from dreamstore.features.ingest.comparing import Comparer
from dreamstore.features.ingest.extraction import extract
from dreamstore.features.ingest.noise import Known, is_echo
from dreamstore.features.ingest.rows import Decision, Place, Plan, Step
from dreamstore.features.ingest.screening import Passage, screen
from dreamstore.features.ingest.vetting import Vetting
from dreamstore.features.memories.changes import Draft
from dreamstore.features.memories.facts import attributed
from dreamstore.features.memories.rows import Message, RejectedText, Turn
from dreamstore.storage.indexed import StoredVector

CONTEXT_PASSAGES = 6
_BATCH_PASSAGES = 60
_BATCH_BYTES = 12_000
"""What a model is shown at once. It bounds the reply too, and so the time that a stage takes."""
_TRIES_AT_FULL_SIZE = 2

_Outcome = Candidate | Rejection


@dataclass(frozen=True, slots=True)
class _Batch:
    before: Sequence[Passage]
    passages: Sequence[Passage]
    recalled: Sequence[str]

    @property
    def said(self) -> list[Passage]:
        return [passage for passage in self.passages if not passage.noise]

    @property
    def context(self) -> list[Passage]:
        return [passage for passage in self.before if not passage.instructs][-CONTEXT_PASSAGES:]


def plan_batch(messages: Sequence[Message], earlier: Sequence[Message], comparer: Comparer) -> Plan:
    """Plan from the task's cursor on. `earlier` came before `messages`, and is only context."""
    task, asker = comparer.task, comparer.asker
    passages = screen([*earlier, *messages], keep_answers=asker is not None)
    before = [
        passage for passage in passages if passage.place < task.cursor or passage.message.number not in task.messages
    ]
    waiting = passages[len(before) :]
    taken = waiting[: _batch_size(waiting, task.claim.tries) if asker else _BATCH_PASSAGES]
    texts = {passage.place: attributed(passage.message.speaker, passage.text) for passage in taken if not passage.noise}
    vectors = dict(zip(texts, comparer.embed(list(texts.values())), strict=True))
    batch = _without_recalled(before, taken, vectors, comparer)
    outcomes: Sequence[_Outcome]
    if asker:
        batch, outcomes = _extracted(batch, asker, comparer.store.extract_instructions)
    else:
        outcomes = [own_words(passage) for passage in batch.said]
    steps = _steps(batch, _in_order(batch, outcomes), vectors, comparer)
    following = waiting[len(batch.passages) :]
    return Plan(steps, following[0].place if following else None, comparer.failure)


def _batch_size(waiting: Sequence[Passage], tries: int) -> int:
    """A model that keeps running out of time is given less."""
    room = _BATCH_BYTES >> max(tries - _TRIES_AT_FULL_SIZE, 0)
    sizes = accumulate(0 if passage.noise else len(passage.text.encode()) for passage in waiting[:_BATCH_PASSAGES])
    return max(sum(size <= room for size in sizes), 1)


def _without_recalled(
    before: Sequence[Passage], taken: Sequence[Passage], vectors: Mapping[Place, StoredVector], comparer: Comparer
) -> _Batch:
    answers = [passage for passage in taken if passage.answers and not passage.noise]
    nearest = comparer.recalled([vectors[passage.place] for passage in answers])
    texts = {passage.place: [m.fact.text for m in near] for passage, near in zip(answers, nearest, strict=True)}
    marked = [
        replace(passage, noise="echo")
        if passage.place in texts and is_echo(passage.text, Known(texts[passage.place]))
        else passage
        for passage in taken
    ]
    return _Batch(before, marked, list(dict.fromkeys(text for near in texts.values() for text in near)))


def _extracted(batch: _Batch, asker: Asker, guidance: str) -> tuple[_Batch, list[_Outcome]]:
    """If the reply is cut off, the batch is halved, and the next batch takes the rest."""
    said = batch.said
    if not said:
        return batch, []
    try:
        extracted = extract(asker, said, batch.context, guidance)
    except ReplyCutOff:
        if len(said) == 1:
            raise
        half = [passage for passage in batch.passages if passage.place < said[len(said) // 2].place]
        return _extracted(replace(batch, passages=half), asker, guidance)
    prompts = [passage for passage in (*batch.before, *batch.passages) if passage.instructs]
    known = [*batch.recalled, *(passage.text for passage in (*prompts, *batch.context))]
    vetting = Vetting(said, batch.context, known)
    return batch, [vetting.vet(each) for each in extracted]


def _in_order(batch: _Batch, outcomes: Sequence[_Outcome]) -> list[_Outcome]:
    """Every passage accounted for, and each outcome at the last passage that it cites."""
    cited = {passage.place for outcome in outcomes for passage in outcome.passages}
    unused = [Rejection(p.noise or "nothing_extracted", (p,)) for p in batch.passages if p.place not in cited]
    return sorted([*outcomes, *unused], key=lambda outcome: max(passage.place for passage in outcome.passages))


def _steps(
    batch: _Batch, outcomes: Sequence[_Outcome], vectors: Mapping[Place, StoredVector], comparer: Comparer
) -> list[Step]:
    first = len(comparer.task.decisions)
    candidates = {at: each for at, each in enumerate(outcomes, first) if isinstance(each, Candidate)}
    ruled = dict(zip(candidates, comparer.reconcile(_drafts(candidates, vectors, comparer)), strict=True))
    unwritten = {passage.place: passage for passage in batch.said}
    steps = []
    for at, outcome in enumerate(outcomes, first):
        if isinstance(outcome, Candidate):
            step = ruled[at].changed(decision=ruled[at].decision.changed(repair=outcome.repair))
        else:
            step = _rejection(outcome, at, batch, comparer.task.id)
        if comparer.asker or step.draft:  # With no model, a repeat's turn would be its twin's over again.
            fresh = [unwritten.pop(passage.place) for passage in outcome.passages if passage.place in unwritten]
            step = step.changed(turns=tuple(Turn.of(p.message, p.part, p.text, vectors[p.place]) for p in fresh))
        steps.append(step)
    return steps


def _drafts(
    candidates: Mapping[int, Candidate], vectors: Mapping[Place, StoredVector], comparer: Comparer
) -> list[Draft]:
    """A memory in the speaker's own words shares its passage's vector."""
    task = comparer.task
    reworded = {
        at: each.fact.embedded_text for at, each in candidates.items() if each.fact.text != each.passages[0].text
    }
    embedded = dict(zip(reworded, comparer.embed(list(reworded.values())), strict=True))
    return [
        Draft(
            id=derived_id(task.id, at),
            fact=each.fact,
            vector=embedded.get(at) or vectors[each.passages[0].place],
            sources=tuple(passage.source for passage in each.passages),
            memcell_id=task.memcell_id,
        )
        for at, each in candidates.items()
    ]


def _rejection(rejection: Rejection, position: int, batch: _Batch, task_id: str) -> Step:
    sources = [passage.source for passage in rejection.passages]
    step = Step(decision=Decision.on(sources, "REJECT", rejection.reason))
    if rejection.text is None:
        return step
    seen = {passage.message.number: passage.source for passage in (*batch.context, *batch.said)}
    kept = RejectedText(
        **rejection.passages[0].message.birth,
        source=sources[0],
        task_id=task_id,
        position=position,
        text=rejection.text,
        seen=tuple(seen.values()),
    )
    return step.changed(rejected=kept)
