"""`Client`: the generated methods, with a connection, paging and waiting."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ParamSpec, Protocol, Self, TypeVar

from pydantic import ValidationError

from dreamstore.client._base import ReplyT
from dreamstore.client._calls import Calls
from dreamstore.client._encoding import encode
from dreamstore.client._endpoint import locate
from dreamstore.client._transport import post
from dreamstore.client.models import DreamView, GetErasureReply, TaskView
from dreamstore.core.errors import DreamstoreError, Unauthenticated

P = ParamSpec("P")
T = TypeVar("T")
Entry = TypeVar("Entry", covariant=True)

_UNFINISHED = ("queued", "running", "planning", "applying")
_LONGEST_PAUSE_SECONDS = 2


class _Page(Protocol[Entry]):
    @property
    def next_token(self) -> str | None: ...

    def _entries(self) -> Sequence[Entry]: ...


class _HasStatus(Protocol):
    @property
    def status(self) -> str: ...


Work = TypeVar("Work", bound=_HasStatus)


class Client(Calls):
    """A connection to Dreamstore, with a method for each operation. Threads may share it.

    `url` and `api_key` default to DREAMSTORE_URL and DREAMSTORE_API_KEY, and then to the local server on `data_dir`.
    `timeout` is in seconds, for each attempt.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        data_dir: str | Path | None = None,
        timeout: float = 60,
        retries: int = 3,
    ) -> None:
        endpoint = locate(url, api_key, data_dir)
        if not endpoint.api_key:
            raise Unauthenticated("no key for this URL: set DREAMSTORE_API_KEY. `dreamstore keys create` makes one")
        self.url = endpoint.url
        self._retries = retries
        self._http = endpoint.connect(timeout)
        self._http.headers.update({"authorization": f"Bearer {endpoint.api_key}", "content-type": "application/json"})

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def paginate(self, method: Callable[P, _Page[T]], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        """Every entry of a listing, fetched a page at a time: `client.paginate(client.list_memories, "notes")`."""
        while True:
            page = method(*args, **kwargs)
            yield from page._entries()
            if not page.next_token:
                return
            kwargs["next_token"] = page.next_token

    def wait_for_task(self, memory_store_name: str, *, request_id: str, timeout: float | None = 300) -> TaskView:
        """The task once it has ended, whatever its status. Raises `TimeoutError` after `timeout` seconds."""
        return _ended(lambda: self.get_memory_task(memory_store_name, request_id=request_id).task, timeout)

    def wait_for_dream(self, memory_store_name: str, *, dream_id: str, timeout: float | None = 1800) -> DreamView:
        """The Dream once it has ended, whatever its status. Raises `TimeoutError` after `timeout` seconds."""
        return _ended(lambda: self.get_memory_dream_task(memory_store_name, dream_id=dream_id), timeout)

    def wait_for_erasure(
        self, memory_store_name: str, *, erasure_id: str, timeout: float | None = 1800
    ) -> GetErasureReply:
        """The erasure once it has ended. Raises `TimeoutError` after `timeout` seconds."""
        return _ended(lambda: self.get_erasure(memory_store_name, erasure_id=erasure_id), timeout)

    def _call(self, operation: str, arguments: Mapping[str, Any], reply: type[ReplyT], *, repeatable: bool) -> ReplyT:
        fields = {name: value for name, value in arguments.items() if name != "self"}
        if "client_token" in fields:
            fields["client_token"] = fields["client_token"] or uuid.uuid4().hex
        body = post(self._http, operation, encode(fields), retries=self._retries, repeatable=repeatable)
        try:
            return reply.model_validate_json(body)
        except ValidationError as error:
            raise DreamstoreError(f"this client cannot read the reply to {operation}: upgrade it") from error


def _ended(read: Callable[[], Work], timeout: float | None) -> Work:
    give_up = time.monotonic() + (float("inf") if timeout is None else timeout)
    pause = 0.05
    while (work := read()).status in _UNFINISHED:
        if (left := give_up - time.monotonic()) <= 0:
            raise TimeoutError(f"still {work.status} after {timeout} seconds; the work goes on")
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)
    return work
