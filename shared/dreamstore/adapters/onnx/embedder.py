"""Embeds text with a sentence-transformers model."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dreamstore.adapters.onnx.config import EmbeddingRecipe, read_bert_config, read_embedding_recipe
from dreamstore.adapters.onnx.encoder import Encoder
from dreamstore.adapters.onnx.source import UnusableModel, loading, open_source, require
from dreamstore.adapters.onnx.weights import prepare_weights
from dreamstore.core.deadline import Deadline
from dreamstore.ports.models import EmbeddingSpace, Vector

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class OnnxEmbedder:
    def __init__(self, encoder: Encoder, recipe: EmbeddingRecipe, space: EmbeddingSpace) -> None:
        self._encoder = encoder
        self._recipe = recipe
        self.space = space

    @classmethod
    def load(cls, model: str, cache: Path) -> Self:
        """`model` is a hub name or a folder. A graph that has to be built is kept in `cache`."""
        with loading("embedding model", model):
            source = open_source(model)
            config = read_bert_config(source)
            if config.is_classifier:
                raise UnusableModel("it scores texts and does not embed them. Choose a sentence-transformers model")
            recipe = read_embedding_recipe(source, config)
            tokenizer = require(source, "tokenizer.json")
            weights = prepare_weights(source, config, cache)
            encoder = Encoder(weights.graph, tokenizer, recipe.window)
            if encoder.try_out("a").shape[1:] != (config.hidden_size,):
                raise UnusableModel("its graph does not give a vector for each token. Choose its safetensors instead")
            name = f"{source.label}@{_fingerprint(weights.digest, recipe)}"
            return cls(encoder, recipe, EmbeddingSpace(name, config.hidden_size))

    def embed_documents(self, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        return self._embed(self._recipe.document_prefix, texts, deadline)

    def embed_query(self, text: str, deadline: Deadline) -> Vector:
        return self._embed(self._recipe.query_prefix, [text], deadline)[0]

    def _embed(self, prefix: str, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        inputs = [((prefix + text).lower() if self._recipe.lower_case else prefix + text,) for text in texts]
        return [self._pool(states) for states in self._encoder.run(inputs, deadline)]

    def _pool(self, states: NDArray[np.float32]) -> Vector:
        match self._recipe.pooling:
            case "mean":
                pooled = states.mean(axis=0)
            case "max":
                pooled = states.max(axis=0)
            case "cls":
                pooled = states[0]
        return np.asarray(pooled / np.linalg.norm(pooled), dtype=np.float32)


def _fingerprint(weights_digest: str, recipe: EmbeddingRecipe) -> str:
    """A hub name can come to mean new weights. Indexes record this value, so its formula must not change."""
    facts = json.dumps([weights_digest, recipe.pooling, recipe.query_prefix, recipe.document_prefix])
    return hashlib.sha256(facts.encode()).hexdigest()[:12]
