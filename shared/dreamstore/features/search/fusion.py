"""One order from two kinds of match, and from what was said just before and after."""

from collections.abc import Sequence
from dataclasses import replace

from dreamstore.features.search.pool import DISTANCES, Candidate, R, neighbour

_KEYWORD_WEIGHT = 0.5
_NEIGHBOUR_SHARES = {1: 0.3, 2: 0.15}


def fuse(pool: Sequence[Candidate[R]]) -> list[Candidate[R]]:
    """Best first. `fused` is scaled to the pool's best similarity, so that it is low when nothing is related."""
    best_similarity = max((candidate.similarity for candidate in pool), default=0)
    best_keywords = max((candidate.keyword_score for candidate in pool), default=0)
    own = {
        candidate.ref: (1 - _KEYWORD_WEIGHT) * _share(candidate.similarity, best_similarity)
        + _KEYWORD_WEIGHT * _share(candidate.keyword_score, best_keywords)
        for candidate in pool
    }
    total = {ref: score + _from_neighbours(ref, own) for ref, score in own.items()}
    best = max(total.values(), default=0)
    fused = [replace(c, fused=_share(total[c.ref], best) * best_similarity) for c in pool]
    return sorted(fused, key=lambda candidate: (-total[candidate.ref], candidate.ref))


def _from_neighbours(ref: str, own: dict[str, float]) -> float:
    """A share of the best neighbour's lead, so that no neighbour can lift a candidate past itself."""
    return max(
        _NEIGHBOUR_SHARES[abs(distance)] * 2 * max(own.get(neighbour(ref, distance), 0) - own[ref], 0)
        for distance in DISTANCES
    )


def _share(value: float, best: float) -> float:
    return value / best if best else 0
