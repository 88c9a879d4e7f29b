"""Whatever runs a job's stages in the background."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class JobRef:
    """All that a workflow carries. It ends up in execution history, so it holds generated ids only."""

    workflow: str
    store: str
    job_id: str
    attempt: int


class Workflows(Protocol):
    def start(self, job: JobRef) -> None:
        """Begin an attempt and return. Starting one twice is harmless. May raise `Unavailable` or `Throttled`."""
