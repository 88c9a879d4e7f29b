"""The first step of both modes: messages become masked passages, and noise is marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dreamstore.core.words import sentences
from dreamstore.features.ingest.gate import Statement
from dreamstore.features.ingest.noise import (
    ANSWERING_ROLES,
    INSTRUCTING_ROLES,
    Known,
    is_echo,
    is_filler,
    is_question,
    is_yes_or_no,
)
from dreamstore.features.ingest.passages import passages
from dreamstore.features.ingest.rows import Place
from dreamstore.features.memories.masking import MASK, mask
from dreamstore.features.memories.rows import Message
from dreamstore.storage.records import Source


@dataclass(frozen=True)
class Passage:
    message: Message
    part: int
    text: str
    noise: str | None = None
    """Why it is not worth remembering, if it is not."""
    question: str = ""
    """What it answers, if it is a bare yes or no."""

    @property
    def place(self) -> Place:
        return self.message.number, self.part

    @property
    def source(self) -> Source:
        return self.message.source(self.part)

    @property
    def answers(self) -> bool:
        return self.message.role.lower() in ANSWERING_ROLES

    @property
    def instructs(self) -> bool:
        return self.message.role.lower() in INSTRUCTING_ROLES

    @cached_property
    def statement(self) -> Statement:
        text = f"{self.question[:-1]} {self.text}".strip()  # One clause, so that a "no" negates the question.
        return Statement(text, self.message.speaker, self.message.said, self.message.role)


def screen(messages: Sequence[Message], *, keep_answers: bool) -> list[Passage]:
    """A bare yes or no is filler, unless there is a model to make a sentence of it."""
    known = Known()
    screened: list[Passage] = []
    for message in messages:
        content = mask(message.content)
        for passage in _marked(message, content, known):
            if keep_answers and screened and (question := _question_answered(passage, screened[-1])):
                passage = replace(passage, noise=None, question=question)
            screened.append(passage)
        known.add(content)
    return screened


def _marked(message: Message, content: str, known: Known) -> Iterator[Passage]:
    if message.role.lower() in INSTRUCTING_ROLES:
        yield Passage(message, 0, content, "system_prompt")
        return
    for part, text in enumerate(passages(content)):
        passage = Passage(message, part, text)
        if is_filler(text.replace(MASK, "")):
            yield replace(passage, noise="secret" if MASK in text else "filler")
        else:
            yield replace(passage, noise="echo") if passage.answers and is_echo(text, known) else passage


def _question_answered(passage: Passage, previous: Passage) -> str:
    if passage.noise != "filler" or passage.answers or previous.instructs or not is_yes_or_no(passage.text):
        return ""
    asked = previous.message.speaker != passage.message.speaker and is_question(previous.text)
    return sentences(previous.text)[-1].strip() if asked else ""
