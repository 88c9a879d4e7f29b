"""The turns and memories that a Dream has yet to process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from dreamstore.core.scope import Scope
from dreamstore.core.time import within
from dreamstore.features.dreams.rows import Mark, Options, Watermark
from dreamstore.features.memories.rows import Memory, Turn
from dreamstore.features.stores.rows import ScopeRecord
from dreamstore.ports.table import Range
from dreamstore.storage.database import Database
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import TenantRecord

R = TypeVar("R", bound=TenantRecord)

_LARGEST_PAGE = 200


@dataclass(frozen=True, slots=True)
class Pending:
    """A scope with material to process."""

    oldest_ms: int
    scope: Scope
    start: Mark
    is_session: bool
    """Whether it has messages to process."""


@dataclass(frozen=True, slots=True)
class Material:
    db: Database
    tenant: Tenant
    options: Options

    def pending(self) -> list[Pending]:
        """A memory Dream has nothing to do if all that is new is the work of earlier ones."""
        marks = self.watermarks() if self.options.resumes else {}
        found, is_news = [], not self.options.resumes or self.options.task_type != "memory"
        for record in self.selected(ScopeRecord):
            start = marks.get(record.scope, Mark())
            turn = next(filter(self.in_range, self.turns(record.scope, start)), None)
            memory = next(filter(self.in_range, self.memories(record.scope, start)), None)
            if times := [*([turn.at_ms] if turn else []), *([memory.created_ms] if memory else [])]:
                found.append(Pending(min(times), record.scope, start, turn is not None))
                is_news = is_news or turn is not None or self._has_news(record.scope, start)
        return found if is_news else []

    def watermarks(self) -> dict[Scope, Mark]:
        own = (mark for mark in self.selected(Watermark) if mark.task_type == self.options.task_type)
        return {mark.scope: mark.marks[self.options.reach(mark.scope) or 0] for mark in own}

    def turns(self, scope: Scope, start: Mark) -> Iterator[Turn]:
        """A profile is drawn from memories alone."""
        return iter(()) if self.options.task_type == "profile" else self._after(Turn, scope, start.turn)

    def memories(self, scope: Scope, start: Mark) -> Iterator[Memory]:
        """Skills are drawn from messages alone."""
        return iter(()) if self.options.task_type == "skill" else self._after(Memory, scope, start.memory)

    def in_range(self, record: Turn | Memory) -> bool:
        times = [source.at_ms for source in record.provenance()] or [record.at_ms]
        return any(within(at_ms, self.options.min_timestamp, self.options.max_timestamp) for at_ms in times)

    def selected(self, kind: type[R]) -> Iterator[R]:
        """The tenant's records of one kind in the Dream's scopes."""
        app, name = self.tenant.app, self.tenant.name
        own = {(p.agent, p.run) for p in self.options.patterns if p.app in (None, app) and p.tenant in (None, name)}
        ranges = [self.tenant.rows(kind.kind, *fields) for fields in own]
        for rows in sorted(ranges, key=lambda rows: rows.prefix):
            if not any(rows != wider and rows.prefix.startswith(wider.prefix) for wider in ranges):
                yield from self.stream(kind, rows, _LARGEST_PAGE)

    def stream(self, kind: type[R], rows: Range, page: int = _LARGEST_PAGE) -> Iterator[R]:
        """Holds one page at a time, and pages grow as the caller keeps reading."""
        while True:
            view = self.db.view_of(self.tenant)
            keys, more = view.keys(rows, page)
            yield from filter(None, (view.get(kind, key) for key in keys))
            if not more:
                return
            rows, page = replace(rows, after=keys[-1].sort), min(page * 4, _LARGEST_PAGE)

    def _after(self, kind: type[R], scope: Scope, after: str) -> Iterator[R]:
        return self.stream(kind, replace(self.tenant.rows(kind.kind, scope.agent, scope.run), after=after or None), 2)

    def _has_news(self, scope: Scope, start: Mark) -> bool:
        return any(memory.cause.by not in ("dream", "undo") for memory in self.memories(scope, start))
