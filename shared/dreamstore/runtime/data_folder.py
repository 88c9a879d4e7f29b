"""The folder in which a local server keeps everything. Only its owner may read it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from dreamstore.core.errors import Misconfigured
from dreamstore.core.secret import DeploymentSecret


class DataFolder:
    def __init__(self, path: Path | None) -> None:
        self.path = (path or user_data_path("dreamstore")).expanduser().absolute()
        self.table = self.path / "table.sqlite"
        self.audit = self.path / "audit.sqlite"
        self.index = self.path / "index.sqlite"

    def create(self) -> None:
        with self._errors():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def private(self, file: Path) -> Path:
        """Make the file if it is absent, for its owner alone: a folder that already existed may be open to all."""
        self.create()
        with self._errors():
            file.touch(0o600)
        return file

    def secret(self) -> DeploymentSecret:
        """Made at first use. Every key is derived from it, so a backup must include it."""
        self.create()
        with self._errors(), FileLock(self.path / "secret.lock"):
            file = self.path / "secret"
            if not file.exists():
                self.write_private(file.name, secrets.token_hex(32))
            value = file.read_text("utf-8-sig", errors="replace").strip()
            if not value or "\N{REPLACEMENT CHARACTER}" in value:
                raise Misconfigured(f"{file} is empty or damaged: restore it, or delete it and make new keys")
            return DeploymentSecret(value)

    def write_private(self, name: str, text: str) -> None:
        """The file appears whole or not at all."""
        draft = self.path / f"{name}.new"
        with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / name)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The system frees the lock when its process dies, so a crash leaves nothing to clear up."""
        self.create()
        lock = FileLock(self.path / "server.lock", blocking=False, thread_local=False)
        with self._errors():
            try:
                lock.acquire()
            except Timeout:
                raise Misconfigured(
                    f"another Dreamstore server is using {self.path}: stop it, or choose another --data-dir"
                ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Misconfigured(f"cannot use {self.path} as the data folder: {error.strerror}") from error
