"""The reranking step, whose score replaces the similarity."""

import math
from collections.abc import Sequence

from dreamstore.core.deadline import Deadline
from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.pool import Candidate
from dreamstore.ports.models import Reranker

RERANK_DEPTH = 30
_SECONDS = 10
_MODEL_WEIGHT = 1 / 3


def rerank(
    query: str, best: Sequence[Candidate[Memory]], reranker: Reranker, deadline: Deadline
) -> list[Candidate[Memory]]:
    """The model sees each memory alone, so its verdict is blended with the fused score, which knows the context.

    The fused score is relative to the best. So all are scaled by the strongest sign that anything at all is related.
    """
    texts = [candidate.record.fact.embedded_text for candidate in best]
    verdicts = reranker.relevance(query, texts, deadline.at_most(_SECONDS))
    related = max(*verdicts, *(candidate.similarity for candidate in best))
    # Most verdicts on chat are near zero, where their order still tells something. A root spreads them out.
    scored = [
        candidate._replace(score=related * (_MODEL_WEIGHT * math.cbrt(verdict) + (1 - _MODEL_WEIGHT) * candidate.fused))
        for candidate, verdict in zip(best, verdicts, strict=True)
    ]
    return sorted(scored, key=lambda candidate: -candidate.score)
