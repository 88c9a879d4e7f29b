"""A selection in the index's own hashes, worked out once for all the segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dreamstore.adapters.embedded_index.entries import HASH, label_hashes
from dreamstore.ports.search_index import Among, ScopeCondition, Selection

LabelCondition = bytes | tuple[str, Sequence["LabelCondition"]]
"""Packed labels, of which a row needs one; or "all", "any" or "none" of other conditions."""


@dataclass(frozen=True, slots=True)
class Wanted:
    labels: LabelCondition
    min_at_ms: int | None
    max_at_ms: int | None

    @classmethod
    def of(cls, selection: Selection) -> Self:
        exact = label_hashes(selection.agent, selection.run, selection.metadata)
        each = [exact[start : start + HASH.itemsize] for start in range(0, len(exact), HASH.itemsize)]
        scopes = [_hashed(selection.scopes)] if selection.scopes else []
        return cls(("all", [*each, *scopes]), selection.min_at_ms, selection.max_at_ms)


def _hashed(condition: ScopeCondition) -> LabelCondition:
    if not isinstance(condition, Among):
        return condition.of, [_hashed(part) for part in condition.parts]
    if condition.field == "agent":
        return b"".join(label_hashes(agent, None, {}) for agent in condition.values)
    return b"".join(label_hashes(None, run, {}) for run in condition.values)
