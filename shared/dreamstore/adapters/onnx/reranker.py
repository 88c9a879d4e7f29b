"""Scores texts against a query with a cross-encoder."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from dreamstore.adapters.onnx.config import read_bert_config
from dreamstore.adapters.onnx.encoder import Encoder
from dreamstore.adapters.onnx.source import UnusableModel, loading, open_source, require
from dreamstore.adapters.onnx.weights import prepare_weights
from dreamstore.core.deadline import Deadline

DEFAULT_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
# The query is read again with every text, and shares the model's window with it.
_QUERY_CHARACTERS = 512


class OnnxReranker:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @classmethod
    def load(cls, model: str, cache: Path) -> Self:
        """`model` is a hub name or a folder. A graph that has to be built is kept in `cache`."""
        with loading("reranking model", model):
            source = open_source(model)
            config = read_bert_config(source)
            if not config.is_classifier or len(config.id2label) != 1:
                raise UnusableModel("it does not give one score for a pair of texts. Choose a cross-encoder")
            tokenizer = require(source, "tokenizer.json")
            encoder = Encoder(prepare_weights(source, config, cache).graph, tokenizer, config.max_position_embeddings)
            if encoder.try_out("a", "b").size != 1:
                raise UnusableModel("its graph does not give one score. Choose its safetensors instead")
            return cls(encoder)

    def relevance(self, query: str, texts: Sequence[str], deadline: Deadline) -> list[float]:
        query = query[:_QUERY_CHARACTERS]
        logits = self._encoder.run([(query, text) for text in texts], deadline)
        return [1 / (1 + math.exp(-logit.item())) for logit in logits]
