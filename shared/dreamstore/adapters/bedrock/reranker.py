"""Scores texts against a query with Bedrock's Rerank operation."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from dreamstore.adapters.bedrock.calls import call_model, unusable_reply
from dreamstore.adapters.model_calls import fit_text
from dreamstore.core.deadline import Deadline

if TYPE_CHECKING:
    from types_boto3_bedrock_agent_runtime import AgentsforBedrockRuntimeClient
    from types_boto3_bedrock_agent_runtime.type_defs import RerankSourceTypeDef

DEFAULT_MODEL = "cohere.rerank-v3-5:0"
TEXTS_PER_CALL = 1000
# Both are well inside the operation's 32,000 characters: a model reads the two together, and long texts cost more.
_QUERY_BYTES = 2000
_TEXT_BYTES = 8000


class BedrockReranker:
    """`client` is for bedrock-agent-runtime. `model` is an ARN, or a foundation model's id in the client's region."""

    def __init__(self, client: "AgentsforBedrockRuntimeClient", model: str) -> None:
        self._client = client
        self._model = model
        in_region = f"arn:{client.meta.partition}:bedrock:{client.meta.region_name}::foundation-model/{model}"
        self._arn = model if model.startswith("arn:") else in_region

    def relevance(self, query: str, texts: Sequence[str], deadline: Deadline) -> list[float]:
        batches = [texts[start : start + TEXTS_PER_CALL] for start in range(0, len(texts), TEXTS_PER_CALL)]
        replies = call_model(self._model, partial(self._score, fit_text(query, _QUERY_BYTES)), batches, deadline)
        return [score for scores in replies for score in scores]

    def _score(self, query: str, texts: Sequence[str]) -> list[float]:
        pages = self._client.get_paginator("rerank").paginate(
            queries=[{"type": "TEXT", "textQuery": {"text": query}}],
            sources=[_source(text) for text in texts],
            rerankingConfiguration={
                "type": "BEDROCK_RERANKING_MODEL",
                "bedrockRerankingConfiguration": {
                    "modelConfiguration": {"modelArn": self._arn},
                    "numberOfResults": len(texts),
                },
            },
        )
        found = {
            each.get("index"): each.get("relevanceScore", -1) for page in pages for each in page.get("results", [])
        }
        scores = [float(found.get(index, -1)) for index in range(len(texts))]
        if not all(0 <= score <= 1 for score in scores):
            raise unusable_reply(self._model, "does not score every text from 0 to 1")
        return scores


def _source(text: str) -> "RerankSourceTypeDef":
    return {
        "type": "INLINE",
        "inlineDocumentSource": {"type": "TEXT", "textDocument": {"text": fit_text(text, _TEXT_BYTES)}},
    }
