"""What a Dream asks of the language model. Replies point at memories and messages by number."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from dreamstore.features.ingest.asking import Question
from dreamstore.features.memories.facts import UnitType

Confidence = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class Change(BaseModel):
    action: Literal["MERGE", "UPDATE", "DELETE", "NOOP"]
    targets: list[int]
    text: Text = ""
    outdated_by: int | None = None
    reason: Text = ""
    confidence: Confidence


class Changes(BaseModel):
    actions: list[Change]


class MissedFact(BaseModel):
    text: Text
    sources: list[int]
    unit_type: UnitType = "atomic_fact"
    reason: Text = ""
    confidence: Confidence


class MissedFacts(BaseModel):
    memories: list[MissedFact]


class Skill(BaseModel):
    name: Text
    description: Text
    instructions: Text
    sources: list[int]
    confidence: Confidence


class Skills(BaseModel):
    skills: list[Skill]


class Trait(BaseModel):
    topic: Text
    text: Text
    sources: list[int]


class Profile(BaseModel):
    traits: list[Trait]
    confidence: Confidence


CONSOLIDATE = Question("ConsolidateMemories", Changes)
FIND_MISSED = Question("FindMissedMemories", MissedFacts)
DISTIL_SKILLS = Question("DistilSkills", Skills)
DISTIL_PROFILE = Question("DistilProfile", Profile)
