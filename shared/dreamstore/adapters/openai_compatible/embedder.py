"""Embeds text through `embeddings`."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, FiniteFloat

from dreamstore.adapters.model_calls import fit_text
from dreamstore.adapters.openai_compatible.endpoint import Endpoint
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, Unavailable
from dreamstore.ports.models import EmbeddingSpace, Vector

TEXTS_PER_CALL = 32
# The protocol cannot ask for a text to be cut, and many embedding models refuse more than 512 tokens.
_TEXT_BYTES = 1500


class _Embedding(BaseModel):
    index: int
    embedding: list[FiniteFloat]


class _Reply(BaseModel):
    data: list[_Embedding]


class OpenAiEmbedder:
    def __init__(self, endpoint: Endpoint, model: str, dimension: int) -> None:
        self._endpoint = endpoint
        self.space = EmbeddingSpace(model, dimension)

    def embed_documents(self, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        fitted = [fit_text(text, _TEXT_BYTES) for text in texts]
        batches = [fitted[start : start + TEXTS_PER_CALL] for start in range(0, len(fitted), TEXTS_PER_CALL)]
        bodies = [{"model": self.space.model, "input": batch, "encoding_format": "float"} for batch in batches]
        vectors: list[Vector] = []
        for batch, reply in zip(batches, self._endpoint.post("embeddings", bodies, _Reply, deadline), strict=True):
            found = {each.index: each.embedding for each in reply.data}
            vectors += (self._vector(found.get(index, [])) for index in range(len(batch)))
        return vectors

    def embed_query(self, text: str, deadline: Deadline) -> Vector:
        return self.embed_documents([text], deadline)[0]

    def _vector(self, values: list[float]) -> Vector:
        if not (length := np.linalg.norm(values)):
            raise Unavailable(f"{self._endpoint.name} left a text without an embedding")
        if len(values) != self.space.dimension:
            raise Misconfigured(
                f"{self.space.model} gives {len(values)} dimensions, not {self.space.dimension}: "
                f"set DREAMSTORE_EMBEDDING_DIMENSION={len(values)}"
            )
        return np.asarray(np.array(values) / length, dtype=np.float32)
