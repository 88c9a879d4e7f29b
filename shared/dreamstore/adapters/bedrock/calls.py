"""How every Bedrock adapter calls its model.

Make the client with `attempts=1`. The retries of botocore know of no deadline, and would multiply ours.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from dreamstore.adapters.aws_clients import aws_errors
from dreamstore.adapters.model_calls import call_service
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, Unavailable

_Request = TypeVar("_Request")
_Reply = TypeVar("_Reply")


def call_model(
    model: str, send: Callable[[_Request], _Reply], requests: Sequence[_Request], deadline: Deadline
) -> list[_Reply]:
    def attempt(request: _Request) -> _Reply:
        try:
            with aws_errors(_service(model)):
                return send(request)
        except Misconfigured as error:
            raise Misconfigured(f"{error}. This account must be able to use the model in this region") from None

    return call_service(_service(model), attempt, requests, deadline)


def unusable_reply(model: str, fault: str) -> Unavailable:
    return Unavailable(f"{_service(model)} sent a reply that {fault}")


def _service(model: str) -> str:
    return f"Bedrock model {model}"
