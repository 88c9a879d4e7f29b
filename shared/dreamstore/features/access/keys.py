"""Making, listing and revoking keys. These are an operator's commands, and have no route."""

import re
import secrets
from typing import Self

from pydantic import ValidationError

from dreamstore.core.errors import InvalidRequest, NotFound
from dreamstore.core.scope import WILDCARD, Confinement
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.wire import STORE_NAME, Reply
from dreamstore.core.wire_scope import ScopeInput
from dreamstore.features.access.rows import KEYS, AccessKey, Role
from dreamstore.ports.table import Range
from dreamstore.storage.database import Database
from dreamstore.storage.transaction import Transaction

KEY_ID = re.compile(r"[0-9a-f]{20}")


class Credentials(Reply):
    access_key_id: str
    access_key_secret: str
    api_key: str

    @classmethod
    def of(cls, key_id: str, secret: DeploymentSecret) -> Self:
        key_secret = secret.derive("access key", key_id).hex()[:40]
        return cls(access_key_id=key_id, access_key_secret=key_secret, api_key=f"ds_{key_id}_{key_secret}")


def create_key(db: Database, secret: DeploymentSecret, role: Role, confinement: Confinement) -> Credentials:
    _check(confinement)
    key = AccessKey(id=secrets.token_hex(10), role=role, confinement=confinement, created_ms=db.now_ms())
    db.transact(lambda tx: tx.put(key))
    return Credentials.of(key.id, secret)


def list_keys(db: Database) -> list[AccessKey]:
    return sorted(db.view().each(AccessKey, Range(KEYS)), key=lambda key: key.created_ms)


def revoke_key(db: Database, key_id: str) -> None:
    def revoke(tx: Transaction) -> None:
        key = tx.get(AccessKey, AccessKey.key_for(key_id)) if KEY_ID.fullmatch(key_id) else None
        if key is None:
            raise NotFound("key not found: `dreamstore keys list` shows the ids")
        tx.put(key.changed(revoked_ms=key.revoked_ms or tx.now_ms))

    db.transact(revoke)


def _check(confinement: Confinement) -> None:
    """An empty value is refused, so that an unset shell variable cannot make a key that reaches everything."""
    if confinement.store is not None and not STORE_NAME.fullmatch(confinement.store):
        raise InvalidRequest("the store's name must be 1 to 32 letters, digits or underscores")
    for name, value in (("app", confinement.app), ("tenant", confinement.tenant)):
        if value in ("", WILDCARD):
            raise InvalidRequest(f"the {name} must be an exact id; leave it out to allow any")
        try:
            ScopeInput.model_validate({"appId": value or ""})
        except ValidationError as error:
            raise InvalidRequest(f"the {name} must be up to 128 bytes, with no control characters") from error
