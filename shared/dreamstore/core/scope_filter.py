"""The `filter` of lists and searches: an expression over a scope's fields. It can only narrow the request's `scope`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dreamstore.core.scope import DEFAULT, Scope
from dreamstore.core.wire import Request
from dreamstore.core.wire_scope import ScopeField

MAX_DEPTH = 8
MAX_LEAVES = 64
MAX_VALUES = 1000

_OPERANDS = {
    "and": {"conditions"},
    "or": {"conditions"},
    "not": {"condition"},
    "eq": {"field", "value"},
    "in": {"field", "values"},
    "exists": {"field"},
}


class ScopeFilter(Request):
    """Values are compared whole, and `*` is no wildcard here. A field exists unless it is `__default__`."""

    op: Literal["and", "or", "not", "eq", "in", "exists"]
    conditions: Annotated[list["ScopeFilter"], Field(min_length=1, max_length=MAX_LEAVES)] | None = None
    condition: "ScopeFilter | None" = None
    field: Literal["appId", "tenantId", "agentId", "runId", "scopeType"] | None = None
    value: ScopeField | None = None
    values: Annotated[list[ScopeField], Field(min_length=1, max_length=MAX_VALUES)] | None = None

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        given = {name for name, value in self if name != "op" and value is not None}
        if given != _OPERANDS[self.op]:
            raise ValueError(f"with the op {self.op!r} takes exactly {' and '.join(sorted(_OPERANDS[self.op]))}")
        if self._depth() > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
        if self._leaves() > MAX_LEAVES:
            raise ValueError(f"holds more than {MAX_LEAVES} comparisons")
        return self

    def admits(self, scope: Scope) -> bool:
        match self.op:
            case "and":
                return all(part.admits(scope) for part in self._parts())
            case "or":
                return any(part.admits(scope) for part in self._parts())
            case "not":
                return not any(part.admits(scope) for part in self._parts())
            case "exists":
                return self._field_of(scope) != DEFAULT
            case "in":
                return self._field_of(scope) in (self.values or ())
            case _:
                return self._field_of(scope) == self.value

    def _field_of(self, scope: Scope) -> str:
        named = {"appId": scope.app, "tenantId": scope.tenant, "agentId": scope.agent, "runId": scope.run}
        return named.get(str(self.field), "conversation")

    def _parts(self) -> list["ScopeFilter"]:
        return [self.condition] if self.condition else self.conditions or []

    def _depth(self) -> int:
        return 1 + max((part._depth() for part in self._parts()), default=0)

    def _leaves(self) -> int:
        return sum(part._leaves() for part in self._parts()) or 1


def admitted(scope_filter: ScopeFilter | None, scope: Scope) -> bool:
    return scope_filter is None or scope_filter.admits(scope)
