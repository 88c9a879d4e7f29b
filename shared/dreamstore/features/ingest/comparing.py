"""The reads and model calls that reconcile needs, and what happens when they fail."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Misconfigured, OutOfTime, Throttled, Unavailable
from dreamstore.core.settings import Settings
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.ingest.asking import Asker
from dreamstore.features.ingest.reconcile import Comparison, Proposed, Reconciler, propose
from dreamstore.features.ingest.rows import UNCOMPARED, Step, Task
from dreamstore.features.memories.changes import Draft
from dreamstore.features.memories.rows import Memory
from dreamstore.features.stores.rows import Store
from dreamstore.ports.models import Embedder
from dreamstore.ports.search_index import Query, Selection
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.tenants import TenantTransaction

log = logging.getLogger(__name__)

_NEAREST = 8
_LEAST_SIMILARITY = 0.15  # Low, as models differ, and a change of state may share no word with what it replaces.


@dataclass(slots=True)
class Comparer:
    """Serves one batch of one task."""

    task: Task
    store: Store
    view: TenantTransaction
    finder: Finder
    embedder: Embedder
    asker: Asker | None
    settings: Settings
    deadline: Deadline
    failure: str | None = None
    """Why the drafts could not be compared, if they could not."""

    def embed(self, texts: Sequence[str]) -> list[StoredVector]:
        vectors = self.embedder.embed_documents(texts, self.deadline) if texts else []
        return [StoredVector.of(vector, self.embedder.space) for vector in vectors]

    def recalled(self, vectors: Sequence[StoredVector]) -> list[list[Memory]]:
        """An assistant may be repeating a memory from any of the tenant's scopes."""
        with self._tolerantly():
            return self._nearest(vectors, None, None)
        return [[] for _ in vectors]

    def reconcile(self, drafts: Sequence[Draft]) -> list[Step]:
        """One step for each draft, in order."""
        comparisons = [Comparison(draft, ()) for draft in drafts]
        proposed: Proposed = {}
        self.failure = None  # That of `recalled` costs at most an echo.
        if self.settings.reconcile_enabled:
            with self._tolerantly():
                comparisons = self._comparisons(drafts)
                if self.asker:
                    proposed = propose(self.asker, comparisons, self.settings.reconcile_merge_mode)
        reconciler = Reconciler(self.task.scope, self.settings.reconcile_merge_mode, proposed)
        steps = self._with_merged_vectors([reconciler.step(comparison) for comparison in comparisons])
        return [step.as_add(UNCOMPARED) if self.failure and step.draft else step for step in steps]

    def _comparisons(self, drafts: Sequence[Draft]) -> list[Comparison]:
        run = None if self.store.reconcile_across_runs else self.task.scope.run
        nearest = self._nearest([draft.vector for draft in drafts], self.task.scope.agent, run)
        own = {draft.id for draft in drafts}  # They are already stored if they are being compared late.
        return [
            Comparison(draft, [memory for memory in near if memory.id not in own])
            for draft, near in zip(drafts, nearest, strict=True)
        ]

    def _nearest(self, vectors: Sequence[StoredVector], agent: str | None, run: str | None) -> list[list[Memory]]:
        selection = Selection(self.task.tenant.partition, Memory.kind, agent, run)
        queries = [Query(selection, vector.values(self.embedder.space), (), _NEAREST) for vector in vectors]
        found = self.finder.nearest(self.view, Memory, queries, self.deadline)
        return [[memory for cosine, memory in near if cosine >= _LEAST_SIMILARITY] for near in found]

    def _with_merged_vectors(self, steps: list[Step]) -> list[Step]:
        try:
            vectors = iter(self.embed([step.merged.fact.embedded_text for step in steps if step.merged]))
        except DreamstoreError as error:
            log.warning("The merges of task %s fall back to ADD: %s", self.task.id, error)
            return [step.as_add("embedding_failed", "MERGE") if step.merged else step for step in steps]
        return [step.changed(merged=step.merged and step.merged.changed(vector=next(vectors))) for step in steps]

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        """An outage must not hold the memories back. A first try may only have had a request's few seconds."""
        try:
            yield
        except (Unavailable, Throttled) as error:
            if isinstance(error, Misconfigured) or (isinstance(error, OutOfTime) and self.task.claim.tries <= 1):
                raise
            self.failure = str(error)
