"""Calling one store of a server, as any client would."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

Json = dict[str, Any]
Post = Callable[[str, Json], Json]
"""Takes an operation and its request, and returns the reply."""

APP = "benchmark"
_POLL_SECONDS = 0.2


class CallFailed(Exception):
    pass


@dataclass(frozen=True)
class Store:
    post: Post
    name: str

    def call(self, operation: str, **fields: Any) -> Json:
        return self.post(operation, {"memoryStoreName": self.name, **fields})


def scope(tenant: str, run: str = "*") -> Json:
    return {"appId": APP, "tenantId": tenant, "agentId": "*" if run == "*" else "chat", "runId": run}


def write(store: Store, **fields: Any) -> None:
    """Returns once the messages can be searched."""
    task = store.call("AddMemories", sync=True, **fields)
    while task["status"] in ("queued", "running"):
        time.sleep(_POLL_SECONDS)
        task = store.call("GetMemoryTask", requestId=task["requestId"])["task"]
    if task["status"] != "completed":
        raise CallFailed(f"task {task['requestId']} ended as {task['status']}")


def add(store: Store, tenant: str, run: str, texts: Sequence[str]) -> None:
    write(store, scope=scope(tenant, run), messages=[{"role": "user", "content": text} for text in texts])


def search(store: Store, tenant: str, query: str, *, rerank: bool, **fields: Any) -> Json:
    """A reply with a warning is a failure, since some of the work was not done."""
    reply = store.call("SearchMemories", scope=scope(tenant), query=query, enableRerank=rerank, **fields)
    if reply.get("warnings"):
        raise CallFailed(f"a search was not whole: {reply['warnings']}")
    return reply


@contextmanager
def connected(url: str, key: str) -> Iterator[Post]:
    def post(operation: str, request: Json) -> Json:
        try:
            reply = http.post(f"/{operation}", json=request)
        except httpx.TransportError as error:
            raise CallFailed(f"cannot reach {url}: {error}") from error
        if reply.status_code != httpx.codes.OK:
            raise CallFailed(f"{operation} answered {reply.status_code}: {reply.text}")
        return dict(reply.json())

    with httpx.Client(base_url=url, headers={"authorization": f"Bearer {key}"}, timeout=60) as http:
        yield post


@contextmanager
def scratch_store(post: Post) -> Iterator[Store]:
    store = Store(post, f"benchmark_{secrets.token_hex(4)}")
    store.call("CreateMemoryStore")
    try:
        yield store
    finally:
        store.call("DeleteMemoryStore")
