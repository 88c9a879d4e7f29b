"""Dreams and their actions, as they are stored.

A Dream's own partition holds ids, counts and positions. All that a model wrote is in the tenant's partition,
where deletion and erasure reach it.
"""

from collections.abc import Sequence
from typing import Literal, Self

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Confinement, Scope, ScopePattern
from dreamstore.core.time import DAY_MS, SECOND_MS
from dreamstore.features.dreams.terms import (
    ActionStatus,
    ActionType,
    ApplyMode,
    DreamStatus,
    Effort,
    ScopeOutputMode,
    SkipReason,
    TaskType,
)
from dreamstore.features.ingest.budget import Usage
from dreamstore.features.memories.changes import Target
from dreamstore.features.memories.facts import Fact
from dreamstore.jobs.claims import Job
from dreamstore.ports.table import Key, Range
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.keys import Tenant, join
from dreamstore.storage.records import Record, Source, TenantRecord, Value

_PLAN_KEPT_MS = 90 * DAY_MS
_NUMBER_DIGITS = 6
_CONFIDENCE_STEPS = 10**9


class Options(Value):
    patterns: tuple[ScopePattern, ...]
    task_type: TaskType
    apply_mode: ApplyMode | None = None
    scope_output_mode: ScopeOutputMode
    confidence_thresholds: dict[str, float]
    min_timestamp: int | None = None
    max_timestamp: int | None = None
    max_sessions: int
    max_messages: int
    max_memories: int
    expanded_scope_limit: int
    instructions: str
    incremental: bool
    effort: Effort

    @property
    def promotes(self) -> bool:
        return self.scope_output_mode == "promote_scope"

    @property
    def resumes(self) -> bool:
        """Whether work starts at the watermarks. An explicit `minTimestamp` overrides them."""
        return self.incremental and self.min_timestamp is None

    def reach(self, scope: Scope) -> int | None:
        """How far a scope is compared: 0 within its run, 1 its agent, 2 its tenant. `None` if it is not selected."""
        furthest = 2 if self.promotes else 1  # Only a promotion brings two agents together.
        matching = (pattern for pattern in self.patterns if pattern.matches(scope))
        return max((min((pattern.agent, pattern.run).count(None), furthest) for pattern in matching), default=None)


class Dream(Job):
    kind = "dream"
    workflow = "dream"
    store_name: str
    options: Options
    status: DreamStatus = "queued"
    expansion: str | None = None
    """Names the rows of the one expansion that finished."""
    tenants: int = 0
    tenants_surveyed: int = 0
    batches: int = 0
    batches_planned: int = 0
    batches_failed: int = 0
    failures_in_a_row: int = 0
    actions: int = 0
    actions_weighed: int = 0
    """How many `safe_auto` has looked at."""
    tenants_finished: int = 0
    capped: bool = False
    """Whether a limit made it leave material."""
    scope_count: int = 0
    session_count: int = 0
    message_count: int = 0
    memory_count: int = 0
    statuses: dict[str, int] = {}  # noqa: RUF012  pydantic copies it.
    skip_reasons: dict[str, int] = {}  # noqa: RUF012
    rejected: dict[str, int] = {}  # noqa: RUF012
    usage: Usage = Usage()
    warnings: tuple[str, ...] = ()
    last_error: str = ""
    created_ms: int
    updated_ms: int

    @property
    def key(self) -> Key:
        return self.key_for(self.store, self.id)

    @staticmethod
    def key_for(store: str, dream_id: str) -> Key:
        return Key(join("job", store, dream_id), "head")

    def key_of(self, *fields: str | int) -> Key:
        return Key(self.key.partition, join(*fields))

    def rows(self, *fields: str | int, descending: bool = False) -> Range:
        return Range(self.key.partition, join(*fields), descending=descending)

    def is_within(self, confinement: Confinement) -> bool:
        return all(
            confinement.app in (None, pattern.app) and confinement.tenant in (None, pattern.tenant)
            for pattern in self.options.patterns
        )

    @property
    def moves_watermarks(self) -> bool:
        """Only an incremental Dream compares what it reads with what it leaves, so any other must leave nothing."""
        options = self.options
        is_whole = not self.capped and options.min_timestamp is None and options.max_timestamp is None
        return options.incremental or is_whole

    def having_left(self, warnings: Sequence[str]) -> Self:
        """Each warning tells of material that a limit kept out."""
        return self.changed(
            capped=self.capped or bool(warnings), warnings=tuple(dict.fromkeys((*self.warnings, *warnings)))
        )

    def action_id(self, number: int) -> str:
        """It ends in the action's number, so it needs no locator."""
        return derived_id(self.id, number)[:-_NUMBER_DIGITS] + f"{number:0{_NUMBER_DIGITS}x}"

    def action_key(self, action_id: str) -> Key | None:
        digits = action_id[-_NUMBER_DIGITS:]
        if digits.strip("0123456789abcdef") or self.action_id(int(digits, 16)) != action_id:
            return None
        return self.key_of(Action.kind, int(digits, 16))


class Listing(Record):
    """Puts a Dream on the list of its store or, with `tenant`, of one of its tenants."""

    kind = "dreamlist"
    store: str
    tenant: Tenant | None = None
    dream_id: str
    created_ms: int

    @property
    def key(self) -> Key:
        within = self.rows(self.store, self.tenant)
        return Key(within.partition, within.prefix + join(self.created_ms, self.dream_id))

    @staticmethod
    def rows(store: str, tenant: Tenant | None) -> Range:
        prefix = join("tenant", tenant.app, tenant.name) if tenant else join("all")
        return Range(join("dreams", store), prefix, descending=True)

    @classmethod
    def of(cls, dream: Dream, tenant: Tenant | None) -> Self:
        return cls(store=dream.store, tenant=tenant, dream_id=dream.id, created_ms=dream.created_ms)


