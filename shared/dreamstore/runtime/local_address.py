"""How a local server tells its owner's commands where it listens, and which key is theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from dreamstore.core.errors import Misconfigured
from dreamstore.core.scope import Confinement
from dreamstore.features.access.keys import Credentials, create_key, list_keys
from dreamstore.features.access.rows import Role
from dreamstore.runtime.data_folder import DataFolder

if TYPE_CHECKING:
    from dreamstore.runtime.local import LocalWiring

_FILE = "address.json"
_LOCK = "address.lock"


class _Address(BaseModel):
    url: str
    key_id: str | None


class LocalServer(NamedTuple):
    url: str
    api_key: str | None


@contextmanager
def announced(wiring: "LocalWiring", url: str) -> Iterator[None]:
    """The address counts only while the lock is held: after a crash, another program may have the port."""
    address = _Address(url=url, key_id=None if wiring.settings.secret_arn else _owners_key(wiring))
    wiring.folder.write_private(_FILE, address.model_dump_json())
    with FileLock(wiring.folder.path / _LOCK, mode=0o600):
        yield


def running_server(folder: DataFolder) -> LocalServer | None:
    try:
        if not (folder.path / _FILE).exists() or not _is_held(folder) or not (address := _read(folder)):
            return None
    except OSError as error:
        raise Misconfigured(f"cannot read the data folder {folder.path}: {error.strerror}") from error
    key = Credentials.of(address.key_id, folder.secret()).api_key if address.key_id else None
    return LocalServer(address.url, key)


def _owners_key(wiring: "LocalWiring") -> str:
    """The same key from one start to the next, until it is revoked."""
    last = _read(wiring.folder)
    if last and last.key_id and any(key.id == last.key_id and not key.revoked_ms for key in list_keys(wiring.db)):
        return last.key_id
    return create_key(wiring.db, wiring.secret, Role.ADMIN, Confinement()).access_key_id


def _is_held(folder: DataFolder) -> bool:
    """The short wait tells a server from another command that is asking the same question."""
    try:
        with FileLock(folder.path / _LOCK, timeout=0.05, poll_interval=0.01, mode=0o600):
            return False
    except Timeout:
        return True


def _read(folder: DataFolder) -> _Address | None:
    try:
        return _Address.model_validate_json((folder.path / _FILE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
