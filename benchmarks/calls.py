"""Calling one store of a server, as any client would."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

Json = dict[str, Any]
Post = Callable[[str, Json], Json]
"""Takes an operation and its request, and returns the reply."""


class CallFailed(Exception):
    pass


@dataclass(frozen=True)
class Store:
    post: Post
    name: str

    def call(self, operation: str, **fields: Any) -> Json:
        return self.post(operation, {"memoryStoreName": self.name, **fields})


def scope(tenant: str, run: str = "*") -> Json:
    return {"appId": "benchmark", "tenantId": tenant, "agentId": "*" if run == "*" else "chat", "runId": run}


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
