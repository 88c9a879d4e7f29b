"""The service inside the benchmark's own process, for work that is not being timed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path

from benchmarks.calls import CallFailed, Json, Post
from dreamstore.api.http import HttpRequest
from dreamstore.core.deadline import Deadline
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.features.access.keys import create_key
from dreamstore.features.access.rows import Role
from dreamstore.ports.models import Embedder, Vector
from dreamstore.runtime.local import LocalWiring


class RememberingEmbedder:
    """Embeds each text once."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._documents: dict[str, Vector] = {}
        self._queries: dict[str, Vector] = {}
        self.space = embedder.space

    def embed_documents(self, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        if new := [text for text in texts if text not in self._documents]:
            self._documents.update(zip(new, self._embedder.embed_documents(new, deadline), strict=True))
        return [self._documents[text] for text in texts]

    def embed_query(self, text: str, deadline: Deadline) -> Vector:
        if text not in self._queries:
            self._queries[text] = self._embedder.embed_query(text, deadline)
        return self._queries[text]


@contextmanager
def wired(folder: Path) -> Iterator[LocalWiring]:
    with closing(LocalWiring(Settings(data_dir=folder))) as wiring:
        wiring.embedder = RememberingEmbedder(wiring.embedder)
        yield wiring


def admin_key(wiring: LocalWiring) -> str:
    return create_key(wiring.db, wiring.secret, Role.ADMIN, Confinement(None, None, None)).api_key


def poster(wiring: LocalWiring) -> Post:
    headers = {"authorization": f"Bearer {admin_key(wiring)}"}

    def post(operation: str, request: Json) -> Json:
        reply = wiring.handle(HttpRequest("POST", f"/{operation}", headers, json.dumps(request).encode()))
        if reply.status != HTTPStatus.OK:
            raise CallFailed(f"{operation} answered {reply.status}: {reply.body.decode()}")
        return dict(json.loads(reply.body))

    return post
