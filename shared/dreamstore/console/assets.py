"""The console's files, and the headers that confine them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import PurePosixPath

_PAGE = "index.html"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class Asset:
    headers: Mapping[str, str]
    body: bytes


def console_asset(path: str) -> Asset | None:
    """The path, without its outer slashes, is only ever a key: it never reaches the file system."""
    return _assets().get(path)


@cache
def _assets() -> dict[str, Asset]:
    """The page names the other files by a digest of them all, so a browser can keep them and never mixes two versions.

    On AWS each file is a request that counts against the gateway's rate limit.
    """
    bodies = {
        file.name: file.read_bytes()
        for file in files(__package__).joinpath("static").iterdir()
        if PurePosixPath(file.name).suffix in _MEDIA_TYPES
    }
    folder = f"console/{sha256(repr(sorted(bodies.items())).encode()).hexdigest()[:12]}"
    page = bodies.pop(_PAGE).replace(b"{folder}", folder.encode())
    kept = {f"{folder}/{name}": _asset(name, body, "max-age=31536000, immutable") for name, body in bodies.items()}
    return kept | {"console": _asset(_PAGE, page, "no-cache")}


def _asset(name: str, body: bytes, caching: str) -> Asset:
    media_type = _MEDIA_TYPES[PurePosixPath(name).suffix]
    return Asset(_HEADERS | {"content-type": f"{media_type}; charset=utf-8", "cache-control": caching}, body)
