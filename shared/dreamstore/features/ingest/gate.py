"""The write gate: whether what a model wrote is what somebody said.

It compares words and not vectors, so that its verdicts do not change with the embedding model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import regex

from dreamstore.core.words import fold, sentences, words
from dreamstore.features.ingest import details
from dreamstore.features.ingest.noise import ANSWERING_ROLES, is_filler, is_question
from dreamstore.features.memories.facts import EffectiveTime, Fact
from dreamstore.features.memories.rows import Turn
from dreamstore.features.memories.sameness import spelled_out

Fault = Literal["filler", "echo", "unsupported", "wrong_language", "wrong_speaker", "wrong_detail", "wrong_polarity"]

DISTORTIONS: frozenset[Fault] = frozenset({"wrong_language", "wrong_speaker", "wrong_detail", "wrong_polarity"})
"""The source does say something of the kind, so its own words can stand in for the candidate."""

CONTEXT_TURNS = 2

_SUPPORTED = 0.25
_CONTEXT_WEIGHT = 0.5
_CLOSE = 0.75
_CLAUSE_END = regex.compile(r"[,;:()–—]| - | (?=(?:but|and|because|so|though|although|while) )")
_CONTRAST = regex.compile(r"\bbut ([^,;.]{1,60}? (?:is|are|was|were|do|does|did|has|have|can|will)(?: not)?)\W*$")
_FIRST_PERSON = frozenset({"i", "i'm", "i've", "i'd", "i'll", "my"})
_SECOND_PERSON = frozenset({"you", "you're", "you've", "you'd", "you'll", "your", "we", "our", "us"})


@dataclass(frozen=True)
class Statement:
    """Something that was said, or is remembered."""

    text: str
    speaker: str
    said: EffectiveTime
    role: str = ""

    @classmethod
    def of(cls, source: Turn | Fact) -> Self:
        if isinstance(source, Turn):
            return cls(source.text, source.speaker, source.said, source.role)
        return cls(source.text, source.speaker, source.effective)

    @cached_property
    def gist(self) -> frozenset[str]:
        return details.gist(self.text)

    @cached_property
    def asserted(self) -> frozenset[str]:
        """A person's question often tells something of them. An assistant's does not."""
        if not self.answers:
            return self.gist
        return details.gist_of(sentence for sentence in sentences(self.text) if not is_question(sentence))

    @property
    def answers(self) -> bool:
        return self.role.lower() in ANSWERING_ROLES


@dataclass(frozen=True, slots=True)
class Verdict:
    fault: Fault | None
    source: int = 0
    """Which of the cited statements supports the candidate best. Its speaker is the candidate's."""


def judge(
    text: str,
    cited: Sequence[Statement],
    context: Sequence[Statement] = (),
    *,
    background: Sequence[Statement] = (),
    known: Sequence[str] = (),
    effective: EffectiveTime | None = None,
) -> Verdict:
    """Only `cited` can support the text.

    `context`, the turns next to it, may say what a pronoun stood for, and `background`, all else that the model was
    shown, may supply a name or a number. `known` is what an assistant may be repeating, such as a system prompt.
    """
    everyone = [*cited, *context, *background]
    claim = details.gist(text) - details.gist_of({statement.speaker for statement in everyone})
    if not claim or is_filler(text) or all(map(is_question, sentences(text))):
        return Verdict("filler")
    times = [*(statement.said for statement in cited), *filter(None, [effective])]
    dates = " ".join(f"{time.weekday} {time.in_words} {time.bucket}" for time in times)
    own, around = frozenset().union(*(statement.asserted for statement in cited)), _gist(context)
    claim -= details.gist(dates) - own
    best = max(range(len(cited)), key=lambda at: _standing(text, claim, cited[at]), default=0)
    repeats = any(details.share(claim, details.gist(each)) >= _CLOSE for told in known for each in sentences(told))
    if cited and _changes_language(text, claim, cited[best]):
        return Verdict("wrong_language", best)
    if not _is_supported(claim, own, around):
        return Verdict("echo" if repeats or details.share(claim, around) >= _CLOSE else "unsupported", best)
    if repeats and cited[best].answers:
        return Verdict("echo", best)
    return Verdict(_distortion(text, claim, cited[best], everyone, dates), best)


