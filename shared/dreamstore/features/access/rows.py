"""A key as it is stored. Its secret is derived from its id, and is in no table."""

from enum import StrEnum

from dreamstore.core.scope import Confinement
from dreamstore.ports.table import Key
from dreamstore.storage.keys import join
from dreamstore.storage.records import Record

KEYS = join("keys")


class Role(StrEnum):
    """Each may do all that those before it may."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class AccessKey(Record):
    kind = "key"
    id: str
    role: Role
    confinement: Confinement
    created_ms: int
    revoked_ms: int | None = None

    @property
    def key(self) -> Key:
        return self.key_for(self.id)

    @staticmethod
    def key_for(key_id: str) -> Key:
        return Key(KEYS, join(key_id))
