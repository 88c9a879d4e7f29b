"""Finds a model's weights, and the ONNX graph that runs them."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dreamstore.adapters.onnx.config import BertConfig
from dreamstore.adapters.onnx.source import ModelSource, UnusableModel

# In order of preference: published graphs differ in speed and precision, and ours is the same for every model.
_WEIGHT_FILES = ("model.safetensors", "onnx/model_quantized.onnx", "onnx/model.onnx")
# Raise this with any change to `bert_graph`, so that graphs in users' caches are built again.
_GRAPH_VERSION = 1


@dataclass(frozen=True)
class Weights:
    graph: Path
    digest: str


def prepare_weights(source: ModelSource, config: BertConfig, cache: Path) -> Weights:
    path = next(filter(None, map(source.find, _WEIGHT_FILES)), None)
    if path is None:
        raise UnusableModel(f"it has none of {', '.join(_WEIGHT_FILES)}. Choose a model that has one")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if path.suffix == ".onnx":
        return Weights(path, digest)
    key = hashlib.sha256(f"{_GRAPH_VERSION} {digest} {config.model_dump_json()}".encode()).hexdigest()
    graph = cache / f"bert-{key[:32]}.onnx"
    if not graph.exists():
        from dreamstore.adapters.onnx.bert_graph import build_graph  # Importing onnx is slow, and seldom needed.

        _keep(build_graph(path, config).SerializeToString(), graph)
    return Weights(graph, digest)


def _keep(content: bytes, path: Path) -> None:
    """Other processes, and this one after a crash, find the whole file or none."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise UnusableModel(
            f"its graph cannot be written to {path.parent} ({error.strerror}). Make that a writable folder with room"
        ) from error
