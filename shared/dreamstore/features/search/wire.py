"""The request and reply of SearchMemories."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dreamstore.core.scope_filter import ScopeFilter
from dreamstore.core.wire import (
    Metadata,
    NotBlank,
    Reply,
    Request,
    StoreReply,
    StoreRequest,
    TimeOrMilliseconds,
    zero_means,
)
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.memories.units import Unit

MatchSource = Literal["vector", "text", "vector+text"]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Thresholds(Request):
    """The least `similarity` and the least `score` of a result."""

    min_similarity: Fraction = 0
    min_score: Fraction = 0


class SearchMemoriesRequest(StoreRequest):
    """`minSimilarity` is the least `score`. Both ends of the effective times are included."""

    query: Annotated[str, Field(max_length=8192), NotBlank]
    scope: ScopeInput
    context_scope: ScopeInput | None = None
    top_k: Annotated[int, Field(ge=0, le=50), zero_means(10)] = 10
    enable_rerank: bool = True
    include_evidence: bool = False
    min_similarity: Fraction = 0
    thresholds: Thresholds | None = None
    metadata: Metadata = Field(default_factory=dict)
    filter: ScopeFilter | None = None
    min_effective_at: TimeOrMilliseconds = None
    max_effective_at: TimeOrMilliseconds = None
    max_tokens: Annotated[int, Field(ge=0, le=1_000_000)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_similarity and self.thresholds and self.thresholds.model_fields_set:
            raise ValueError("give minSimilarity or thresholds, not both")
        earliest, latest = self.min_effective_at, self.max_effective_at
        if earliest is not None and latest is not None and earliest > latest:
            raise ValueError("minEffectiveAt is later than maxEffectiveAt")
        return self

    @property
    def least(self) -> Thresholds:
        if self.min_similarity or not self.thresholds:
            return Thresholds.model_validate({"minScore": self.min_similarity})
        return self.thresholds


class RankingSignals(Reply):
    same_session: bool
    session_affinity_weight: float


class Hit(Reply):
    unit: Unit
    score: float
    similarity: float
    source: MatchSource
    ranking_score: float | None = None
    ranking_signals: RankingSignals | None = None


class SearchMemoriesReply(StoreReply):
    results: list[Hit]
    evidence: list[Hit] | None = None
    scope: ScopeView
    warnings: list[str] | None = None
