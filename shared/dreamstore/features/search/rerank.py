"""The reranking step, whose score replaces the similarity."""

from collections.abc import Sequence

from dreamstore.core.deadline import Deadline
from dreamstore.features.memories.rows import Memory
from dreamstore.features.search.pool import Candidate
from dreamstore.ports.models import Reranker

DEPTH = 30
_SECONDS = 10
_MODEL_WEIGHT = 0.5


def rerank(
    query: str, ranked: Sequence[Candidate[Memory]], top_k: int, reranker: Reranker, deadline: Deadline
) -> list[Candidate[Memory]]:
    """The model sees each memory alone, so its verdict is blended with the fused score, which knows the context."""
    best = ranked[: max(DEPTH, top_k)]
    texts = [candidate.record.fact.embedded_text for candidate in best]
    verdicts = reranker.relevance(query, texts, deadline.at_most(_SECONDS)) if texts else []
    # A cross-encoder's probabilities crowd near zero, and the root spreads them out.
    scored = [
        candidate._replace(score=_MODEL_WEIGHT * verdict**0.25 + (1 - _MODEL_WEIGHT) * candidate.fused)
        for candidate, verdict in zip(best, verdicts, strict=True)
    ]
    return sorted(scored, key=lambda candidate: -candidate.score)
