"""Page tokens. They are encrypted, as a position may name a tenant that the caller may not see."""

import base64
import json
import os
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.secret import DeploymentSecret

T = TypeVar("T")
_NONCE_BYTES = 12


class Position(NamedTuple):
    """Where a listing goes on: in which of its sections, and past which sort key."""

    section: str = ""
    after: str | None = None


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    next: Position | None


class Pager:
    """Reads and issues the tokens of one query, which no other query can read."""

    def __init__(self, secret: DeploymentSecret, query: str, token: str) -> None:
        self._cipher = AESGCM(secret.derive("page token", query))
        self.start = self._open(token) if token else Position()

    def token(self, position: Position | None) -> str | None:
        if position is None:
            return None
        nonce = os.urandom(_NONCE_BYTES)
        sealed = self._cipher.encrypt(nonce, json.dumps(position, ensure_ascii=False).encode(), None)
        return base64.urlsafe_b64encode(nonce + sealed).decode()

    def _open(self, token: str) -> Position:
        try:
            raw = base64.b64decode(token, altchars="-_", validate=True)
            return Position(*json.loads(self._cipher.decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], None)))
        except (ValueError, InvalidTag) as error:
            raise InvalidRequest(
                "nextToken was not issued for this query: repeat the same scope and filters"
            ) from error
