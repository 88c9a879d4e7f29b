"""Taking what a model extracted through the gate, and repairing what can be repaired."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex

from dreamstore.core.words import fold
from dreamstore.features.ingest import details
from dreamstore.features.ingest.candidates import Candidate, Rejection, own_words
from dreamstore.features.ingest.dates import proposed_time, stated_time
from dreamstore.features.ingest.extraction import Extracted
from dreamstore.features.ingest.gate import CONTEXT_TURNS, DISTORTIONS, Verdict, judge
from dreamstore.features.ingest.noise import is_question
from dreamstore.features.ingest.screening import Passage
from dreamstore.features.memories.facts import MAX_KEYWORD_LENGTH, MAX_KEYWORDS, MAX_TITLE_LENGTH, EffectiveTime, Fact
from dreamstore.features.memories.masking import mask

MAX_SOURCES = 4
_MAX_TEXT_LENGTH = 1000
_ENOUGH_TO_CITE_ANEW = 0.5


@dataclass(frozen=True, slots=True)
class Vetting:
    passages: Sequence[Passage]
    """As the model saw them, numbered from one."""
    context: Sequence[Passage]
    known: Sequence[str]

    def vet(self, extracted: Extracted) -> Candidate | Rejection:
        text = mask(extracted.text).strip()
        numbers = [number for number in dict.fromkeys(extracted.sources) if 0 < number <= len(self.passages)]
        claim = details.gist(text[:_MAX_TEXT_LENGTH])

        def support(passage: Passage) -> float:
            return details.share(claim, passage.statement.asserted)

        ranked = sorted((self.passages[number - 1] for number in numbers), key=support, reverse=True)
        cited = [passage for passage in ranked[:MAX_SOURCES] if support(passage)] or ranked[:1]
        likeliest, repair = max(self.passages, key=support), None
        given = details.share(claim, frozenset().union(*(passage.statement.asserted for passage in cited)))
        if support(likeliest) > given and support(likeliest) >= _ENOUGH_TO_CITE_ANEW:
            cited, repair = [likeliest, *filter(support, cited)][:MAX_SOURCES], "wrong_source"
        verdict = self._judge(text, extracted, cited)

        if verdict.fault == "filler" and (answer := next((each for each in ranked if each.question), None)):
            return own_words(answer, verdict.fault)
        # An assistant says much that is not worth keeping, so its words do not stand in for a garbled memory.
        if verdict.fault in DISTORTIONS and (verdict.fault == "wrong_language" or not cited[verdict.source].answers):
            return own_words(cited[verdict.source], verdict.fault)
        if verdict.fault:
            shown = text[:_MAX_TEXT_LENGTH] if verdict.fault == "unsupported" else None
            return Rejection(verdict.fault, tuple(cited or [likeliest]), shown)
        if len(text) > _MAX_TEXT_LENGTH:
            return own_words(cited[verdict.source], "too_long")
        cited.insert(0, cited.pop(verdict.source))
        if self._copies_context(text, cited):
            return Rejection("echo", tuple(cited)) if cited[0].answers else own_words(cited[0], "echo")
        return Candidate(_fact(text, extracted, cited), tuple(cited), repair)

    def _copies_context(self, text: str, cited: Sequence[Passage]) -> bool:
        """Told "I can't stand olives now", a model may write the earlier "I enjoy olives", and the change is lost."""
        speaker = cited[0].message.speaker
        claim = details.gist(text) - details.gist(speaker)
        own = frozenset().union(*(passage.statement.gist for passage in cited))
        return bool(details.missing(claim, own)) and any(
            earlier.message.speaker == speaker
            and not is_question(earlier.text)
            and claim <= earlier.statement.gist
            and details.is_negated(earlier.text) == details.is_negated(text)
            for earlier in self.context
        )

    def _judge(self, text: str, extracted: Extracted, cited: Sequence[Passage]) -> Verdict:
        shown = [*self.context, *self.passages]
        places = [at for at, passage in enumerate(shown) if passage in cited]
        near = [passage for at in places for passage in shown[max(at - CONTEXT_TURNS, 0) : at]]
        return judge(
            text[:_MAX_TEXT_LENGTH],
            [passage.statement for passage in cited],
            [passage.statement for passage in near],
            background=[passage.statement for passage in shown],
            known=self.known,
            effective=_stated(text, extracted, cited),
        )


def _stated(text: str, extracted: Extracted, cited: Sequence[Passage]) -> EffectiveTime | None:
    """A time counts only if a cited passage has the words for it."""
    for passage in cited:
        said = passage.message.said
        if proposed := proposed_time(extracted.time_words[:MAX_TITLE_LENGTH], extracted.date, passage.text, said):
            return proposed
        if (plain := stated_time(text, said)) and plain.expression in fold(passage.text):
            return plain
    return None


def _fact(text: str, extracted: Extracted, cited: Sequence[Passage]) -> Fact:
    message = cited[0].message
    stated = _stated(text, extracted, cited)
    if stated and stated.bucket[:4] not in text:  # Read months later, a bare "yesterday" would mislead.
        text = regex.sub(regex.escape(stated.expression), rf"\g<0> ({stated.bucket})", text, 1, flags=regex.IGNORECASE)
    undated_event = extracted.unit_type == "temporal_anchor" and not stated
    return Fact(
        text=text,
        speaker=message.speaker,
        effective=stated or message.said,
        unit_type="atomic_fact" if undated_event else extracted.unit_type,
        title=_label(extracted.title, MAX_TITLE_LENGTH),
        keywords=_labels(extracted.keywords, MAX_KEYWORD_LENGTH),
        entities=_labels(
            (e for e in extracted.entities if fold(e) in fold(text) and details.gist(e)), MAX_TITLE_LENGTH
        ),
        topic=_label(extracted.topic, MAX_KEYWORD_LENGTH),
        salience=min(max(extracted.salience, 0), 1),
        metadata=message.metadata,
    )


def _label(text: str, length: int) -> str:
    return " ".join(mask(text).split())[:length].rstrip()


def _labels(texts: Iterable[str], length: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (_label(text, length) for text in texts))))[:MAX_KEYWORDS]
