"""Every weight of the ranking. They are not settings: `python -m benchmarks.ablation` shows what each is worth."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Weights:
    meaning: float = 0.4
    """The vector's share of a match. The keywords have the rest."""
    earlier: float = 0.6
    """How much of their matches the two memories before this one lend to it."""
    later: float = 0.5
    """The same, for the two after it."""
    asked: float = 1
    """How much of the rest the one just before it lends, of what it matches in a question."""
    same_subject: float = 0.3
    """The cosine between two neighbours below which they lend less, and at zero nothing."""
    session: float = 0.5
    """This and those that follow raise a score by that fraction, at most."""
    speaker: float = 0.4
    date: float = 0.4
    when: float = 0.3
    statement: float = 0.5
    detail: float = 0.2
    length: float = 0.15


WEIGHTS = Weights()
