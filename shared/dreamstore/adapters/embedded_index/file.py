"""The SQLite file that keeps the index's entries."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dreamstore.adapters.embedded_index.entries import Entry, entry_of
from dreamstore.core.errors import Misconfigured, Unavailable
from dreamstore.ports.models import EmbeddingSpace
from dreamstore.ports.search_index import Document

FORMAT = 1

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
"""

_SCHEMA = (
    "CREATE TABLE space (model TEXT NOT NULL, dimension INTEGER NOT NULL)",
    """CREATE TABLE documents (
        id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, kind TEXT NOT NULL, revision TEXT NOT NULL, ref TEXT NOT NULL,
        at_ms INTEGER NOT NULL, vector BLOB NOT NULL, terms BLOB NOT NULL, labels BLOB NOT NULL, UNIQUE (tenant, ref)
    )""",
    "CREATE INDEX shards ON documents (tenant, kind)",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(slots=True)
class Change:
    """What a write did to one kind of document, by row id. A removed id may be among the added ones again."""

    removed: list[int] = field(default_factory=list)
    added: dict[int, Entry] = field(default_factory=dict)


class IndexFile:
    """One connection, held briefly by one thread at a time, so that no reader ever keeps the log from being emptied."""

    def __init__(self, path: Path, space: EmbeddingSpace) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(space)
            except BaseException:
                self._connection.close()
                raise
        except (OSError, sqlite3.Error) as error:
            raise Misconfigured(f"cannot open the search index {path}: {error}") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def write(self, tenant: str, puts: Collection[Document], deletes: Collection[str]) -> dict[str, Change]:
        """Commit the puts, whose refs are distinct, and the deletes. Returns the changes by kind."""
        entries = [(document, entry_of(document)) for document in puts]
        changes: dict[str, Change] = defaultdict(Change)
        with self._connected() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            for ref in (*deletes, *(document.ref for document in puts)):
                found = connection.execute("SELECT id, kind FROM documents WHERE tenant = ? AND ref = ?", (tenant, ref))
                for row_id, kind in found.fetchall():
                    connection.execute("DELETE FROM documents WHERE id = ?", (row_id,))
                    changes[kind].removed.append(row_id)
            for document, entry in entries:
                row = (tenant, document.kind, document.revision, *entry)
                inserted = connection.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                assert inserted.lastrowid is not None
                changes[document.kind].added[inserted.lastrowid] = entry
        return changes

    def scrub(self) -> None:
        """Rewrite the file, as a row may have left copies when it moved between pages. Row ids stay as they are."""
        if emptied := self.empty_log():  # A rewrite passes through the log, where each try would add a whole copy.
            try:
                with self._connected() as connection:
                    connection.execute("VACUUM")
            finally:
                emptied = self.empty_log()
        if not emptied:
            raise Unavailable(f"another process is reading the search index {self._path.name}")

    def empty_log(self) -> bool:
        """`secure_delete` blanks a row's page, but the write-ahead log still holds that page's earlier versions."""
        with self._connected() as connection:
            [(blocked, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        return not blocked

    def entries(self, tenant: str, kind: str, after_id: int, limit: int) -> dict[int, Entry]:
        with self._connected() as connection:
            rows = connection.execute(
                "SELECT id, ref, at_ms, vector, terms, labels FROM documents"
                " WHERE tenant = ? AND kind = ? AND id > ? ORDER BY id LIMIT ?",
                (tenant, kind, after_id, limit),
            ).fetchall()
        return {row[0]: Entry._make(row[1:]) for row in rows}

    def revisions(self, tenant: str, refs: Collection[str]) -> dict[str, str]:
        select = "SELECT revision FROM documents WHERE tenant = ? AND ref = ?"
        with self._connected() as connection:
            return {ref: revision for ref in refs for (revision,) in connection.execute(select, (tenant, ref))}

    def refs(self, tenant: str, kind: str, after: str, limit: int) -> list[str]:
        # The plus keeps SQLite on the index that is in order of ref.
        select = "SELECT ref FROM documents WHERE tenant = ? AND ref > ? AND +kind = ? ORDER BY ref LIMIT ?"
        with self._connected() as connection:
            return [ref for (ref,) in connection.execute(select, (tenant, after, kind, limit))]

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection
            except sqlite3.Error as error:
                raise Unavailable(f"the search index {self._path} failed: {error}") from error

    def _prepare(self, space: EmbeddingSpace) -> None:
        self._connection.executescript(_SETUP)
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            (stored_format,) = connection.execute("PRAGMA user_version").fetchone()
            if not stored_format:
                for statement in _SCHEMA:
                    connection.execute(statement)
                connection.execute("INSERT INTO space VALUES (?, ?)", (space.model, space.dimension))
            elif stored_format != FORMAT:
                raise Misconfigured(
                    f"the search index {self._path} has format {stored_format}, but this version of Dreamstore reads"
                    f" format {FORMAT}; run the version that wrote it"
                )
            stored = EmbeddingSpace(*connection.execute("SELECT model, dimension FROM space").fetchone())
        if stored != space:
            raise Misconfigured(
                f"the search index {self._path} was built with {stored}, but the embedding model is now {space};"
                " run `dreamstore reindex`, or set DREAMSTORE_EMBEDDING_MODEL back to what it was"
            )
