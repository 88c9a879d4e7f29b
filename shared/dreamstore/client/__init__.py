"""The Python client and its errors. The types of its arguments and replies are in `dreamstore.client.models`."""

from dreamstore.client._client import Client
from dreamstore.client._transport import Unreachable
from dreamstore.core.errors import (
    Conflict,
    DreamstoreError,
    Forbidden,
    InvalidRequest,
    LockConflict,
    NotFound,
    PathExists,
    PayloadTooLarge,
    PreconditionFailed,
    QuotaExceeded,
    ReadOnlyStore,
    ShaMismatch,
    Throttled,
    Unauthenticated,
    Unavailable,
    WrongStoreKind,
)

__all__ = [
    "Client",
    "Conflict",
    "DreamstoreError",
    "Forbidden",
    "InvalidRequest",
    "LockConflict",
    "NotFound",
    "PathExists",
    "PayloadTooLarge",
    "PreconditionFailed",
    "QuotaExceeded",
    "ReadOnlyStore",
    "ShaMismatch",
    "Throttled",
    "Unauthenticated",
    "Unavailable",
    "Unreachable",
    "WrongStoreKind",
]
