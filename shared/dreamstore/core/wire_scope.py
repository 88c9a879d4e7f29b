"""A scope as requests spell it. Each way of reading one takes the key's confinement, so none can skip it."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.scope import DEFAULT, WILDCARD, Confinement, Scope, ScopePattern
from dreamstore.core.wire import Reply, Request, max_bytes

_NAMES = ("appId", "tenantId", "agentId", "runId")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("must not hold control characters")
    return text


ScopeField = Annotated[str, max_bytes(128), AfterValidator(_printable)]


class ScopeInput(Request):
    """Up to 128 bytes a field. Where a field is optional, a missing or blank one stands for `__default__`."""

    app_id: ScopeField = ""
    tenant_id: ScopeField = ""
    agent_id: ScopeField = ""
    run_id: ScopeField = ""

    @property
    def fields(self) -> tuple[str, str, str, str]:
        return self.app_id, self.tenant_id, self.agent_id, self.run_id

    def for_write(self, confinement: Confinement) -> Scope:
        return self._read(confinement, required=1, exact=4).spelled()

    def complete(self, confinement: Confinement, name: str = "scope") -> Scope:
        return self._read(confinement, required=4, exact=4, name=name).spelled()

    def in_one_tenant(self, confinement: Confinement) -> ScopePattern:
        return self._read(confinement, required=1, exact=2)

    def in_named_tenant(self, confinement: Confinement) -> ScopePattern:
        return self._read(confinement, required=2, exact=2)

    def pattern(self, confinement: Confinement) -> ScopePattern:
        return self._read(confinement, required=0, exact=0)

    def _read(self, confinement: Confinement, *, required: int, exact: int, name: str = "scope") -> ScopePattern:
        """The first `required` fields must be given, and the first `exact` may not be wildcards."""
        values: list[str | None] = []
        for position, (field, value) in enumerate(zip(_NAMES, self.fields, strict=True)):
            if not value and position < required:
                raise InvalidRequest(f"{name}.{field} is required")
            if value == WILDCARD and position < exact:
                raise InvalidRequest(f"{name}.{field} cannot be the wildcard * in this operation")
            if None in values and value not in ("", WILDCARD):
                raise InvalidRequest(f"{name}.{field} follows a wildcard, so it must be * or omitted")
            values.append(None if value == WILDCARD or None in values else value or DEFAULT)
        return confinement.narrow(ScopePattern(*values))


class ScopeView(Reply):
    app_id: str
    tenant_id: str
    agent_id: str
    run_id: str

    @classmethod
    def of(cls, scope: Scope | ScopePattern) -> Self:
        app, tenant, agent, run = (field or WILDCARD for field in scope.fields)
        return cls(app_id=app, tenant_id=tenant, agent_id=agent, run_id=run)
