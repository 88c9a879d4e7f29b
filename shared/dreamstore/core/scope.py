"""Who owns a record, and which owners a request or a key may reach."""

from dataclasses import dataclass

from dreamstore.core.errors import Forbidden

DEFAULT = "__default__"
WILDCARD = "*"


@dataclass(frozen=True, slots=True, order=True)
class Scope:
    app: str
    tenant: str
    agent: str
    run: str

    @property
    def fields(self) -> tuple[str, str, str, str]:
        return self.app, self.tenant, self.agent, self.run

    @property
    def conversation_key(self) -> str:
        """For display only: a field may itself hold a slash."""
        return "/".join(self.fields)


@dataclass(frozen=True, slots=True)
class ScopePattern:
    """`None` matches anything."""

    app: str | None = None
    tenant: str | None = None
    agent: str | None = None
    run: str | None = None

    @property
    def fields(self) -> tuple[str | None, str | None, str | None, str | None]:
        return self.app, self.tenant, self.agent, self.run

    def matches(self, scope: Scope) -> bool:
        return all(wanted in (None, value) for wanted, value in zip(self.fields, scope.fields, strict=True))

    def spelled(self) -> Scope:
        return Scope(*(field or WILDCARD for field in self.fields))


@dataclass(frozen=True, slots=True)
class Confinement:
    """The part of the service that a key may reach. `None` is no limit."""

    store: str | None = None
    app: str | None = None
    tenant: str | None = None

    def admits(self, scope: Scope) -> bool:
        return self.app in (None, scope.app) and self.tenant in (None, scope.tenant)

    def narrow(self, pattern: ScopePattern) -> ScopePattern:
        """Shrink wildcards to what the key may see. Naming anything else is refused."""
        for name, allowed, asked in (("appId", self.app, pattern.app), ("tenantId", self.tenant, pattern.tenant)):
            if allowed and asked and allowed != asked:
                raise Forbidden(f"this key is confined to the {name} {allowed!r}")
        return ScopePattern(self.app or pattern.app, self.tenant or pattern.tenant, pattern.agent, pattern.run)
