"""Every error that Dreamstore reports. `code` is what a caller sees; `api.http` gives each its HTTP status."""

from typing import ClassVar


class DreamstoreError(Exception):
    """The base of all errors whose message is written for a user."""

    code: ClassVar[str] = "INTERNAL_ERROR"
    request_id: str | None = None
    """Set by the client, from the reply."""


class InvalidRequest(DreamstoreError):
    code = "VALIDATION_ERROR"


class WrongStoreKind(DreamstoreError):
    code = "INVALID_PARAMETER"


class Unauthenticated(DreamstoreError):
    code = "UNAUTHENTICATED"


class Forbidden(DreamstoreError):
    code = "FORBIDDEN"


class NotFound(DreamstoreError):
    code = "NOT_FOUND"


class MethodNotAllowed(DreamstoreError):
    code = "METHOD_NOT_ALLOWED"


class Conflict(DreamstoreError):
    code = "CONFLICT"


class PathExists(Conflict):
    code = "PATH_EXISTS"


class ShaMismatch(Conflict):
    code = "SHA_MISMATCH"


class PreconditionFailed(Conflict):
    code = "PRECONDITION_FAILED"


class LockConflict(Conflict):
    code = "LOCK_CONFLICT"


class QuotaExceeded(Conflict):
    code = "QUOTA_EXCEEDED"


class ReadOnlyStore(Conflict):
    code = "READ_ONLY_STORE"


class PayloadTooLarge(DreamstoreError):
    code = "PAYLOAD_TOO_LARGE"


class Throttled(DreamstoreError):
    code = "THROTTLED"


class Unavailable(DreamstoreError):
    """A dependency is down. The message names it and holds no user text."""

    code = "SERVICE_UNAVAILABLE"


class OutOfTime(Unavailable):
    """The caller's deadline passed before the work was done."""


class Misconfigured(Unavailable):
    """Settings, models or stored data do not fit together. The message says what mends it; retrying does not."""
