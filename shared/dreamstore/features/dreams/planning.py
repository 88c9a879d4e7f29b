"""Planning one batch."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.core.scope import Scope
from dreamstore.features.dreams import consolidating, emitting, merging
from dreamstore.features.dreams.evidence import Evidence
from dreamstore.features.dreams.expanding import span_key
from dreamstore.features.dreams.ledger import Proposal, Released, advance, held, lapse, record_plan, write_all
from dreamstore.features.dreams.publishing import Outdated, publish
from dreamstore.features.dreams.rows import Batch, Dream, Options, Span
from dreamstore.features.indexing.finder import Finder
from dreamstore.features.indexing.indexer import Indexer
from dreamstore.features.ingest import budget
from dreamstore.features.ingest.asking import Asker, UnusableReply
from dreamstore.features.memories.rows import Memory
from dreamstore.features.memories.sameness import same_fact
from dreamstore.features.stores.operations import find_store
from dreamstore.ports.models import Embedder, LanguageModel
from dreamstore.storage.database import Database
from dreamstore.storage.keys import split
from dreamstore.storage.transaction import Transaction

BATCH_TRIES = 3
MAX_FAILURES_IN_A_ROW = 10

_ASKING = {
    "related": consolidating.consolidate,
    "missed": consolidating.find_missed,
    "skills": emitting.distil_skills,
    "profile": emitting.distil_profile,
}


@dataclass(frozen=True, slots=True)
class Planner:
    db: Database
    indexer: Indexer
    finder: Finder
    embedder: Embedder
    model: LanguageModel | None
    deadline: Deadline

    def plan_next_batch(self, dream: Dream) -> None:
        batch = self.db.view().get(Batch, dream.key_of(Batch.kind, dream.batches_planned))
        if batch is None:
            lapse(self.db, dream)
        if dream.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise Misconfigured(f"{dream.failures_in_a_row} batches failed in a row; the last: {dream.last_error}")
        if dream.claim.tries > BATCH_TRIES:
            self._fail(dream, batch, dream.claim.error or "a batch was cut short each time that it began")
            return
        evidence = Evidence.read(self.db.view_of(batch.tenant), batch)
        if batch.work == "duplicates" or not (evidence.groups if batch.groups else evidence.turns):
            merges = [merge for group in evidence.groups if (merge := _merge(group, dream.options))]
            self.db.transact(lambda tx: record_plan(tx, dream, merges))
            return
        self._rest_if_budget_is_spent(dream)
        try:
            with suppress(Outdated):  # The batch is still the next one, and is read again.
                self._ask(dream, batch, evidence)
        except UnusableReply as error:
            self._fail(dream, batch, str(error))

    def _ask(self, dream: Dream, batch: Batch, evidence: Evidence) -> None:
        if self.model is None:
            raise Misconfigured("this Dream began with a language model: set DREAMSTORE_LLM_PROVIDER again")
        asker = Asker(self.model, self.deadline)
        try:
            plan = _ASKING[batch.work](evidence, dream.options, asker)
        finally:
            budget.spend(self.db, dream.store, asker.usage)
            self.db.transact(lambda tx: _count_usage(tx, dream, asker.usage))
        plan = consolidating.embedded(plan, evidence, self.embedder, self.finder, self.deadline)
        if plan.proposals:
            publish(dream, plan, evidence, batch.next_memory, self.db, self.indexer, self.deadline)
        else:
            self.db.transact(lambda tx: record_plan(tx, dream, [], plan.rejected))

    def _rest_if_budget_is_spent(self, dream: Dream) -> None:
        store = find_store(self.db, dream.store_name, dream.store)
        if store is None:
            raise Released
        if until := budget.held_until(self.db, store):

            def rest(tx: Transaction) -> None:
                current = held(tx, dream.ref)
                claim = current.claim.resting_until(until).changed(error=budget.HELD_REASON)
                tx.put(current.changed(status="queued", claim=claim, updated_ms=tx.now_ms))

            self.db.transact(rest)
            raise Released

    def _fail(self, dream: Dream, batch: Batch, reason: str) -> None:
        """Move past the batch. Its scopes keep their watermarks, so the next Dream takes them up again."""
        refs = (ref for refs in (*batch.groups, batch.turns) for ref in refs)
        keys = {span_key(dream, Scope(batch.tenant.app, batch.tenant.name, *split(ref)[1:3])) for ref in refs}
        view = self.db.view()
        view.load(keys)
        write_all(self.db, dream.ref, [span.changed(failed=True) for key in keys if (span := view.get(Span, key))])

        def move_on(tx: Transaction) -> None:
            counts = {
                name: getattr(dream, name) + 1 for name in ("batches_planned", "batches_failed", "failures_in_a_row")
            }
            advance(tx, held(tx, dream.ref), last_error=reason, **counts)

        self.db.transact(move_on)


def _merge(group: Sequence[Memory], options: Options) -> Proposal | None:
    """The group was found earlier, so a memory in it may have been edited since."""
    targets: list[Memory] = []
    for memory in sorted(group, key=merging.recency):
        if all(same_fact(memory.fact, other.fact) for other in targets) and merging.metadata_fits([*targets, memory]):
            targets.append(memory)
    if len(targets) < 2:
        return None
    scope = merging.landing([memory.scope for memory in targets], options.promotes)
    promoted = options.promotes and any(memory.scope != scope for memory in targets)
    return Proposal("MERGE", scope, merging.duplicates_confidence(targets), targets, promoted)


def _count_usage(tx: Transaction, dream: Dream, usage: budget.Usage) -> None:
    if usage.calls and (current := tx.get(Dream, dream.key)):
        tx.put(current.changed(usage=current.usage + usage))
