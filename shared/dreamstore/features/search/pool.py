"""The candidates of a search, each read from the table and measured against the query."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from dreamstore.core.words import terms
from dreamstore.features.indexing.finder import Proposal, selected
from dreamstore.features.search.matching import NO_TERMS, Clue
from dreamstore.features.search.wire import MatchSource
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Holding, Query
from dreamstore.storage.indexed import IndexedRecord
from dreamstore.storage.tenants import TenantTransaction

R = TypeVar("R", bound=IndexedRecord)


class Candidate(NamedTuple, Generic[R]):
    record: R
    ref: str
    clue: Clue
    similarity: float
    """The cosine, from 0 to 1."""
    source: MatchSource
    score: float
    """What the caller sees: the similarity, until reranking replaces it."""
    fused: float = 0
    """Its standing before reranking, where the best has 1."""


@dataclass(frozen=True, slots=True)
class Pool:
    """One query, and what the index made of it."""

    query: Query
    proposal: Proposal
    space: EmbeddingSpace

    def gather(self, view: TenantTransaction, kind: type[R], refs: Iterable[str]) -> list[Candidate[R]]:
        return [self.measure(record) for record in selected(view, kind, self.query.selection, refs)]

    def measure(self, record: R) -> Candidate[R]:
        ref, matches = record.key.sort, self.proposal.matches
        similarity = min(max(float(record.vector.values(self.space) @ self.query.vector), 0.0), 1.0)
        holding = self._holding(record, ref)
        source: MatchSource = "vector"
        if holding.terms:
            source = "text" if ref in matches.by_terms and ref not in matches.by_vector else "vector+text"
        return Candidate(record, ref, Clue(similarity, holding), similarity, source, score=similarity)

    def _holding(self, record: IndexedRecord, ref: str) -> Holding:
        """Splitting a text into terms is slow, so the index's word is taken where it is both known and current."""
        by_terms = self.proposal.matches.by_terms
        known = ref in by_terms or len(by_terms) < self.query.limit
        if known and not self.proposal.behind and ref not in self.proposal.pending:
            return by_terms.get(ref, NO_TERMS)
        own = terms(record.search_text)
        return Holding(frozenset(self.query.terms).intersection(own), len(own))
