"""What a workflow is, to Step Functions and to the local worker alike."""

from dataclasses import dataclass
from enum import StrEnum

STAGE_SECONDS = 240
RETRIES = 6
FIRST_RETRY_SECONDS = 2
RETRY_BACKOFF = 2


class Outcome(StrEnum):
    DONE = "done"
    """Go on to the next stage."""
    AGAIN = "again"
    """Run this stage's next batch."""
    STOP = "stop"
    """This attempt is over: the job has ended, rests, or belongs to a later attempt."""


class StageFailed(Exception):
    """All that leaves a failed stage. It enters workflow history, so its message is an error code and no more."""


@dataclass(frozen=True, slots=True)
class Stage:
    """An idempotent function from a `JobRef` to an `Outcome`, named as in `module` under `dreamstore.features`."""

    name: str
    module: str
    calls_models: bool = False


@dataclass(frozen=True, slots=True)
class Workflow:
    name: str
    stages: tuple[Stage, ...]
    give_up: Stage | None = None
    """Ends the job as failed once a stage's retries are spent. Without one, the sweeper restarts it for ever."""

    @property
    def all_stages(self) -> tuple[Stage, ...]:
        return (*self.stages, self.give_up) if self.give_up else self.stages
