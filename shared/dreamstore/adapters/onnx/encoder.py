"""Runs a BERT graph on text.

Every input gets a run of its own. In a batch, padding wastes work, and int8 activations share one scale, which
would make a result depend on its neighbours. Cores are kept busy by running several inputs at once instead.
"""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from dreamstore.adapters.onnx.source import UnusableModel
from dreamstore.core.deadline import Deadline

_THREADS = min(os.cpu_count() or 1, 4)
# Far above any language's average, so that cutting by characters first loses nothing that the window would hold.
_CHARACTERS_PER_TOKEN = 32


class Encoder:
    def __init__(self, graph: Path, tokenizer: Path, window: int) -> None:
        self._session = _open_session(graph)
        self._input_names = [declared.name for declared in self._session.get_inputs()]
        self._output_names = [self._session.get_outputs()[0].name]
        self._longest_text = window * _CHARACTERS_PER_TOKEN
        editable = Tokenizer.from_str(tokenizer.read_text("utf-8-sig"))
        editable.padding = None
        editable.truncation = Truncation(window)
        self._tokenizer = editable.compile()

    def run(self, inputs: Sequence[tuple[str, ...]], deadline: Deadline) -> Iterator[NDArray[np.float32]]:
        """The graph's output for each input, which is one text or a pair."""
        if len(inputs) == 1:
            yield self._run_one(inputs[0], deadline)
            return
        # A pool for each call, so that a search never queues behind a long batch.
        with ThreadPoolExecutor(_THREADS, "onnx") as pool:
            yield from pool.map(lambda texts: self._run_one(texts, deadline), inputs)

    def try_out(self, *texts: str) -> NDArray[np.float32]:
        """One run, so that a model that cannot work fails when it is loaded and not in a request."""
        return self._run_one(texts, Deadline.after(math.inf))

    def _run_one(self, texts: tuple[str, ...], deadline: Deadline) -> NDArray[np.float32]:
        deadline.check("running a local model")
        # The tokenizer refuses half of a surrogate pair, which JSON can carry.
        cut = [text[: self._longest_text].encode(errors="replace").decode() for text in texts]
        # A "[SEP]" that a user typed stays text.
        tokens = self._tokenizer.encode(cut if len(cut) > 1 else cut[0], encode_special_tokens=True)
        known = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids, "attention_mask": tokens.attention_mask}
        feed = {name: np.array([known[name]], dtype=np.int64) for name in self._input_names}
        output: NDArray[np.float32] = self._session.run(self._output_names, feed)[0][0]
        return output


def _open_session(graph: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The caller's thread does the work, so there is no pool to spin while idle.
    options.enable_mem_pattern = False  # It would keep a plan for every length of input.
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The errors of onnxruntime share no narrower base.
        raise UnusableModel(
            f"{graph} cannot be run ({error}). Delete it and run `dreamstore fetch-models`, or replace it"
        ) from error
