"""Which service to call, and with which key."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from dreamstore.client._transport import Unreachable
from dreamstore.core.errors import InvalidRequest


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str
    api_key: str = field(repr=False)
    """Empty if there is none."""
    is_local: bool = False

    def connect(self, timeout: float) -> httpx.Client:
        """With a transport of its own, httpx ignores the proxy variables, so no proxy sees the local key."""
        return httpx.Client(
            base_url=self.url, timeout=timeout, transport=httpx.HTTPTransport() if self.is_local else None
        )


def locate(url: str | None, api_key: str | None, data_dir: str | Path | None) -> Endpoint:
    """What is not given comes from the environment, and then from the server that runs on the data folder."""
    url = _checked_url(url or os.environ.get("DREAMSTORE_URL", ""))
    api_key = (api_key or os.environ.get("DREAMSTORE_API_KEY", "")).strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise InvalidRequest("the key holds characters that no key has")
    if url and api_key:
        return Endpoint(url, api_key)

    from dreamstore.runtime.data_folder import DataFolder
    from dreamstore.runtime.local_address import running_server

    path = data_dir or os.environ.get("DREAMSTORE_DATA_DIR")
    folder = DataFolder(Path(path) if path else None)
    local = running_server(folder)
    if local and url in ("", local.url):
        return Endpoint(local.url, api_key or local.api_key or "", is_local=True)
    if not url:
        raise Unreachable(
            f"no server is running on {folder.path}: start one with `dreamstore serve`, or set DREAMSTORE_URL"
        )
    return Endpoint(url, "")


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        if url and not ((parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host):
            raise InvalidRequest("the URL is not valid: it must start with http:// or https://, and name a host")
    except httpx.InvalidURL as error:
        raise InvalidRequest(f"the URL is not valid: {error}") from error
    return url
