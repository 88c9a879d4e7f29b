"""`clientToken`: a request that is sent again starts nothing new."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from dreamstore.core.errors import Conflict
from dreamstore.core.ids import derived_id, shard_of
from dreamstore.core.scope import Confinement
from dreamstore.core.time import DAY_MS, SECOND_MS
from dreamstore.features.stores.rows import RECEIPT_SHARDS, Receipt, receipt_partition
from dreamstore.ports.table import Key
from dreamstore.storage.transaction import Transaction

KEPT_MS = 7 * DAY_MS


@dataclass(frozen=True, slots=True)
class ClientToken:
    key: Key
    request_digest: str

    @classmethod
    def of(cls, token: str, request: BaseModel, store_id: str, confinement: Confinement) -> Self | None:
        """A confined key has tokens of its own, so it can neither detect nor use up another tenant's."""
        if not token:
            return None
        name = derived_id(type(request).__name__, confinement.app, confinement.tenant, token)
        key = Key(receipt_partition(store_id, shard_of(name, RECEIPT_SHARDS)), name)
        return cls(key, derived_id(name, request.model_dump(mode="json", exclude_defaults=True)))

    def redeem(self, tx: Transaction, job_id: str) -> str:
        """Returns the id of the job that the token belongs to, which is `job_id` if the token is new."""
        receipt = tx.get(Receipt, self.key)
        if receipt is None:
            until = (tx.now_ms + KEPT_MS) // SECOND_MS
            tx.put(Receipt(at=self.key, request_digest=self.request_digest, job_id=job_id, until=until))
            return job_id
        if receipt.request_digest != self.request_digest:
            raise Conflict("clientToken was already used with a different request")
        return receipt.job_id
