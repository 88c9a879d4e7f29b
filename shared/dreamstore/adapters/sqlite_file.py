"""The SQLite file under the table: its connections, its errors, and clearing it of deleted text."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from dreamstore.core.errors import DreamstoreError, Misconfigured, Throttled, Unavailable

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"DrmT")
BUSY_SECONDS = 10.0
MAX_IDLE_READERS = 8
_SCRUB_WAIT_MS = 250


class SqliteFile:
    """One connection writes, and readers borrow theirs from a pool, so none belongs to a thread.

    Without `durable`, a power cut may lose the last writes, though it never damages the file.
    """

    schema: ClassVar[Sequence[str]]

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self._path = path.absolute()
        self._scrub_request = self._path.with_name(f"{path.name}-scrub")
        self._durable = durable
        self._closed = False
        self._write_lock = threading.Lock()
        self._pool_lock = threading.Lock()
        self._idle_readers: list[sqlite3.Connection] = []
        self._frozen: sqlite3.Connection | None = None
        _create_private_file(self._path)
        with self._errors():
            self._writer = self._open_writer()

    def scrub_soon(self) -> None:
        """The request is an empty file, so that it outlives this process."""
        _create_private_file(self._scrub_request)

    @property
    def wants_scrub(self) -> bool:
        return self._scrub_request.exists()

    def scrub(self) -> bool:
        """Rewrite the file. `secure_delete` blanks a row, but not the copies that it left as it moved between pages.

        Reads go on meanwhile, and writes wait.
        """
        if not self.empty_log():  # A rewrite passes through the log, where each try would add a whole copy.
            return False
        try:
            with self._sole_writer() as db:
                _require_room(db, self._path)
                db.execute("VACUUM")
                self._scrub_request.unlink(missing_ok=True)  # Under the lock, so that no later deletion's is lost.
        finally:
            emptied = self.empty_log()
        return emptied

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Until the block ends, every read shows the table as it is now. For a process with one thread."""
        with self._reader() as db, db:
            db.execute("BEGIN")
            db.execute("SELECT 1 FROM entries LIMIT 1").fetchall()
            self._frozen = db
            try:
                yield
            finally:
                self._frozen = None

    def empty_log(self) -> bool:
        """Empty the write-ahead log. Until then, deleted text stays on disk in spite of `secure_delete`.

        Returns False if a long read was in the way; writers wait meanwhile, so it gives up soon.
        """
        with self._sole_writer(), closing(self._connect()) as db:
            db.execute(f"PRAGMA busy_timeout = {_SCRUB_WAIT_MS}")
            blocked, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not blocked

    def close(self) -> None:
        """Wait for the write in progress. A read in progress closes its own connection as it ends."""
        with self._write_lock, self._pool_lock:
            self._closed = True
            while self._idle_readers:
                self._idle_readers.pop().close()
            self._writer.close()

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        if self._frozen:
            with self._errors():
                yield self._frozen
            return
        with self._pool_lock:
            self._require_open()
            idle = self._idle_readers.pop() if self._idle_readers else None
        with self._errors():
            db = idle or self._connect()
            try:
                yield db
            finally:
                with self._pool_lock:
                    if self._closed or len(self._idle_readers) >= MAX_IDLE_READERS:
                        db.close()
                    else:
                        self._idle_readers.append(db)

    @contextmanager
    def _sole_writer(self) -> Iterator[sqlite3.Connection]:
        if not self._write_lock.acquire(timeout=BUSY_SECONDS):
            raise Throttled(f"the database {self._path.name} is busy with other writes")
        try:
            self._require_open()
            with self._errors():
                yield self._writer
        finally:
            self._write_lock.release()

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable(f"the database {self._path.name} is closed")

    def _connect(self) -> sqlite3.Connection:
        # `mode=rw` fails if the file has been removed, where the default would make an empty one.
        db = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        with _closed_on_failure(db):
            db.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            # On macOS a plain fsync leaves the data in the drive's cache.
            db.execute(f"PRAGMA {'fullfsync' if self._durable else 'checkpoint_fullfsync'} = ON")
            db.execute("PRAGMA secure_delete = ON")
        return db

    def _open_writer(self) -> sqlite3.Connection:
        db = self._connect()
        with _closed_on_failure(db):
            if self._is_blank(db):
                with transaction(db):
                    if self._is_blank(db):  # Another process may have got there first.
                        for statement in self.schema:
                            db.execute(statement)
                        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            _use_write_ahead_log(db)
        return db

    def _is_blank(self, db: sqlite3.Connection) -> bool:
        """Tell a new file from one of ours, and refuse any other before anything is written to it."""
        application, version, objects = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or version or objects):
            return True
        if application != APPLICATION_ID:
            raise _not_our_database(self._path)
        if version > FORMAT_VERSION:
            raise Misconfigured(
                f"{self._path} has format version {version}, and this Dreamstore reads up to {FORMAT_VERSION}: "
                "upgrade Dreamstore"
            )
        return False

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if translated := _translate(error, self._path):
                raise translated from error
            raise


def _create_private_file(path: Path) -> None:
    """SQLite would make a file that everyone can read. Its log takes the permissions of this one."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # An existing file must not be opened: closing it would drop the POSIX locks that this process holds on it.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise Misconfigured(f"cannot create {path} ({error.strerror}): choose a folder that you can write") from error
    except OSError as error:
        raise Unavailable(f"cannot create {path}: {error.strerror}") from error


def _require_room(db: sqlite3.Connection, path: Path) -> None:
    """A rewrite makes a temporary copy and another in the log. Filling the disk with them would fail other writes."""
    [(used,)] = db.execute(
        "SELECT (page_count - freelist_count) * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchall()
    if shutil.disk_usage(path.parent).free < 2 * used:
        raise Unavailable(f"the disk is too full: rewriting {path.name} needs {2 * used // 10**6 + 1} MB free")


def _result_code(error: BaseException) -> int:
    """The low byte is the primary code. Errors of the sqlite3 module's own have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _translate(error: sqlite3.DatabaseError, path: Path) -> DreamstoreError | None:
    match _result_code(error):
        case sqlite3.SQLITE_NOTADB:
            return _not_our_database(path)
        case sqlite3.SQLITE_CORRUPT:
            return Misconfigured(f"{path} is damaged: restore it from a backup")
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return Misconfigured(f"{path} is read-only: allow writing to it and to its folder")
        case sqlite3.SQLITE_CANTOPEN:
            return Unavailable(f"cannot open {path}: check that it is a file which you can read and write")
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_PROTOCOL:
            return Throttled(f"the database {path.name} is locked by another process")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_NOLFS:
            return Unavailable(f"cannot use the database {path.name}: {error}")
    return None


def _not_our_database(path: Path) -> Misconfigured:
    return Misconfigured(f"{path} is not a Dreamstore database: move it away, or choose another folder")


# SQLite does not wait for the lock that this needs, so processes that open a new file together must retry.
@retry(
    retry=retry_if_exception(lambda error: _result_code(error) == sqlite3.SQLITE_BUSY),
    wait=wait_random(0.001, 0.02),
    stop=stop_after_delay(BUSY_SECONDS),
    reraise=True,
)
def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA journal_mode = WAL").fetchall()


@contextmanager
def _closed_on_failure(db: sqlite3.Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        db.close()
        raise


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield
