"""Times mem0. `benchmarks.peer` runs this in mem0's own environment, with a folder that holds the work to do."""

import json
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from fastembed import SparseTextEmbedding, TextEmbedding  # type: ignore[import-not-found]
from fastembed.common.model_description import ModelSource, PoolingType  # type: ignore[import-not-found]
from mem0 import Memory  # type: ignore[import-not-found]


def open_memory(folder: Path, work: dict[str, Any], dimension: int) -> Any:
    folder.mkdir()
    vectors = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": dimension}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": work["model"]}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:1"}},
            "history_db_path": str(folder / "history.sqlite"),
        }
    )
    # The model's tokenizer file pads every text to 128 tokens, which would slow mem0 for no reason.
    memory.embedding_model.dense_model.model.tokenizer.no_padding()
    # mem0 quietly drops keyword search if it cannot download its stop words, so it is given ours.
    memory.vector_store._bm25_encoder = SparseTextEmbedding(
        "Qdrant/bm25", specific_model_path=str(folder), stopwords=set(work["stop_words"])
    )
    return memory


def messages_per_second(memory: Any, texts: list[str], per_call: int) -> float:
    began = time.perf_counter()
    for start in range(0, len(texts), per_call):
        messages = [{"role": "user", "content": text} for text in texts[start : start + per_call]]
        memory.add(messages, user_id=f"writer{per_call}", infer=False)
    return len(texts) / (time.perf_counter() - began)


def search_times(memory: Any, work: dict[str, Any], vectors: Any) -> list[float]:
    payloads = [{"data": text, "text_lemmatized": text, "user_id": "reader"} for text in work["memories"]]
    memory.vector_store.insert(vectors.tolist(), payloads, [str(uuid.uuid4()) for _ in payloads])
    times = []
    for query in (*work["queries"][: work["warm_up"]], *work["queries"]):
        began = time.perf_counter()
        found = memory.search(query, filters={"user_id": "reader"}, top_k=10)["results"]
        times.append((time.perf_counter() - began) * 1000)
        if not found:
            raise SystemExit("mem0 found nothing, so its times would mean nothing")
    return times[work["warm_up"] :]


def main(folder: Path) -> None:
    work, vectors = json.loads((folder / "work.json").read_text()), np.load(folder / "vectors.npy")
    dimension = vectors.shape[1]
    TextEmbedding.add_custom_model(
        work["model"], PoolingType.MEAN, True, ModelSource(hf=work["model"]), dimension, "onnx/model_quantized.onnx"
    )
    writer = open_memory(folder / "writes", work, dimension)
    figures = {
        "rates": [messages_per_second(writer, work["messages"], per_call) for per_call in work["per_call"]],
        "searches": search_times(open_memory(folder / "searches", work, dimension), work, vectors),
    }
    (folder / "figures.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
