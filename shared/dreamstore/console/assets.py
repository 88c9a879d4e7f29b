"""The console's files, and the headers that confine them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath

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
    "cache-control": "no-cache",  # Or an upgrade could leave a browser with a mixture of old and new modules.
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
    assets = {
        f"console/{file.name}": Asset(_HEADERS | {"content-type": f"{media_type}; charset=utf-8"}, file.read_bytes())
        for file in files(__package__).joinpath("static").iterdir()
        if (media_type := _MEDIA_TYPES.get(PurePosixPath(file.name).suffix))
    }
    return assets | {"console": assets["console/index.html"]}
