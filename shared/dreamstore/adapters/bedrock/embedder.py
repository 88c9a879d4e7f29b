"""Embeds text with Titan Text Embeddings V2, which takes one text a call."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from dreamstore.adapters.bedrock.calls import call_model, unusable_reply
from dreamstore.adapters.model_calls import fit_text
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from dreamstore.ports.models import EmbeddingSpace, Vector

if TYPE_CHECKING:
    from types_boto3_bedrock_runtime import BedrockRuntimeClient

DEFAULT_MODEL = "amazon.titan-embed-text-v2:0"
DIMENSIONS = (256, 512, 1024)
# Titan refuses more than 8,192 tokens, cannot be asked to cut, and publishes no tokenizer to count them with.
_TEXT_BYTES = 8000


class _Reply(BaseModel):
    embedding: list[FiniteFloat]


class BedrockEmbedder:
    def __init__(self, client: "BedrockRuntimeClient", model: str, dimension: int) -> None:
        if dimension not in DIMENSIONS:
            raise Misconfigured(f"the embedding dimension for {model} must be one of {DIMENSIONS}, not {dimension}")
        self._client = client
        self.space = EmbeddingSpace(model, dimension)

    def embed_documents(self, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        return call_model(self.space.model, self._embed, texts, deadline)

    def embed_query(self, text: str, deadline: Deadline) -> Vector:
        return self.embed_documents([text], deadline)[0]

    def _embed(self, text: str) -> Vector:
        request = {"inputText": fit_text(text, _TEXT_BYTES), "dimensions": self.space.dimension, "normalize": True}
        reply = self._client.invoke_model(
            modelId=self.space.model,
            body=json.dumps(request),
            contentType="application/json",
            accept="application/json",
        )
        return self._vector(reply["body"].read())

    def _vector(self, body: bytes) -> Vector:
        try:
            vector = np.array(_Reply.model_validate_json(body).embedding)
        except ValidationError:
            raise unusable_reply(self.space.model, "holds no embedding") from None
        if len(vector) != self.space.dimension:
            raise unusable_reply(self.space.model, f"has {len(vector)} dimensions, not {self.space.dimension}")
        if not (length := np.linalg.norm(vector)):
            raise unusable_reply(self.space.model, "is all zeros")
        return np.asarray(vector / length, dtype=np.float32)
