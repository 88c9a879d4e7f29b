"""The real default models. `dreamstore fetch-models` downloads them; tests only read its caches."""

import pytest
from platformdirs import user_cache_path

from dreamstore.adapters.onnx.embedder import DEFAULT_MODEL as EMBEDDING_MODEL
from dreamstore.adapters.onnx.embedder import OnnxEmbedder
from dreamstore.adapters.onnx.reranker import DEFAULT_MODEL as RERANKING_MODEL
from dreamstore.adapters.onnx.reranker import OnnxReranker

GRAPH_CACHE = user_cache_path("dreamstore")


def load_offline(adapter, model):
    from huggingface_hub import constants  # Not before the adapters have turned its telemetry off.

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        return adapter.load(model, GRAPH_CACHE)


@pytest.fixture(scope="session")
def embedder():
    return load_offline(OnnxEmbedder, EMBEDDING_MODEL)


@pytest.fixture(scope="session")
def reranker():
    return load_offline(OnnxReranker, RERANKING_MODEL)
