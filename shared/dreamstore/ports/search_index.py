"""A searchable copy of the table's indexed rows. It proposes candidates; shared code scores them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from dreamstore.core.deadline import Deadline
from dreamstore.ports.models import Vector


@dataclass(frozen=True, slots=True)
class Document:
    ref: str
    """The row's sort key, which identifies the document within its tenant."""
    revision: str
    kind: str
    agent: str
    run: str
    metadata: Mapping[str, str]
    at_ms: int
    vector: Vector
    terms: Sequence[str]
    """Already split and stemmed, repeats included. A term is up to 64 characters of anything but white space."""


@dataclass(frozen=True, slots=True)
class Among:
    """Holds for the documents whose agent, or whose run, is one of the values."""

    field: Literal["agent", "run"]
    values: frozenset[str]

    def holds(self, agent: str, run: str) -> bool:
        return (agent if self.field == "agent" else run) in self.values


@dataclass(frozen=True, slots=True)
class Combined:
    """Holds where all, any or none of its parts do."""

    of: Literal["all", "any", "none"]
    parts: Sequence["Among | Combined"] = ()

    def holds(self, agent: str, run: str) -> bool:
        held = (part.holds(agent, run) for part in self.parts)
        return all(held) if self.of == "all" else any(held) == (self.of == "any")


ScopeCondition = Among | Combined


@dataclass(frozen=True, slots=True)
class Selection:
    """The documents that a query may see. `None` matches anything; everything else matches exactly."""

    tenant: str
    kind: str
    agent: str | None = None
    run: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    min_at_ms: int | None = None
    max_at_ms: int | None = None
    scopes: ScopeCondition | None = None


@dataclass(frozen=True, slots=True)
class Query:
    selection: Selection
    vector: Vector
    terms: Sequence[str]
    """Distinct, and at most 64. With none, only the vector is searched and no statistics are gathered."""
    limit: int


@dataclass(frozen=True, slots=True)
class TermStatistics:
    """Counted over all the tenant's documents of the selected kind, so no other tenant can sway a score."""

    documents: int = 0
    total_terms: int = 0
    documents_with: Mapping[str, int] = field(default_factory=dict)
    """For each term of the query that some document holds, how many do."""


@dataclass(frozen=True, slots=True)
class Matches:
    by_vector: Mapping[str, float]
    """Up to `limit` refs with their cosines, highest first."""
    by_terms: Mapping[str, frozenset[str]]
    """Up to `limit` refs with the terms of the query that they hold, which are at least one, by falling BM25."""
    statistics: TermStatistics


class SearchIndex(Protocol):
    """Safe to share between threads.

    An index that is down raises `Unavailable`, and never answers with nothing. One that was built with another
    embedding model raises `Misconfigured`.
    """

    @property
    def lag_seconds(self) -> float:
        """How long a write usually takes to show. Zero promises that it shows at once, and that one process writes."""

    def write(self, tenant: str, puts: Sequence[Document], deletes: Collection[str], deadline: Deadline) -> None:
        """Store and remove documents durably. Repeating a write is harmless; raises unless all of it succeeded."""

    def search(self, queries: Sequence[Query], deadline: Deadline) -> list[Matches]:
        """Answer each query, in one round trip."""

    def revisions(self, tenant: str, refs: Collection[str], deadline: Deadline) -> dict[str, str]:
        """The revision of each document as a search would see it now. Absent ones are left out."""

    def refs(self, tenant: str, kind: str, after: str, limit: int, deadline: Deadline) -> list[str]:
        """Up to `limit` refs past `after`, in UTF-8 byte order, as a search would see them now."""

    def scrub(self) -> None:
        """Clear what deleted documents left in files of our own. `Unavailable` means that some may still be there."""
