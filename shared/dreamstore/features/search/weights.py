"""Every weight of the ranking. They are not settings: `python -m benchmarks.ablation` shows what each is worth."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Weights:
    meaning: float = 0.4
    """The vector's share of a match. The keywords have the rest."""
    earlier: float = 0.6
    """How much of their matches the two memories before this one lend to it."""
    later: float = 0.4
    """The same, for the two after it."""
    asked: float = 0.9
    """The same, for the one just before it if that asks a question."""
    session: float = 0.5
    """This and those that follow raise a score by that fraction, at most."""
    speaker: float = 0.4
    date: float = 0.4
    when: float = 0.3
    statement: float = 0.3
    personal: float = 0.1


WEIGHTS = Weights()