def _standing(text: str, claim: frozenset[str], statement: Statement) -> tuple[bool, float, bool]:
    """What is said of a person is theirs if they bear it out, though an assistant may say it back in full."""
    support = details.share(claim, statement.asserted)
    about_them = _is_about_the_user(text) or fold(text).startswith(fold(statement.speaker))
    return about_them and not statement.answers and support >= _SUPPORTED, support, not statement.answers


def _is_about_the_user(text: str) -> bool:
    return "user" in words(text)[:2]


def _gist(statements: Sequence[Statement]) -> frozenset[str]:
    return frozenset().union(*(statement.gist for statement in statements))


def _is_supported(claim: frozenset[str], own: frozenset[str], around: frozenset[str]) -> bool:
    direct, borrowed = details.share(claim, own), details.share(claim, around - own)
    return direct + min(_CONTEXT_WEIGHT * borrowed, direct) >= _SUPPORTED


def _changes_language(text: str, claim: frozenset[str], source: Statement) -> bool:
    """Short texts fool a detector, so shared words overrule it."""
    if details.share(claim, source.gist) > 1 / 2:
        return False
    return details.differ_in_language(text, source.text)


def _distortion(
    text: str, claim: frozenset[str], source: Statement, everyone: Sequence[Statement], dates: str
) -> Fault | None:
    heard = " ".join([dates, *(f"{statement.speaker} {statement.text}" for statement in everyone)])
    if (figures := details.figures(text)) and not figures <= details.numbers(heard):
        return "wrong_detail"
    # German gives every noun a capital, so its names cannot be told that way.
    held = _gist(everyone) | details.gist_of({dates, *(statement.speaker for statement in everyone)})
    if details.missing(details.names(text), held) and details.language(text) != "de":
        return "wrong_detail"
    if source.role.lower() == "assistant" and _is_about_the_user(text):
        return "wrong_speaker"
    closest = max(sentences(source.text), key=lambda sentence: len(claim & details.gist(sentence)))
    if _is_put_in_another_mouth(text, closest, source.speaker, {statement.speaker for statement in everyone}):
        return "wrong_speaker"
    return "wrong_polarity" if _flips(text, claim, source.text) or _swaps(text, closest) else None


def _is_put_in_another_mouth(text: str, sentence: str, speaker: str, speakers: set[str]) -> bool:
    """The speaker spoke of themselves, and the candidate opens with somebody else."""
    spoken, opening = set(words(sentence)), [word.removesuffix("'s") for word in words(text) if word != "the"]
    if spoken.isdisjoint(_FIRST_PERSON) or not spoken.isdisjoint(_SECOND_PERSON):
        return False
    others = (speakers | ({"user"} if speaker in ANSWERING_ROLES else {"assistant"})) - {speaker}
    named = [words(other) for other in others if fold(other) not in fold(sentence)]
    return any(name and opening[: len(name)] == name for name in named) and fold(speaker) not in fold(text)


def _flips(text: str, claim: frozenset[str], said: str) -> bool:
    """Only a close restatement can be told from its opposite."""
    if details.is_negated(text) and not details.is_negated(said):
        return details.share(claim, details.gist(said)) == 1
    clauses = [clause for sentence in sentences(said) for clause in _CLAUSE_END.split(sentence)]
    close = [clause for clause in clauses if details.share(claim, details.gist(clause)) >= _CLOSE]
    return bool(close) and all(details.is_negated(clause) != details.is_negated(text) for clause in close)


def _swaps(text: str, sentence: str) -> bool:
    """After "I am not allergic, but Ilyas is", the same words say the opposite with the names changed over."""
    contrast = _CONTRAST.search(spelled_out(sentence))
    if contrast is None:
        return False
    subject = details.gist(contrast[1])
    predicate = details.gist(sentence) - subject
    return any(
        subject & (gist := details.gist(clause))
        and details.share(predicate, gist) > 1 / 2
        and details.is_negated(clause) != details.is_negated(contrast[1])
        for clause in _CLAUSE_END.split(text)
    )
