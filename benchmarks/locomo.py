"""Conversations in LoCoMo's format, with questions that name the turns which answer them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

CATEGORIES = {1: "Several turns", 2: "Time", 3: "Inference", 4: "One turn"}
"""Category 5 is left out: its questions have no answer."""

_TURN_ID = re.compile(r"[^\s;,]+")


@dataclass(frozen=True)
class Turn:
    id: str
    speaker: str
    text: str


@dataclass(frozen=True)
class Observation:
    """A fact that a language model drew from a session."""

    speaker: str
    text: str
    turn_ids: list[str]


@dataclass(frozen=True)
class Session:
    name: str
    began: datetime
    turns: list[Turn]
    observations: list[Observation]


@dataclass(frozen=True)
class Question:
    text: str
    category: int
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    name: str
    sessions: list[Session]
    questions: list[Question]


def read(path: Path) -> list[Conversation]:
    try:
        conversations = [_conversation(number, sample) for number, sample in enumerate(json.loads(path.read_bytes()))]
    except OSError as error:
        raise SystemExit(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SystemExit(f"{path} is not in LoCoMo's format: {error!r}") from error
    if not any(conversation.questions for conversation in conversations):
        raise SystemExit(f"{path} has no question of categories 1 to 4 whose evidence names a turn")
    return conversations


def _conversation(number: int, sample: dict[str, Any]) -> Conversation:
    sessions = list(_sessions(sample))
    known = {turn.id for session in sessions for turn in session.turns}
    questions = [
        Question(str(asked["question"]), asked["category"], evidence)
        for asked in sample["qa"]
        if asked["category"] in CATEGORIES and (evidence := frozenset(known.intersection(_ids(asked["evidence"]))))
    ]
    return Conversation(str(sample.get("sample_id", number)), sessions, questions)


def _sessions(sample: dict[str, Any]) -> Iterator[Session]:
    said = sample["conversation"]
    for number in sorted(int(found[1]) for key in said if (found := re.fullmatch(r"session_(\d+)", key))):
        name = f"session_{number}"
        began = datetime.strptime(said[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        observed = sample.get("observation", {}).get(f"{name}_observation", {})
        observations = [Observation(who, text, _ids(ids)) for who, facts in observed.items() for text, *ids in facts]
        yield Session(name, began, [_turn(turn) for turn in said[name]], observations)


def _turn(turn: dict[str, Any]) -> Turn:
    photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return Turn(turn["dia_id"], turn["speaker"], turn["text"] + photo)


def _ids(given: str | list[Any]) -> list[str]:
    """The data sometimes packs several ids into one string."""
    return _TURN_ID.findall(given) if isinstance(given, str) else [found for part in given for found in _ids(part)]