class Mark(Value):
    """The sort keys of a scope's last processed turn and memory."""

    turn: str = ""
    memory: str = ""

    def furthest(self, other: Self) -> Self:
        return self.changed(turn=max(self.turn, other.turn), memory=max(self.memory, other.memory))


class Watermark(TenantRecord):
    """One mark for each reach: a run that was consolidated alone is still new to a Dream over all the runs."""

    kind = "watermark"
    task_type: TaskType
    marks: tuple[Mark, ...] = (Mark(), Mark(), Mark())

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.task_type)


class PlanRecord(Record):
    """A row in a Dream's own partition that only its stages read. It expires, so that schedules pile up none."""

    at: Key
    created_ms: int

    @property
    def expires_at(self) -> int:
        return (self.created_ms + _PLAN_KEPT_MS) // SECOND_MS

    @property
    def key(self) -> Key:
        return self.at


class Part(PlanRecord):
    """One of a Dream's tenants."""

    kind = "dreampart"
    tenant: Tenant


class Span(PlanRecord):
    """What a Dream reads of one scope. `end` becomes the watermark, unless a batch of it failed."""

    kind = "dreamspan"
    scope: Scope
    start: Mark
    end: Mark = Mark()
    failed: bool = False


class Batch(PlanRecord):
    """The input of one step of planning, which makes one model call at most."""

    kind = "dreambatch"
    work: Literal["duplicates", "related", "missed", "skills", "profile"]
    tenant: Tenant
    groups: tuple[tuple[str, ...], ...] = ()
    """The sort keys of memories."""
    turns: tuple[str, ...] = ()
    witnesses: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each of the turns, the ids of the memories, live or retired, that it made or repeated."""
    next_memory: int = 0
    """For an ADD: the survey saw none of its scope's memories from this number on."""


class Action(Record):
    """Stored twice: in the order of its making and, `ranked`, in the order of its confidence."""

    kind = "dreamaction"
    store: str
    dream_id: str
    number: int
    ranked: bool = False
    type: ActionType
    scope: Scope
    targets: tuple[Target, ...] = ()
    outdated_by: str | None = None
    """For a DELETE: the id of the memory that contradicts its target."""
    promoted: bool = False
    confidence: float
    findings: str | None = None
    """The sort key of the model's words for it. A merge of duplicates has none, and keeps a target's words."""
    finding: int = 0
    status: ActionStatus = "proposed"
    skipped_reason: SkipReason | None = None
    result_id: str | None = None
    applier: str | None = None
    applied_ms: int | None = None
    attempts: int = 0
    error: str | None = None
    created_ms: int
    updated_ms: int

    @property
    def key(self) -> Key:
        sort = join("rank", _doubt(self.confidence), self.number) if self.ranked else join(self.kind, self.number)
        return Key(Dream.key_for(self.store, self.dream_id).partition, sort)

    @property
    def tenant(self) -> Tenant:
        return Tenant.of(self.store, self.scope)


class Extract(Value):
    name: str
    description: str
    instructions: str


class Finding(Value):
    """A model's words for one action. The fact's metadata is left out, and is taken from its origin again."""

    reason: str = ""
    reason_is_own: bool = False
    """Whether the reason quotes no other memory, and so may stay with the result."""
    fact: Fact | None = None
    vector: StoredVector | None = None
    sources: tuple[Source, ...] = ()
    """The turns that it cites, if it has no targets."""
    witnesses: tuple[str, ...] = ()
    """For an ADD: the ids of the memories that those turns made or repeated."""
    extract: Extract | None = None


class Findings(TenantRecord):
    """One reply of the model. It may repeat anything in the prompt, so it goes when any of that goes."""

    kind = "findings"
    dream_id: str
    batch: int
    entries: tuple[Finding, ...] = ()
    shown: tuple[Source, ...] = ()
    next_memory: int = 0
    """That of the batch."""

    @property
    def key(self) -> Key:
        return self.tenant.key(self.kind, self.dream_id, self.batch)

    def provenance(self) -> Sequence[Source]:
        return self.shown


class Emission(TenantRecord):
    """Lists a skill or a profile under its tenant. Like an action, it is stored twice."""

    kind = "emit"
    type: ActionType
    dream_id: str
    number: int
    ranked: bool = False
    confidence: float
    subject: str
    """A digest. A later Dream's emission on the same subject supersedes this one."""
    superseded: bool = False
    created_ms: int

    @property
    def key(self) -> Key:
        within = self.rows(self.tenant, self.type, ranked=self.ranked)
        rank = join(_doubt(self.confidence)) if self.ranked else ""
        return Key(within.partition, within.prefix + rank + join(self.created_ms, self.dream_id, self.number))

    @classmethod
    def rows(cls, tenant: Tenant, action_type: str, *, ranked: bool = False, descending: bool = False) -> Range:
        return tenant.rows(cls.kind, action_type, "rank" if ranked else "time", descending=descending)

    @property
    def action_key(self) -> Key:
        return Key(Dream.key_for(self.store, self.dream_id).partition, join(Action.kind, self.number))


def _doubt(confidence: float) -> int:
    """Sorts the surest first."""
    return round((1 - confidence) * _CONFIDENCE_STEPS)
