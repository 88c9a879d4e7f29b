"""What a path may be, and how one fits in a key."""

import unicodedata

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.ids import derived_id

MAX_PATH_BYTES = 1024
_HEAD_BYTES = 700  # A sort key holds 1,024, of which the kind, the agent, the run and a hash take up to 300.


def file_path(given: str, field: str, *, add_slash: bool) -> str:
    path = _rooted(given, field, add_slash=add_slash)
    if path.endswith("/"):
        raise InvalidRequest(f"{field} must name a file, so it cannot be empty or end with /")
    _check_segments(path, field)
    return path


def directory(given: str) -> str:
    """A `pathPrefix` of the current form."""
    path = _rooted(given or "/", "pathPrefix", add_slash=False)
    if not path.endswith("/"):
        raise InvalidRequest("pathPrefix must start and end with /")
    _check_segments(path[:-1], "pathPrefix")
    return path


def free_prefix(given: str) -> str:
    """A `pathPrefix` of the original form, which may stop inside a name."""
    path = _rooted(given, "pathPrefix", add_slash=True)
    _check_segments(path.rpartition("/")[0], "pathPrefix")
    return path


def child_of(parent: str, path: str) -> str:
    """The file or directory directly under `parent` that `path` lies in."""
    name, slash, _ = path.removeprefix(parent).partition("/")
    return parent + name + slash


def head(path: str) -> str:
    """As much of a path as a key spells out. Heads sort as their paths do, apart from ties."""
    size = 0
    for position, character in enumerate(path):
        size += len(character.encode())
        if size >= _HEAD_BYTES:
            return path[: position + 1]
    return path


def in_key(path: str) -> str:
    return path if len(path.encode()) < _HEAD_BYTES else head(path) + derived_id(path)


def _rooted(given: str, field: str, *, add_slash: bool) -> str:
    path = unicodedata.normalize("NFC", given)
    if not path.startswith("/"):
        if not add_slash:
            raise InvalidRequest(f"{field} must start with /")
        path = "/" + path
    if (size := len(path.encode())) > MAX_PATH_BYTES:
        raise InvalidRequest(f"{field} is {size} bytes of UTF-8, over the limit of {MAX_PATH_BYTES}")
    return path


def _check_segments(path: str, field: str) -> None:
    if {"", ".", ".."}.intersection(path.split("/")[1:]):
        raise InvalidRequest(f"{field} must not hold an empty segment, . or ..")
