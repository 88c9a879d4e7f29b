"""The candidates of a search, each read from the table and measured against the query."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from dreamstore.core import bm25
from dreamstore.core.words import terms
from dreamstore.features.indexing.finder import Proposal, selected
from dreamstore.features.search.wire import MatchSource
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Query
from dreamstore.storage.indexed import IndexedRecord
from dreamstore.storage.keys import join, split
from dreamstore.storage.tenants import TenantTransaction

R = TypeVar("R", bound=IndexedRecord)

PER_ARM = 50
DISTANCES = (-2, -1, 1, 2)
_WITH_NEIGHBOURS = 10


@dataclass(frozen=True, slots=True)
class Candidate(Generic[R]):
    record: R
    ref: str
    similarity: float
    """The cosine, from 0 to 1."""
    keyword_score: float
    source: MatchSource
    score: float
    """What the caller sees: the similarity, until reranking replaces it."""
    fused: float = 0


def neighbour(ref: str, distance: int) -> str:
    """The ref of whatever came `distance` places later in the same conversation, or of its first passage."""
    kind, agent, run, number, *part = split(ref)
    return join(kind, agent, run, max(int(number, 16) + distance, 0), *(0 for _ in part))


def refs_of(proposal: Proposal) -> list[str]:
    """An answer often shares no word with its question, so the best matches bring their neighbours."""
    matches = proposal.matches
    best = [*matches.by_vector[:_WITH_NEIGHBOURS], *matches.by_terms[:_WITH_NEIGHBOURS]]
    nearby = [neighbour(ref, distance) for ref in best for distance in DISTANCES]
    return [*matches.by_vector, *matches.by_terms, *proposal.pending, *nearby]


def gather(
    view: TenantTransaction, kind: type[R], query: Query, proposal: Proposal, space: EmbeddingSpace
) -> list[Candidate[R]]:
    return [measure(r, query, proposal, space) for r in selected(view, kind, query.selection, refs_of(proposal))]


def measure(record: R, query: Query, proposal: Proposal, space: EmbeddingSpace) -> Candidate[R]:
    ref, matches = record.key.sort, proposal.matches
    counts = matches.statistics
    similarity = min(max(float(record.vector.values(space) @ query.vector), 0.0), 1.0)
    keyword_score = bm25.score(
        query.terms, terms(record.search_text), counts.documents, counts.total_terms, counts.documents_with
    )
    source: MatchSource = "vector"
    if keyword_score:
        source = "text" if ref in matches.by_terms and ref not in matches.by_vector else "vector+text"
    return Candidate(record, ref, similarity, keyword_score, source, score=similarity)
