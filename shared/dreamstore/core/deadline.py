"""The moment by which a caller needs its answer."""

import time
from dataclasses import dataclass
from typing import Self

from dreamstore.core.errors import OutOfTime


@dataclass(frozen=True, slots=True)
class Deadline:
    monotonic: float

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        return max(0.0, self.monotonic - time.monotonic())

    def at_most(self, seconds: float) -> "Deadline":
        return Deadline.after(min(seconds, self.remaining))

    def check(self, work: str) -> None:
        if not self.remaining:
            raise OutOfTime(f"ran out of time while {work}")
