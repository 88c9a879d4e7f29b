"""How every hosted model is called: within the caller's deadline, and again if that may help."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_before_delay, wait_random_exponential

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, OutOfTime, Throttled, Unavailable
from dreamstore.ports.models import Prompt

MAX_PARALLEL_CALLS = 16
ATTEMPTS_WHEN_DOWN = 3
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0

_Request = TypeVar("_Request")
_Reply = TypeVar("_Reply")


def call_service(
    service: str, send: Callable[[_Request], _Reply], requests: Sequence[_Request], deadline: Deadline
) -> list[_Reply]:
    """Send the requests side by side, and return their replies in order or raise the first one's error.

    Even a lone request gets a thread: no HTTP client bounds a whole call, so that is how the caller stops waiting.
    """
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(MAX_PARALLEL_CALLS, "model")

    def attempt(request: _Request) -> _Reply:
        deadline.check(f"calling {service}")
        if abandoned.is_set():
            raise CancelledError
        return send(request)

    try:
        replies = pool.map(
            lambda request: _retrying(deadline, abandoned)(attempt, request),
            requests,
            timeout=min(deadline.remaining, threading.TIMEOUT_MAX),
        )
        return list(replies)
    except TimeoutError:
        raise OutOfTime(f"ran out of time while waiting for {service}") from None
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def fit_text(text: str, max_bytes: int) -> str:
    """Services refuse a text that is empty, too long or not Unicode. A token is never shorter than a byte."""
    cut = text[:max_bytes].encode(errors="replace")[:max_bytes].decode(errors="ignore")
    return cut if cut.strip() else "-"


def instructions_with_schema(prompt: Prompt) -> str:
    """For a model that has only its prompt to go by."""
    shape = f"Reply with one JSON object that fits this JSON Schema, {prompt.name}: {json.dumps(prompt.schema)}"
    return f"{prompt.instructions}\n\n{shape}"


def _retrying(deadline: Deadline, abandoned: threading.Event) -> Retrying:
    """Throttling is waited out for as long as the deadline allows. An outage gets only a few attempts."""
    failures = 0

    def may_pass(error: BaseException) -> bool:
        nonlocal failures
        if isinstance(error, Unavailable) and not isinstance(error, Misconfigured | OutOfTime):
            failures += 1
            return failures < ATTEMPTS_WHEN_DOWN
        return isinstance(error, Throttled)

    def pause(seconds: float) -> None:
        abandoned.wait(seconds)

    return Retrying(
        retry=retry_if_exception(may_pass),
        wait=wait_random_exponential(FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS),
        stop=stop_before_delay(deadline.remaining),
        sleep=pause,
        reraise=True,
    )
