"""What extraction yields in either mode: facts that may become memories, and the reasons why others may not."""

from dataclasses import dataclass

from dreamstore.features.ingest.dates import stated_time
from dreamstore.features.ingest.screening import Passage
from dreamstore.features.memories.facts import Fact


@dataclass(frozen=True, slots=True)
class Candidate:
    fact: Fact
    passages: tuple[Passage, ...]
    """The first gives it its speaker and metadata."""
    repair: str | None = None


@dataclass(frozen=True, slots=True)
class Rejection:
    reason: str
    passages: tuple[Passage, ...]
    text: str | None = None
    """What a model wrote, if it is to be shown."""


def own_words(passage: Passage, repair: str | None = None) -> Candidate:
    message = passage.message
    stated = stated_time(passage.text, message.said)
    fact = Fact(
        text=f"{passage.question} {passage.text}".strip(),
        speaker=message.speaker,
        effective=stated or message.said,
        unit_type="temporal_anchor" if stated else "atomic_fact",
        metadata=message.metadata,
    )
    return Candidate(fact, (passage,), repair)
