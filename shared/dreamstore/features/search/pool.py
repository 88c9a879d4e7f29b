"""The candidates of a search, each read from the table and measured against the query."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from dreamstore.core.words import terms
from dreamstore.features.indexing.finder import Proposal, selected_by_ref
from dreamstore.features.search.matching import Clue
from dreamstore.features.search.wire import MatchSource
from dreamstore.ports.models import EmbeddingSpace, Vector
from dreamstore.ports.search_index import Query
from dreamstore.storage.indexed import IndexedRecord
from dreamstore.storage.tenants import TenantTransaction

R = TypeVar("R", bound=IndexedRecord)


class Candidate(NamedTuple, Generic[R]):
    record: R
    ref: str
    vector: Vector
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
        return [self.measure(*found) for found in selected_by_ref(view, kind, self.query.selection, refs).items()]

    def measure(self, ref: str, record: R) -> Candidate[R]:
        matches = self.proposal.matches
        vector = record.vector.values(self.space)
        similarity = min(max(float(vector @ self.query.vector), 0.0), 1.0)
        held = self._terms_held(record, ref)
        source: MatchSource = "vector"
        if held:
            source = "text" if ref in matches.by_terms and ref not in matches.by_vector else "vector+text"
        return Candidate(record, ref, vector, Clue(similarity, held), similarity, source, score=similarity)

    def _terms_held(self, record: IndexedRecord, ref: str) -> frozenset[str]:
        """Splitting a text into terms is slow, so the index's word is taken where it is both known and current."""
        by_terms = self.proposal.matches.by_terms
        known = ref in by_terms or len(by_terms) < self.query.limit
        if known and not self.proposal.behind and ref not in self.proposal.pending:
            return by_terms.get(ref, frozenset())
        return frozenset(self.query.terms).intersection(terms(record.search_text))
