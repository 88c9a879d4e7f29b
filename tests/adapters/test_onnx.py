"""What the local models do beyond the contract: where they come from, and how loading them fails."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from dreamstore.adapters.onnx.embedder import OnnxEmbedder
from dreamstore.adapters.onnx.reranker import OnnxReranker
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured
from tests.support.models import EMBEDDING_MODEL, GRAPH_CACHE, RERANKING_MODEL, load_offline

LATER = Deadline.after(math.inf)
LOAD_BOTH_WITHOUT_A_NETWORK = """
import os, sys
from pathlib import Path
from dreamstore.adapters.onnx import embedder, reranker

sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(3))
embedder.OnnxEmbedder.load(embedder.DEFAULT_MODEL, Path(sys.argv[1]))
reranker.OnnxReranker.load(reranker.DEFAULT_MODEL, Path(sys.argv[1]))
"""


def link_to_cached(model, folder):
    from huggingface_hub import try_to_load_from_cache

    for name in ("config.json", "tokenizer.json", "model.safetensors", "onnx/model_quantized.onnx"):
        if isinstance(cached := try_to_load_from_cache(model, name), str):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(cached)
    return folder


@pytest.fixture
def folder(embedder, tmp_path):
    return link_to_cached(EMBEDDING_MODEL, tmp_path / "my model")


@pytest.fixture
def reranker_folder(reranker, tmp_path):
    return link_to_cached(RERANKING_MODEL, tmp_path / "my reranker")


def replace(folder, name, content):
    """Unlinks first, so as never to write through to the hub's cache."""
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).unlink(missing_ok=True)
    if content is not None:
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def load(folder):
    return OnnxEmbedder.load(str(folder), GRAPH_CACHE)


def test_the_built_graph_gives_the_logits_on_the_model_card(reranker):
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = reranker.relevance("How many people live in Berlin?", texts, LATER)
    assert [math.log(score / (1 - score)) for score in scores] == pytest.approx([8.607, -4.320], abs=0.25)


def test_fetched_models_load_quietly_and_without_a_network(embedder, reranker):
    environment = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    command = [sys.executable, "-c", LOAD_BOTH_WITHOUT_A_NETWORK, GRAPH_CACHE]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_folder_gives_the_same_vectors_and_keeps_its_space_when_moved(embedder, folder):
    model = load(folder)
    assert np.array_equal(model.embed_query("owl", LATER), embedder.embed_query("owl", LATER))
    assert load(folder.rename(folder.with_name("moved"))).space == model.space


def test_a_models_prompts_are_used_and_change_its_space(embedder, folder):
    plain = load(folder).space
    replace(folder, "config_sentence_transformers.json", {"prompts": {"query": "ask: ", "document": "tell: "}})
    model = load(folder)
    assert model.space != plain
    assert np.array_equal(model.embed_query("owl", LATER), embedder.embed_query("ask: owl", LATER))
    assert np.array_equal(model.embed_documents(["owl"], LATER)[0], embedder.embed_query("tell: owl", LATER))


def test_a_models_pooling_is_used_and_changes_its_space(embedder, folder):
    plain = load(folder).space
    replace(folder, "1_Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False})
    model = load(folder)
    assert model.space != plain
    assert model.embed_query("owl", LATER) @ embedder.embed_query("owl", LATER) < 0.9


def test_a_typed_separator_stays_text(embedder):
    assert np.array_equal(*embedder.embed_documents(["a [SEP] b", "a [ sep ] b"], LATER))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", "{", "config.json is not valid"),
        ("config.json", {"model_type": "mpnet"}, "architecture is mpnet"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("tokenizer.json", "{", "damaged"),
        ("onnx/model_quantized.onnx", None, "none of model.safetensors"),
        ("onnx/model_quantized.onnx", "half a download", "cannot be run"),
        ("model.safetensors", "half a download", "damaged"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "Dense module"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "pools by lasttoken"),
    ],
)
def test_a_folder_that_cannot_be_used_is_named_with_the_cause(folder, name, content, cause):
    replace(folder, name, content)
    with pytest.raises(Misconfigured, match=f"embedding model .*my model: .*{cause}"):
        load(folder)


@pytest.mark.parametrize(
    ("adapter", "model", "cause"),
    [
        (OnnxEmbedder, RERANKING_MODEL, "does not embed"),
        (OnnxReranker, EMBEDDING_MODEL, "Choose a cross-encoder"),
        (OnnxEmbedder, "/no/such/folder", "neither a folder nor a hub name"),
        (OnnxEmbedder, "", "neither a folder nor a hub name"),
        (OnnxReranker, "example/never-fetched", "dreamstore fetch-models"),
    ],
)
def test_a_wrong_model_is_refused_with_the_cause(adapter, model, cause):
    with pytest.raises(Misconfigured, match=cause):
        load_offline(adapter, model)


def test_a_graph_is_built_once(reranker_folder, tmp_path):
    OnnxReranker.load(str(reranker_folder), tmp_path / "cache")
    (graph,) = (tmp_path / "cache").iterdir()
    built = graph.stat().st_mtime_ns
    OnnxReranker.load(str(reranker_folder), tmp_path / "cache")
    assert graph.stat().st_mtime_ns == built


def test_a_cache_that_cannot_be_written_is_named(reranker_folder, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(Misconfigured, match=r"cannot be written to .*cache"):
        OnnxReranker.load(str(reranker_folder), tmp_path / "cache")
