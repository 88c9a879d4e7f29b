"""Files and their versions, as they are stored. Contents lie apart from what listings read."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Literal, Self

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import WILDCARD, Scope
from dreamstore.features.files import paths
from dreamstore.features.files.digests import opening
from dreamstore.jobs.claims import Job
from dreamstore.ports.table import Key
from dreamstore.storage.indexed import IndexedRecord
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import Locator, TenantRecord, Value

ITEM = "item"
SEQ_PER_MS = 1000

Operation = Literal["created", "modified", "deleted"]

_MAX_ESCAPED_BYTES = 300_000
_VERSION_ID = re.compile(r"fmver_([0-9a-f]{12})([0-9a-f]{14})")


class Content(Value):
    text: str
    is_base64: bool = False
    """JSON spells a control character in six bytes, so a file full of them would not fit in a row."""

    @classmethod
    def of(cls, text: str) -> Self:
        if len(json.dumps(text, ensure_ascii=False).encode()) <= _MAX_ESCAPED_BYTES:
            return cls(text=text)
        return cls(text=base64.b64encode(text.encode()).decode(), is_base64=True)

    def read(self) -> str:
        return base64.b64decode(self.text).decode() if self.is_base64 else self.text


class Item(TenantRecord):
    """All that is known of a file but its content."""

    id: str
    path: str
    sha256: str
    size: int
    seq: int
    version_id: str
    created_ms: int
    generation: int = 0
    """How many ranged deletes the tenant had asked for when this was written. Only a later one removes it."""

    @property
    def key(self) -> Key:
        return self.key_for(self.store, self.scope, self.path)

    @classmethod
    def key_for(cls, store: str, scope: Scope, path: str) -> Key:
        partition, sort = cls.key_in(store, scope)
        return Key(partition, sort + paths.in_key(path))


class File(Item):
    """Complete in one row, so that a reader never pairs one version's digest with another's content."""

    kind = "file"
    content: Content

    def locators(self) -> Sequence[Key]:
        return [Locator.key_for(self.store, ITEM, self.id)]

    @property
    def entry(self) -> "Entry":
        return Entry(**{name: value for name, value in self if name != "content"})


class Entry(Item):
    """A file as a listing reads it."""

    kind = "entry"


class Digest(IndexedRecord):
    """A file as a search reads it."""

    kind = "digest"
    id: str
    path: str
    seq: int
    text: str
    """The file's opening, and then the words that the rest adds."""

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.id)

    @property
    def embedded_text(self) -> str:
        return opening(self.text)

    @property
    def search_text(self) -> str:
        return f"{self.path} {self.text}"

    @property
    def labels(self) -> Mapping[str, str]:
        return {}

    @property
    def at_ms(self) -> int:
        return self.seq // SEQ_PER_MS


class Change(TenantRecord):
    """One version of a file, without its content."""

    item_id: str
    seq: int
    operation: Operation
    path: str
    sha256: str = ""
    size: int = 0
    session_id: str = ""
    generation: int
    redacted_ms: int | None = None
    redacted_by: str = ""

    @property
    def id(self) -> str:
        return version_id(self.scope, self.seq)

    @property
    def copies(self) -> tuple["Version", "ItemVersion"]:
        return Version(**dict(self)), ItemVersion(**dict(self))

    @property
    def body_key(self) -> Key:
        return VersionBody.key_in(self.store, self.scope, self.seq)


class Version(Change):
    """In the order of its scope's history."""

    kind = "ver"

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.seq)


class ItemVersion(Change):
    """The same again, in the order of its file's history."""

    kind = "itemver"

    @property
    def key(self) -> Key:
        return self.tenant.key(self.kind, self.item_id, self.seq)


class VersionBody(TenantRecord):
    kind = "body"
    seq: int
    content: Content

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope, self.seq)


class Folder(TenantRecord):
    """Every write to a scope's files rewrites this, which makes the quota and the sequence exact."""

    kind = "folder"
    files: int = 0
    last_seq: int = 0

    @property
    def key(self) -> Key:
        return self.key_in(self.store, self.scope)


class Generation(TenantRecord):
    """Counts a tenant's ranged deletes, and so tells what came before one with no help from a clock."""

    kind = "generation"
    number: int

    @property
    def key(self) -> Key:
        return self.key_for(self.tenant)

    @classmethod
    def key_for(cls, tenant: Tenant) -> Key:
        return tenant.key(cls.kind)

    @staticmethod
    def scope_for(tenant: Tenant) -> Scope:
        return Scope(tenant.app, tenant.name, WILDCARD, WILDCARD)


class RangedDelete(Job, TenantRecord):
    """The removal of files, their versions or both, in all the runs of one agent or of every agent."""

    kind = "unlink"
    workflow = "unlink"
    generation: int
    prefix: str = "/"
    session_id: str = ""
    removing: Literal["files", "versions", "traces"]
    keeps_versions: bool
    after: str | None = None

    @property
    def key(self) -> Key:
        return self.tenant.key(self.kind, self.id)


def version_id(scope: Scope, seq: int) -> str:
    return f"fmver_{_scope_tag(scope)}{seq:014x}"


def seq_in(version: str, scope: Scope) -> int | None:
    """The sequence number that an id spells, if it is the id of one of this scope's versions."""
    parts = _VERSION_ID.fullmatch(version)
    return int(parts[2], 16) if parts and parts[1] == _scope_tag(scope) else None


def _scope_tag(scope: Scope) -> str:
    """Without the store, so that an import keeps the ids."""
    return derived_id(scope.fields)[:12]
