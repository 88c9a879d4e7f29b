"""How fields become keys. Each field ends in a character that none may hold, so `t1` is no prefix of `t10`."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from dreamstore.core.scope import Scope, ScopePattern
from dreamstore.ports.table import Key, Range

END = "\x01"


def join(*fields: str | int) -> str:
    """Numbers are written at one width, so that they sort by value."""
    return "".join(f"{field:016x}{END}" if isinstance(field, int) else field + END for field in fields)


def split(joined: str) -> list[str]:
    return joined.split(END)[:-1]


def known_prefix(*fields: str | None) -> str:
    """The key prefix of the fields before the first wildcard."""
    return join(*(str(field) for field in takewhile(lambda field: field is not None, fields)))


@dataclass(frozen=True, slots=True)
class Tenant:
    """The owner of a partition. `store` is the store's unique id, so a name that is used again starts empty."""

    store: str
    app: str
    name: str

    @classmethod
    def of(cls, store: str, scope: Scope | ScopePattern) -> Self:
        if scope.app is None or scope.tenant is None:
            raise ValueError("a wildcard names no one tenant")
        return cls(store, scope.app, scope.tenant)

    @property
    def partition(self) -> str:
        return join("tenant", self.store, self.app, self.name)

    def key(self, *fields: str | int) -> Key:
        return Key(self.partition, join(*fields))

    def rows(self, *fields: str | None, descending: bool = False) -> Range:
        return Range(self.partition, known_prefix(*fields), descending=descending)
