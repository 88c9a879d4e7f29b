"""Read-only files, made from a scope's live memories at each read, so that none can outlive what it shows."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from dreamstore.core.ids import derived_id
from dreamstore.core.scope import Scope
from dreamstore.core.wire import metadata_json
from dreamstore.features.files.markdown import Sheet, render
from dreamstore.features.files.reach import Address
from dreamstore.features.files.rows import SEQ_PER_MS, Content, File, Item
from dreamstore.features.memories.rows import Memory
from dreamstore.storage.tenants import TenantTransaction

MAX_MEMORIES = 2000
MAX_BYTES = 2_000_000


@dataclass(slots=True)
class Views:
    view: TenantTransaction
    rows_read: int = 0
    _sheets: dict[Scope, list[Sheet]] = field(default_factory=dict)

    def items(self, scope: Scope, prefix: str, after: str | None, batch: int) -> Iterator[Item]:
        return (self.file(scope, sheet) for sheet in self.sheets(scope) if sheet.path.startswith(prefix))

    def find(self, scope: Scope, address: Address) -> File | None:
        for sheet in self.sheets(scope):
            if sheet.path == address.path or self._id(scope, sheet) == address.item_id:
                return self.file(scope, sheet)
        return None

    def sheets(self, scope: Scope) -> list[Sheet]:
        if scope not in self._sheets:
            memories, complete = self._newest(scope)
            self._sheets[scope] = render(memories, complete=complete)
        return self._sheets[scope]

    def file(self, scope: Scope, sheet: Sheet) -> File:
        encoded = sheet.text.encode()
        sha256 = hashlib.sha256(encoded).hexdigest()
        return File(
            **self.view.birth(scope),
            id=self._id(scope, sheet),
            path=sheet.path,
            content=Content(text=sheet.text),
            sha256=sha256,
            size=len(encoded),
            seq=max(memory.cause.at_ms for memory in sheet.memories) * SEQ_PER_MS,
            version_id=f"fmver_{sha256[:26]}",
            created_ms=min(memory.created_ms for memory in sheet.memories),
        )

    def _id(self, scope: Scope, sheet: Sheet) -> str:
        return f"fmem_{derived_id(self.view.tenant.store, scope.fields, sheet.path)}"

    def _newest(self, scope: Scope) -> tuple[list[Memory], bool]:
        """Returns them oldest first, and whether they are all there are."""
        memories: list[Memory] = []
        size = 0
        rows = self.view.tenant.rows(Memory.kind, scope.agent, scope.run, descending=True)
        for memory in self.view.each(Memory, rows, batch=500):
            if len(memories) == MAX_MEMORIES or size >= MAX_BYTES:
                return memories[::-1], False
            memories.append(memory)
            added = len(memory.fact.text.encode()) + len(metadata_json(memory.fact.metadata).encode())
            size += added
            self.rows_read += 1 + added * MAX_MEMORIES // MAX_BYTES  # A large row costs what many small ones do.
        return memories[::-1], True
