"""Records that the search index copies, and the markers that say it may not have done so yet."""

import base64
from collections.abc import Mapping
from typing import Self

from dreamstore.core.errors import Misconfigured
from dreamstore.core.ids import shard_of
from dreamstore.core.time import SECOND_MS
from dreamstore.ports.models import EmbeddingSpace, Vector
from dreamstore.ports.table import Due, Key
from dreamstore.storage.keys import Tenant
from dreamstore.storage.records import DUE_SHARDS, Record, TenantRecord, Value

FIRST_LOOK_MS = 10 * SECOND_MS


class StoredVector(Value):
    """Kept in its row, which spares a reindex every model call. numpy loads only where one is read."""

    model: str
    float16: str
    """Base64 of little-endian half floats."""

    @classmethod
    def of(cls, vector: Vector, space: EmbeddingSpace) -> Self:
        return cls(model=space.model, float16=base64.b64encode(vector.astype("<f2").tobytes()).decode())

    def values(self, space: EmbeddingSpace) -> Vector:
        import numpy as np

        vector = np.frombuffer(base64.b64decode(self.float16), "<f2").astype(np.float32)
        if self.model != space.model or len(vector) != space.dimension:
            stored = EmbeddingSpace(self.model, len(vector))
            raise Misconfigured(
                f"stored vectors come from {stored}, not {space}:"
                " run `dreamstore reindex`, or set DREAMSTORE_EMBEDDING_MODEL back to it"
            )
        return vector


class IndexedRecord(TenantRecord):
    vector: StoredVector

    @property
    def embedded_text(self) -> str:
        """What `vector` was made from, so that another model can make it again."""
        raise NotImplementedError

    @property
    def search_text(self) -> str:
        raise NotImplementedError

    @property
    def labels(self) -> Mapping[str, str]:
        """The metadata that a search can filter on."""
        raise NotImplementedError

    @property
    def at_ms(self) -> int:
        raise NotImplementedError


class Marker(Record):
    """One commit's changes to indexed records, written with them and dropped once the index shows them."""

    kind = "dirty"
    tenant: Tenant
    id: str
    made_ms: int
    due_ms: int
    refs: tuple[str, ...]
    """The sort keys of the changed records."""
    fresh: bool
    """Whether all are new, in which case no older write of them can be on its way to the index."""

    @property
    def key(self) -> Key:
        return self.tenant.key(self.kind, self.made_ms, self.id)

    @property
    def due(self) -> Due:
        return Due(shard_of(self.id, DUE_SHARDS), self.due_ms)


class Rebuilding(Record):
    """Says that the index lacks the tenant's documents. It sorts last among the markers, so a search meets it free."""

    kind = "rebuilding"
    tenant: Tenant

    @property
    def key(self) -> Key:
        return self.tenant.key(Marker.kind, self.kind)
