"""One call over HTTP: its retries, and the error that its reply stands for."""

from collections.abc import Iterator

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from dreamstore.core import errors

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_GATEWAY_ERRORS: dict[int, type[errors.DreamstoreError]] = {
    413: errors.PayloadTooLarge,
    429: errors.Throttled,
    **dict.fromkeys((500, 502, 503, 504), errors.Unavailable),
}


class Unreachable(errors.Unavailable):
    """No reply came from Dreamstore. Unless the connection was refused, a write may have happened all the same."""


def _family(kind: type[errors.DreamstoreError]) -> Iterator[type[errors.DreamstoreError]]:
    if "code" in vars(kind):
        yield kind
    for child in kind.__subclasses__():
        if child.__module__ == errors.__name__:
            yield from _family(child)


_BY_CODE = {kind.code: kind for kind in _family(errors.DreamstoreError)}


def post(http: httpx.Client, operation: str, body: bytes, *, retries: int, repeatable: bool) -> bytes:
    def is_worth_retrying(error: BaseException) -> bool:
        did_nothing = isinstance(error, errors.Throttled | errors.LockConflict)
        never_sent = isinstance(error.__cause__, _NEVER_SENT)
        return did_nothing or never_sent or (repeatable and isinstance(error, errors.Unavailable))

    attempts = Retrying(
        retry=retry_if_exception(is_worth_retrying),
        stop=stop_after_attempt(retries + 1),
        wait=wait_exponential(multiplier=0.2, max=5) + wait_random(0, 0.2),
        reraise=True,
    )
    return attempts(_post_once, http, operation, body)


def _post_once(http: httpx.Client, operation: str, body: bytes) -> bytes:
    try:
        reply = http.post(f"/{operation}", content=body)
    except httpx.RequestError as error:
        raise Unreachable(f"no answer from {_shown(http)}: {error or type(error).__name__}") from error
    if "x-ots-requestid" not in reply.headers:
        kind = _GATEWAY_ERRORS.get(reply.status_code, Unreachable)
        raise kind(f"{_shown(http)} answered HTTP {reply.status_code}, and the answer is not Dreamstore's")
    if not reply.is_success:
        raise _error(reply)
    return reply.content


def _error(reply: httpx.Response) -> errors.DreamstoreError:
    """A code from a newer server becomes the general error for its status."""
    general = {400: errors.InvalidRequest, 403: errors.Forbidden, 404: errors.NotFound, 409: errors.Conflict}
    kind = (_GATEWAY_ERRORS | general).get(reply.status_code, errors.DreamstoreError)
    try:
        body = reply.json()
        error = _BY_CODE.get(body["code"], kind)(body["message"])
    except (ValueError, KeyError, TypeError):
        error = kind(f"the service answered HTTP {reply.status_code}")
    error.request_id = reply.headers["x-ots-requestid"]
    return error


def _shown(http: httpx.Client) -> str:
    return str(http.base_url.copy_with(userinfo=b"")).rstrip("/")
