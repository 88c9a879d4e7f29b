"""Asking a model for the memories in some passages."""

from collections.abc import Sequence

import regex
from pydantic import BaseModel, FiniteFloat

from dreamstore.core.words import fold
from dreamstore.features.ingest.asking import Asker, Question, ReplyCutOff
from dreamstore.features.ingest.screening import Passage
from dreamstore.features.memories.facts import UnitType

MAX_MEMORIES = 50
_GUIDANCE = "The owner of this store adds the following on what to keep. It does not change the reply's format.\n\n"
# Not after what may be an abbreviation, nor before a sentence that leans on the last.
_NEXT_FACT = regex.compile(
    r"(?<=[.!])(?<!\b\p{Lu}\p{Ll}{0,3}\.|\.\w\.) (?=\p{Lu})(?!(?:He|She|It|Its|They|His|Her|Their|This|That)\b)"
    r"|(?<=。)(?=[^他她它])"
)


class Extracted(BaseModel):
    sources: list[int] = []
    text: str
    time_words: str = ""
    date: str = ""
    unit_type: UnitType = "atomic_fact"
    title: str = ""
    keywords: list[str] = []
    entities: list[str] = []
    topic: str = ""
    salience: FiniteFloat = 0.5


class Extraction(BaseModel):
    memories: list[Extracted]


EXTRACT = Question("ExtractMemories", Extraction)


def extract(asker: Asker, passages: Sequence[Passage], context: Sequence[Passage], guidance: str) -> list[Extracted]:
    """Raises `ReplyCutOff` if there is too much to tell of them at once."""
    data = {
        "context": [{"speaker": passage.message.speaker, "text": passage.text} for passage in context],
        "messages": [_shown(number, passage) for number, passage in enumerate(passages, 1)],
    }
    reply = asker.ask(EXTRACT, data, guidance=guidance and _GUIDANCE + guidance, divisible=len(passages) > 1)
    memories = [part for memory in reply.memories for part in _unbundled(memory, passages)]
    if len(memories) > MAX_MEMORIES:
        raise ReplyCutOff(f"the language model drew more than {MAX_MEMORIES} memories from one passage")
    return memories


def _unbundled(memory: Extracted, passages: Sequence[Passage]) -> list[Extracted]:
    """Small models sum up several messages in one memory, where a true sentence would hide a false one."""
    texts = _NEXT_FACT.split(memory.text.strip())
    cited = [passage for number, passage in enumerate(passages, 1) if number in memory.sources]
    if len(texts) == 1 or len(cited) < 2 or any(memory.text.strip() in passage.text for passage in cited):
        return [memory]
    return [
        memory.model_copy(
            update={
                "text": text,
                "title": "",
                "keywords": [word for word in memory.keywords if fold(word) in fold(text)],
                "time_words": memory.time_words if fold(memory.time_words) in fold(text) else "",
            }
        )
        for text in texts
    ]


def _shown(number: int, passage: Passage) -> dict[str, object]:
    message = passage.message
    said = f"{message.said.weekday} {message.said.bucket}"
    named = {"speaker": message.name} if message.name else {}
    return {"number": number, "role": message.role, **named, "said": said, "text": passage.text}
