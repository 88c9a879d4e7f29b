"""The one way to change a file. Its rows, its version and its scope's counters commit together."""

import hashlib
from dataclasses import dataclass
from typing import Self

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import PathExists, PayloadTooLarge, QuotaExceeded
from dreamstore.core.ids import new_id
from dreamstore.core.scope import Scope
from dreamstore.features.files.digests import digest_text, opening
from dreamstore.features.files.limits import MAX_CONTENT_BYTES, MAX_FILES
from dreamstore.features.files.rows import (
    SEQ_PER_MS,
    Change,
    Content,
    Digest,
    Entry,
    File,
    Folder,
    Generation,
    Item,
    Operation,
    VersionBody,
    version_id,
)
from dreamstore.features.stores.rows import ScopeRecord
from dreamstore.features.stores.scopes import enter_scope
from dreamstore.ports.models import Embedder
from dreamstore.ports.table import Key
from dreamstore.storage.indexed import StoredVector
from dreamstore.storage.tenants import TenantTransaction


@dataclass(frozen=True, slots=True)
class Draft:
    """New content, with all that is slow to derive from it, so that a retried transaction need not."""

    content: Content
    sha256: str
    size: int
    digest: str
    vector: StoredVector

    @classmethod
    def of(cls, text: str, embedder: Embedder, deadline: Deadline) -> Self:
        encoded = text.encode()
        if len(encoded) > MAX_CONTENT_BYTES:
            raise PayloadTooLarge(f"content is {len(encoded)} bytes of UTF-8, over the limit of {MAX_CONTENT_BYTES}")
        [vector] = embedder.embed_documents([opening(text)], deadline)
        sha256 = hashlib.sha256(encoded).hexdigest()
        return cls(Content.of(text), sha256, len(encoded), digest_text(text), StoredVector.of(vector, embedder.space))


def generation_of(tx: TenantTransaction) -> int:
    generation = tx.get(Generation, Generation.key_for(tx.tenant))
    return generation.number if generation else 0


class Editor:
    """Changes one scope's files in one transaction."""

    def __init__(self, tx: TenantTransaction, scope: Scope, session_id: str, generation: int | None = None) -> None:
        """A ranged delete gives its own `generation`: what it does was asked for before any later one."""
        self._tx, self._store, self._scope, self._session_id = tx, tx.tenant.store, scope, session_id
        self._folder_key = Folder.key_in(self._store, scope)
        tx.load([self._folder_key, Generation.key_for(tx.tenant), ScopeRecord.key_for(self._store, scope)])
        self._generation = generation_of(tx) if generation is None else generation

    def create(self, path: str, draft: Draft) -> File:
        if self._at(path):
            raise PathExists("a file already exists at path")
        if self._folder.files >= MAX_FILES:
            raise QuotaExceeded(f"this scope holds {MAX_FILES} files, which is the limit")
        enter_scope(self._tx, self._scope)
        return self._write(f"fmem_{new_id()}", path, draft, None)

    def update(self, file: File, path: str, draft: Draft | None, *, overwrite: bool) -> File:
        """A change that changes nothing adds no version."""
        if path == file.path and (draft is None or draft.sha256 == file.sha256):
            return file
        self._tx.load(self._keys(file))
        if path != file.path and (displaced := self._at(path)):
            if not overwrite:
                raise PathExists("a file already exists at the destination: set overwrite to replace it")
            self.delete(displaced)
        if draft is None:
            digest = self._tx.get(Digest, Digest.key_in(self._store, self._scope, file.id))
            if digest is None:  # Deleted since the file was read, so this commit will be refused and tried again.
                self._tx.put(file)
                return file
            draft = Draft(file.content, file.sha256, file.size, digest.text, digest.vector)
        for key in self._keys(file):
            self._tx.delete(key)
        return self._write(file.id, path, draft, file.created_ms)

    def delete(self, item: Item, *, recorded: bool = True) -> None:
        self._tx.load(self._keys(item))
        for key in self._keys(item):
            self._tx.delete(key)
        seq = self._next_seq(added_files=-1)
        if recorded:
            self._record(item.id, seq, "deleted", item.path)

    @property
    def _folder(self) -> Folder:
        return self._tx.get(Folder, self._folder_key) or Folder(**self._tx.birth(self._scope))

    def _at(self, path: str) -> File | None:
        key = File.key_for(self._store, self._scope, path)
        self._tx.load([key, Entry.key_for(self._store, self._scope, path)])
        return self._tx.get(File, key)

    def _keys(self, item: Item) -> list[Key]:
        return [
            File.key_for(self._store, self._scope, item.path),
            Entry.key_for(self._store, self._scope, item.path),
            Digest.key_in(self._store, self._scope, item.id),
        ]

    def _next_seq(self, added_files: int) -> int:
        """Microseconds, unless this clock is behind the last writer's."""
        folder = self._folder
        seq = max(self._tx.now_ms * SEQ_PER_MS, folder.last_seq + 1)
        self._tx.put(folder.changed(files=folder.files + added_files, last_seq=seq))
        return seq

    def _write(self, item_id: str, path: str, draft: Draft, created_ms: int | None) -> File:
        birth = self._tx.birth(self._scope)
        seq = self._next_seq(added_files=int(created_ms is None))
        file = File(
            **birth,
            id=item_id,
            path=path,
            content=draft.content,
            sha256=draft.sha256,
            size=draft.size,
            seq=seq,
            version_id=version_id(self._scope, seq),
            created_ms=seq // SEQ_PER_MS if created_ms is None else created_ms,
            generation=self._generation,
        )
        self._tx.put(file)
        self._tx.put(file.entry)
        self._tx.put(Digest(**birth, id=item_id, path=path, seq=seq, text=draft.digest, vector=draft.vector))
        self._tx.put(VersionBody(**birth, seq=seq, content=draft.content))
        self._record(item_id, seq, "created" if created_ms is None else "modified", path, draft.sha256, draft.size)
        return file

    def _record(self, item_id: str, seq: int, operation: Operation, path: str, sha256: str = "", size: int = 0) -> None:
        change = Change(
            **self._tx.birth(self._scope),
            item_id=item_id,
            seq=seq,
            operation=operation,
            path=path,
            sha256=sha256,
            size=size,
            session_id=self._session_id,
            generation=self._generation,
        )
        for copy in change.copies:
            self._tx.put(copy)
