"""Requests to OpenSearch: signed, bounded by the caller's deadline, and failing in Dreamstore's own errors."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

import tenacity
import urllib3
from opensearchpy import Transport, Urllib3AWSV4SignerAuth, exceptions

from dreamstore.adapters.aws_clients import POOL_CONNECTIONS, aws_errors
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Misconfigured, OutOfTime, Throttled, Unavailable

Signing = Literal["aoss", "es", "none"]
Json = dict[str, Any]
Result = TypeVar("Result")

ATTEMPTS = 4
_BACKOFF_SECONDS = 0.1
_CONNECT_SECONDS = 2.0
_REPLY_SECONDS = 45.0
"""A collection that has scaled to zero takes up to 30 s to wake."""


class Refused(Misconfigured):
    """OpenSearch will never accept the request as it is. `reason` is its name for the error."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class Client:
    """Safe to share between threads."""

    def __init__(self, transport: Transport, *, serverless: bool) -> None:
        self._transport = transport
        self.serverless = serverless

    def request(self, method: str, path: str, deadline: Deadline, body: bytes | None = None) -> Json:
        """One attempt. Causes are not chained, because OpenSearch quotes the request in its errors."""
        deadline.check("calling OpenSearch")
        timeout: Any = urllib3.Timeout(connect=_CONNECT_SECONDS, total=min(deadline.remaining + 0.001, _REPLY_SECONDS))
        try:
            reply = self._transport.perform_request(method, path, body=body, timeout=timeout)
        except exceptions.ConnectionError as error:
            if not deadline.remaining:
                raise OutOfTime("ran out of time while waiting for OpenSearch") from None
            raise Unavailable(f"cannot reach OpenSearch ({type(error.info).__name__})") from None
        except exceptions.TransportError as error:
            raise failure(int(error.status_code), error.args[1]) from None
        except exceptions.SerializationError:
            reply = None
        if not isinstance(reply, dict):
            raise Misconfigured("the reply is not OpenSearch's: check DREAMSTORE_OPENSEARCH_ENDPOINT")
        return reply

    def close(self) -> None:
        self._transport.close()


def connect(endpoint: str, signing: Signing, region: str | None = None) -> Client:
    """Sends nothing yet. Sign as "aoss" for a Serverless collection, and as "es" for a managed domain."""
    host = _host(endpoint)
    if signing != "none":
        host["http_auth"] = _signer(signing, region)
    transport = Transport([host], max_retries=0, pool_maxsize=POOL_CONNECTIONS)
    return Client(transport, serverless=signing == "aoss")


def retried(attempt: Callable[[], Result], deadline: Deadline) -> Result:
    """Try again after throttling and outages, while the deadline allows. The attempt must be safe to repeat."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_passing),
        wait=tenacity.wait_random_exponential(_BACKOFF_SECONDS, min=_BACKOFF_SECONDS / 2),
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(deadline.remaining),
        reraise=True,
    )(attempt)


def is_passing(error: BaseException) -> bool:
    return isinstance(error, Throttled | Unavailable) and not isinstance(error, Misconfigured | OutOfTime)


def failure(status: int, error: object) -> DreamstoreError:
    """What a failed request, or a failed part of one, means. Only the error's type is kept, never its text."""
    kind = error.get("type") if isinstance(error, dict) else error
    reason = kind if isinstance(kind, str) and re.fullmatch(r"[a-z_]{1,64}_exception", kind) else "no error type"
    detail = f"HTTP {status}, {reason}"
    if status == 429:
        return Throttled(f"OpenSearch is throttling requests ({detail})")
    if status in (401, 403):
        return Misconfigured(
            f"OpenSearch denied access ({detail}): check DREAMSTORE_OPENSEARCH_SIGNING, the credentials"
            " and the access policy"
        )
    if status >= 500 or status in (408, 409):
        return Unavailable(f"OpenSearch failed ({detail})")
    return Refused(
        f"OpenSearch refused a request ({detail}): DREAMSTORE_OPENSEARCH_ENDPOINT must be a server with the k-NN"
        " plugin, or a NextGen vector collection",
        reason,
    )


def json_lines(*values: Json) -> bytes:
    return b"".join(json.dumps(value, separators=(",", ":")).encode() + b"\n" for value in values)


def _host(endpoint: str) -> Json:
    # The endpoint is not quoted, in case it holds a password.
    invalid = Misconfigured("DREAMSTORE_OPENSEARCH_ENDPOINT must look like https://host[:port], with no credentials")
    try:
        url = urlsplit(endpoint)
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    except ValueError:
        raise invalid from None
    if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc:
        raise invalid
    return {"host": url.hostname, "port": port, "use_ssl": url.scheme == "https", "url_prefix": url.path.rstrip("/")}


def _signer(service: str, region: str | None) -> Urllib3AWSV4SignerAuth:
    import boto3  # A server that is not on AWS does without it.
    from botocore.exceptions import NoCredentialsError, NoRegionError

    with aws_errors("OpenSearch"):
        session = boto3.Session(region_name=region)
        if not session.region_name:
            raise NoRegionError
        credentials = session.get_credentials()
        if credentials is None:
            raise NoCredentialsError
    return Urllib3AWSV4SignerAuth(credentials, session.region_name, service)
