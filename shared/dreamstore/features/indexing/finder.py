"""Reading through the index. It only proposes: what is returned has been read from the table and filtered again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Unavailable
from dreamstore.core.time import within
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Matches, Query, SearchIndex, Selection
from dreamstore.ports.table import Key
from dreamstore.storage.database import Database
from dreamstore.storage.indexed import IndexedRecord, Marker, Rebuilding
from dreamstore.storage.keys import Tenant, known_prefix
from dreamstore.storage.tenants import TenantTransaction

R = TypeVar("R", bound=IndexedRecord)

MAX_PENDING = 200
BEHIND_WARNING = f"The index is behind: only the newest {MAX_PENDING} changes are sure to have been searched."
_MAX_MARKERS = 2 * MAX_PENDING


@dataclass(frozen=True, slots=True)
class Proposal:
    """The rows that may answer one query."""

    matches: Matches
    pending: Sequence[str]
    """The refs of the newest changes in the selected scopes, which the index may not show yet."""
    behind: bool
    """Whether there are more of those than were listed."""


@dataclass(frozen=True, slots=True)
class Finder:
    db: Database
    index: SearchIndex
    space: EmbeddingSpace

    def propose(self, tenant: Tenant, queries: Sequence[Query], deadline: Deadline) -> list[Proposal]:
        # Markers come first: one that is dropped after this read is one whose rows the index already shows.
        view = self.db.view()
        keys, more = view.keys(tenant.rows(Marker.kind, descending=True), _MAX_MARKERS)
        if Rebuilding(tenant=tenant).key in keys:
            raise Unavailable("the search index is being rebuilt; if `dreamstore reindex` was cut short, run it again")
        changed = dict.fromkeys(ref for key in keys if (marker := view.get(Marker, key)) for ref in marker.refs)
        proposals = []
        for query, matches in zip(queries, self.index.search(queries, deadline), strict=True):
            prefix = known_prefix(query.selection.kind, query.selection.agent, query.selection.run)
            pending = [ref for ref in changed if ref.startswith(prefix)]
            proposals.append(Proposal(matches, pending[:MAX_PENDING], more or len(pending) > MAX_PENDING))
        return proposals

    def nearest(
        self, view: TenantTransaction, kind: type[R], queries: Sequence[Query], deadline: Deadline
    ) -> list[list[tuple[float, R]]]:
        """For each query, its closest records and their cosines, closest first."""
        if not queries:
            return []
        pools = [[*p.matches.by_vector, *p.pending] for p in self.propose(view.tenant, queries, deadline)]
        partition = view.tenant.partition
        view.load(Key(partition, ref) for pool in pools for ref in pool)
        found = []
        for query, pool in zip(queries, pools, strict=True):
            records = selected(view, kind, query.selection, pool)
            scored = [(float(record.vector.values(self.space) @ query.vector), record) for record in records]
            found.append(sorted(scored, key=lambda pair: -pair[0])[: query.limit])
        return found


def selected(view: TenantTransaction, kind: type[R], selection: Selection, refs: Iterable[str]) -> list[R]:
    """The records among `refs` that still exist and still match. Load them first, to read in one round trip."""
    return list(selected_by_ref(view, kind, selection, refs).values())


def selected_by_ref(view: TenantTransaction, kind: type[R], selection: Selection, refs: Iterable[str]) -> dict[str, R]:
    partition = view.tenant.partition
    records = {ref: view.get(kind, Key(partition, ref)) for ref in dict.fromkeys(refs)}
    return {ref: record for ref, record in records.items() if record and selects(selection, record)}


def selects(selection: Selection, record: IndexedRecord) -> bool:
    return (
        selection.agent in (None, record.scope.agent)
        and selection.run in (None, record.scope.run)
        and selection.metadata.items() <= record.labels.items()
        and within(record.at_ms, selection.min_at_ms, selection.max_at_ms)
        and (selection.scopes is None or selection.scopes.holds(record.scope.agent, record.scope.run))
    )
