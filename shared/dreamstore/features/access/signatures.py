"""Tablestore's request signatures, V2 and V4, and the signature that its clients expect on a reply."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from dreamstore.core.errors import Unauthenticated
from dreamstore.core.time import MINUTE_MS, format_ms, parse_time, to_ms

MAX_SKEW_MINUTES = 15

_V2, _V4 = "x-ots-signature", "x-ots-signaturev4"


@dataclass(frozen=True, slots=True)
class SigningKey:
    """The operation's name stands for the path: clients sign it without their endpoint's prefix."""

    key_id: str
    key: bytes = field(repr=False)
    v4: bool = False

    @classmethod
    def for_request(cls, key_id: str, secret: str, headers: Mapping[str, str]) -> Self:
        """V4 derives its key from a day and a region. Any region will do, as a deployment has none of the vendor's."""
        if _V4 not in headers:
            return cls(key_id, secret.encode())
        key = f"aliyun_v4{secret}".encode()
        day, region = _required(headers, "x-ots-signdate"), _required(headers, "x-ots-signregion")
        for step in (day, region, "ots", "aliyun_v4_request"):
            key = hmac.digest(key, _bytes(step), "sha256")
        return cls(key_id, base64.b64encode(key), v4=True)

    def request_signature(self, operation: str, headers: Mapping[str, str]) -> str:
        text = f"/{operation}\nPOST\n\n{_canonical(headers)}\n"
        return self._sign(text + "ots", "sha256") if self.v4 else self._sign(text, "sha1")

    def signs(self, operation: str, headers: Mapping[str, str]) -> bool:
        return _same(_required(headers, _V4 if self.v4 else _V2), self.request_signature(operation, headers))

    def reply_headers(self, operation: str, headers: Mapping[str, str], body: bytes, now_ms: int) -> dict[str, str]:
        """What to add to a reply's `headers`. Replies are signed with SHA-1 under V4 too."""
        added = {
            "x-ots-date": format_ms(now_ms),
            "x-ots-contenttype": "application/json",
            "x-ots-contentmd5": body_digest(body),
        }
        signature = self._sign(f"{_canonical({**headers, **added})}\n/{operation}", "sha1")
        return added | {"authorization": f"OTS {self.key_id}:{signature}"}

    def _sign(self, text: str, algorithm: str) -> str:
        return base64.b64encode(hmac.digest(self.key, _bytes(text), algorithm)).decode()


def body_digest(body: bytes) -> str:
    return base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()


def check_body_and_date(headers: Mapping[str, str], body: bytes, now_ms: int) -> None:
    """A signature covers headers only. These two tie it to one body and one time."""
    if not _same(_required(headers, "x-ots-contentmd5"), body_digest(body)):
        raise Unauthenticated("x-ots-contentmd5 does not match the body")
    try:
        sent_ms = to_ms(parse_time(_required(headers, "x-ots-date")))
    except ValueError as error:
        raise Unauthenticated(f"x-ots-date {error}") from error
    if abs(now_ms - sent_ms) > MAX_SKEW_MINUTES * MINUTE_MS:
        raise Unauthenticated(
            f"x-ots-date is more than {MAX_SKEW_MINUTES} minutes from the service's time, {format_ms(now_ms)}"
        )


def _canonical(headers: Mapping[str, str]) -> str:
    signed = (name for name in headers if name.startswith("x-ots-") and name not in (_V2, _V4))
    return "\n".join(sorted(f"{name}:{headers[name].strip()}" for name in signed))


def _required(headers: Mapping[str, str], name: str) -> str:
    if not (value := headers.get(name, "").strip()):
        raise Unauthenticated(f"a signed request needs the header {name}")
    return value


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(expected))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
