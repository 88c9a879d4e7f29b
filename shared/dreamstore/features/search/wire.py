"""The request and reply of SearchMemories."""

from typing import Annotated, Literal

from pydantic import Field

from dreamstore.core.wire import Metadata, NotBlank, Reply, StoreReply, StoreRequest, zero_means
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.memories.units import Unit

MatchSource = Literal["vector", "text", "vector+text"]


class SearchMemoriesRequest(StoreRequest):
    query: Annotated[str, Field(max_length=8192), NotBlank]
    scope: ScopeInput
    context_scope: ScopeInput | None = None
    top_k: Annotated[int, Field(ge=0, le=50), zero_means(10)] = 10
    enable_rerank: bool = True
    include_evidence: bool = False
    min_similarity: Annotated[float, Field(ge=0, le=1)] = 0
    metadata: Metadata = Field(default_factory=dict)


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
