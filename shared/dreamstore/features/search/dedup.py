"""Hiding memories that repeat a better-ranked one. Nothing is fetched to take their place."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dreamstore.core.scope import Scope
from dreamstore.features.memories.rows import Memory
from dreamstore.features.memories.sameness import conflicting, wording
from dreamstore.features.search.pool import Candidate

Cluster = list[Candidate[Memory]]

_CLOSE = 0.75
"""Comparing words is slow, so it is spared for a memory whose vector is this close to no other."""


def deduplicate(ranked: Sequence[Candidate[Memory]], session: Scope | None, wanted: int) -> list[Candidate[Memory]]:
    """Complete-link: a memory joins a cluster only if it agrees with every member. The session's own copy stays.

    Returns the first `wanted` that are left.
    """
    if not ranked:
        return []
    vectors = np.array([candidate.vector for candidate in ranked])
    # A matrix product would wake a pool of threads, which takes longer than the work.
    has_lookalike = (np.vecdot(vectors[:, None], vectors) >= _CLOSE).sum(axis=1) > 1
    clusters: list[Cluster] = []
    by_wording: defaultdict[tuple[str, ...], list[Cluster]] = defaultdict(list)
    for candidate, doubtful in zip(ranked, has_lookalike, strict=True):
        if len(clusters) >= wanted and candidate.record.scope != session:
            continue
        fact = candidate.record.fact
        alike = by_wording[wording(fact.text)] if doubtful else []
        home = next((c for c in alike if not any(conflicting(fact, member.record.fact) for member in c)), None)
        if home is None:
            home = []
            alike.append(home)
            clusters.append(home)
        home.append(candidate)
    return [next((member for member in c if member.record.scope == session), c[0]) for c in clusters[:wanted]]
