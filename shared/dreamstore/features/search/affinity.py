"""A small lift for memories of the caller's present session."""

from collections.abc import Sequence

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.scope import Confinement, Scope, ScopePattern
from dreamstore.core.wire_scope import ScopeInput, ScopeView
from dreamstore.features.search.wire import Hit, RankingSignals


def session_of(context: ScopeInput | None, searched: ScopePattern, confinement: Confinement) -> Scope | None:
    if context is None:
        return None
    session = context.complete(confinement, "contextScope")
    if not searched.matches(session):
        raise InvalidRequest("contextScope must lie within scope")
    return session


def with_affinity(hits: Sequence[Hit], session: Scope, weight: float) -> list[Hit]:
    here = ScopeView.of(session)
    ranked = []
    for hit in hits:
        same = hit.unit.scope == here
        lifted = hit.score + (1 - hit.score) * weight if same else hit.score
        signals = RankingSignals(same_session=same, session_affinity_weight=weight)
        ranked.append(hit.model_copy(update={"ranking_score": lifted, "ranking_signals": signals}))
    return sorted(ranked, key=lambda hit: -(hit.ranking_score or 0))
