"""HTTP as every front door hands it over, and the status of each error."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from dreamstore.core import errors

_STATUSES: dict[type[errors.DreamstoreError], int] = {
    errors.InvalidRequest: 400,
    errors.WrongStoreKind: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.MethodNotAllowed: 405,
    errors.Conflict: 409,
    errors.PayloadTooLarge: 413,
    errors.Throttled: 429,
    errors.Unavailable: 503,
}


@dataclass(frozen=True, slots=True)
class HttpRequest:
    method: str
    path: str
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes


@dataclass(frozen=True, slots=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @classmethod
    def of_json(cls, text: str, request_id: str, status: int = 200) -> Self:
        headers = {
            "content-type": "application/json",
            "cache-control": "no-store",
            "x-content-type-options": "nosniff",
            "x-ots-requestid": request_id,
        }
        return cls(status, headers, text.encode())

    @classmethod
    def of_error(cls, error: errors.DreamstoreError, request_id: str) -> Self:
        status = next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)
        text = json.dumps({"code": error.code, "message": str(error), "requestId": request_id})
        reply = cls.of_json(text, request_id, status)
        return reply.with_headers({"www-authenticate": "Bearer"}) if status == 401 else reply

    def with_headers(self, headers: Mapping[str, str]) -> Self:
        return replace(self, headers={**self.headers, **headers})
