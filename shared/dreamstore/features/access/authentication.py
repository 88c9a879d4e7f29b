"""Telling which key a request comes with, and whether that key may make it."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field

from dreamstore.core.errors import Forbidden, Unauthenticated
from dreamstore.core.secret import DeploymentSecret
from dreamstore.features.access.keys import KEY_ID, Credentials
from dreamstore.features.access.rows import AccessKey, Role
from dreamstore.features.access.signatures import SigningKey, check_body_and_date

_INVALID = "the key is not valid here, or has been revoked"


@dataclass(frozen=True, slots=True)
class Caller:
    """One who holds a key's secret. Whether the key still stands is for the table to say."""

    credentials: Credentials = field(repr=False)
    signing_key: SigningKey | None = None
    """Set if the request was signed, in which case its reply must be."""

    @property
    def key_id(self) -> str:
        return self.credentials.access_key_id


def identify(operation: str, headers: Mapping[str, str], body: bytes, secret: DeploymentSecret, now_ms: int) -> Caller:
    """Needs no table, so a stranger's request costs no read."""
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    api_key = (headers.get("x-ots-apikey") or (bearer if scheme.lower() == "bearer" else "")).strip()
    if not api_key and (key_id := headers.get("x-ots-accesskeyid", "").strip()):
        caller = _signer(key_id, operation, headers, secret)
        check_body_and_date(headers, body, now_ms)
        return caller
    if not api_key:
        raise Unauthenticated("a key is required: send it as `Authorization: Bearer <apiKey>` or `x-ots-apikey`")
    key_id = api_key.removeprefix("ds_").partition("_")[0]
    if not KEY_ID.fullmatch(key_id) or not api_key.isascii():
        raise Unauthenticated(_INVALID)
    credentials = Credentials.of(key_id, secret)
    if not hmac.compare_digest(api_key, credentials.api_key):
        raise Unauthenticated(_INVALID)
    return Caller(credentials)


def _signer(key_id: str, operation: str, headers: Mapping[str, str], secret: DeploymentSecret) -> Caller:
    if not KEY_ID.fullmatch(key_id):
        raise Unauthenticated(_INVALID)
    credentials = Credentials.of(key_id, secret)
    signing_key = SigningKey.for_request(key_id, credentials.access_key_secret, headers)
    if not signing_key.signs(operation, headers):
        raise Unauthenticated("the signature does not match: check the access key's id and secret")
    return Caller(credentials, signing_key)


def standing(key: AccessKey | None) -> AccessKey:
    if key is None or key.revoked_ms is not None:
        raise Unauthenticated(_INVALID)
    return key


def authorise(key: AccessKey, needed: Role, store_name: str | None) -> None:
    confinement = key.confinement
    if store_name is not None and confinement.store not in (None, store_name):
        raise Forbidden(f"this key is confined to the store {confinement.store!r}")
    if not key.role.includes(needed):
        raise Forbidden(f"this operation needs the role {needed.value!r}, and this key has {key.role.value!r}")
    if needed is Role.ADMIN and (confinement.app or confinement.tenant):
        raise Forbidden("this operation affects a whole store, and this key is confined to a part of one")
