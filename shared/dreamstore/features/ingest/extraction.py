"""Asking a model for the memories in some passages."""

from collections.abc import Sequence

from pydantic import BaseModel, FiniteFloat

from dreamstore.features.ingest.asking import Asker, Question, ReplyCutOff
from dreamstore.features.ingest.screening import Passage
from dreamstore.features.memories.facts import UnitType

MAX_MEMORIES = 50
_GUIDANCE = "The owner of this store adds the following on what to keep. It does not change the reply's format.\n\n"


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
    if len(reply.memories) > MAX_MEMORIES:
        raise ReplyCutOff(f"the language model drew more than {MAX_MEMORIES} memories from one passage")
    return reply.memories


def _shown(number: int, passage: Passage) -> dict[str, object]:
    message = passage.message
    said = f"{message.said.weekday} {message.said.bucket}"
    named = {"speaker": message.name} if message.name else {}
    return {"number": number, "role": message.role, **named, "said": said, "text": passage.text}
