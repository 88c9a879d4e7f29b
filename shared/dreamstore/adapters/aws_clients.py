"""How every AWS adapter makes its client, and what it reports when a call fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from dreamstore.core.errors import DreamstoreError, Misconfigured, Throttled, Unavailable

POOL_CONNECTIONS = 50

_THROTTLED = {
    "LimitExceededException",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "ServiceQuotaExceededException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
}
_DENIED = {
    "AccessDeniedException",
    "ExpiredTokenException",
    "IncompleteSignatureException",
    "InvalidSignatureException",
    "MissingAuthenticationTokenException",
    "UnrecognizedClientException",
}
_MISSING = {"ResourceNotFoundException", "StateMachineDoesNotExist"}
_INVALID = {"InvalidArn", "ValidationException"}


def aws_client(
    service: str,
    *,
    region: str | None = None,
    endpoint_url: str | None = None,
    read_timeout: float = 5.0,
    attempts: int = 3,
) -> Any:
    """Make a client that threads may share. By default a call ends within the gateway's 30 s, retries included."""
    # Imported here and below so that the CDK app, and a server that uses no AWS service, never load botocore.
    from botocore.config import Config
    from botocore.session import Session

    config = Config(
        connect_timeout=2.0,
        read_timeout=read_timeout,
        retries={"mode": "standard", "total_max_attempts": attempts},
        tcp_keepalive=True,
        max_pool_connections=POOL_CONNECTIONS,
    )
    with aws_errors(service):
        session: Any = Session()  # One session is not safe to use from several threads.
        session.register_component("data_loader", _loader())
        return session.create_client(service, region_name=region, endpoint_url=endpoint_url, config=config)


@cache
def _loader() -> object:
    """Shared, or each client of a cold function would parse the list of all AWS endpoints again."""
    from botocore.loaders import Loader

    return Loader()


@contextmanager
def aws_errors(service: str) -> Iterator[None]:
    """Report botocore's errors as `Throttled`, `Unavailable` or `Misconfigured`, naming `service`.

    AWS quotes the request in some messages, so only the error's code is kept, and the cause is not chained.
    Catch the errors that mean something to the adapter inside the block.
    """
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code", "no code")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        raise _refusal(service, error.operation_name, code, status) from None
    except exceptions.NoRegionError:
        raise Misconfigured(f"no AWS region is set for {service}: set AWS_DEFAULT_REGION") from None
    except (
        exceptions.NoCredentialsError,
        exceptions.PartialCredentialsError,
        exceptions.ProfileNotFound,
        exceptions.SSOError,
        exceptions.TokenRetrievalError,
    ) as error:
        raise Misconfigured(
            f"no usable AWS credentials for {service} ({type(error).__name__}): sign in, or check AWS_PROFILE"
        ) from None
    except (exceptions.ConfigParseError, exceptions.InvalidRegionError, exceptions.ParamValidationError) as error:
        raise Misconfigured(f"cannot call {service} ({type(error).__name__}): check its settings") from None
    except exceptions.BotoCoreError as error:
        raise Unavailable(f"cannot reach {service} ({type(error).__name__})") from None


def _refusal(service: str, operation: str, code: str, status: int | None) -> DreamstoreError:
    if code in _THROTTLED or status == 429:
        return Throttled(f"{service} is throttling {operation} ({code})")
    if code in _DENIED or status in (401, 403):
        return Misconfigured(f"{service} denied {operation} ({code}): check the credentials and their permissions")
    if code in _MISSING:
        return Misconfigured(f"{service} found nothing by that name for {operation} ({code}): check it and the region")
    if code in _INVALID:
        return Misconfigured(f"{service} refused {operation} as invalid ({code}): check its settings")
    return Unavailable(f"{service} failed at {operation} ({code})")
