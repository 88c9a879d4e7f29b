"""Builds an int8 ONNX graph from a BERT model's safetensors.

The graph reads one sequence with no padding, so it needs no attention mask. It uses onnxruntime's fused operators.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from dreamstore.adapters.onnx.config import BertConfig
from dreamstore.adapters.onnx.source import UnusableModel

_FUSED = "com.microsoft"
# Seven bits: x86 processors without VNNI add pairs of products in 16 bits, which full-range weights overflow.
_LARGEST_WEIGHT = 63


def build_graph(weights: Path, config: BertConfig) -> ModelProto:
    """The output is a classifier's logits, or else the last layer's state for each token."""
    graph = _Graph(weights, config)
    state = graph.embeddings()
    for number in range(config.num_hidden_layers):
        # A classifier reads only the first token, so its last layer need not work out the others.
        first_only = config.is_classifier and number == config.num_hidden_layers - 1
        state = graph.layer(state, f"encoder.layer.{number}", first_only=first_only)
    return graph.finish(graph.classifier(state) if config.is_classifier else state)


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, weights: Path, config: BertConfig) -> None:
        self._weights = {name.removeprefix("bert."): tensor for name, tensor in load_file(weights).items()}
        self._config = config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self) -> str:
        # Half precision, because the vocabulary is most of a small model's size.
        vocabulary = self._constant(self._weight("embeddings.word_embeddings.weight").astype(np.float16))
        words = self._op("Cast", self._op("Gather", vocabulary, "input_ids"), to=TensorProto.FLOAT)
        types = self._op("Gather", self._stored("embeddings.token_type_embeddings.weight"), "token_type_ids")
        length = self._op("Shape", "input_ids", start=1)
        positions = self._op("Slice", self._stored("embeddings.position_embeddings.weight"), self._index(0), length)
        return self._add_and_normalise(words, self._op("Add", types, positions), "embeddings.LayerNorm")

    def layer(self, state: str, name: str, *, first_only: bool) -> str:
        asking = self._op("Slice", state, self._index(0), self._index(1), self._index(1)) if first_only else state
        attended = self._op(
            "MultiHeadAttention",
            self._dense(asking, f"{name}.attention.self.query"),
            self._dense(state, f"{name}.attention.self.key"),
            self._dense(state, f"{name}.attention.self.value"),
            domain=_FUSED,
            num_heads=self._config.num_attention_heads,
        )
        mixed = self._dense(attended, f"{name}.attention.output.dense")
        state = self._add_and_normalise(mixed, asking, f"{name}.attention.output.LayerNorm")
        wide = self._op("Gelu", self._dense(state, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._add_and_normalise(self._dense(wide, f"{name}.output.dense"), state, f"{name}.output.LayerNorm")

    def classifier(self, first_token: str) -> str:
        return self._exact_dense(self._op("Tanh", self._exact_dense(first_token, "pooler.dense")), "classifier")

    def finish(self, output: str) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,  # Left alone, onnx writes its newest, which onnxruntime may not read yet.
        )

    def _dense(self, value: str, name: str) -> str:
        matrix = self._weight(f"{name}.weight").T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        whole = self._constant(np.round(matrix / scales).astype(np.int8))
        bias = self._stored(f"{name}.bias")
        return self._op("DynamicQuantizeMatMul", value, whole, self._constant(scales), "", bias, domain=_FUSED)

    def _exact_dense(self, value: str, name: str) -> str:
        product = self._op("MatMul", value, self._constant(self._weight(f"{name}.weight").T))
        return self._op("Add", product, self._stored(f"{name}.bias"))

    def _add_and_normalise(self, value: str, other: str, name: str) -> str:
        gain, bias = self._stored(f"{name}.weight"), self._stored(f"{name}.bias")
        total = self._op("Add", value, other)
        return self._op("LayerNormalization", total, gain, bias, epsilon=self._config.layer_norm_eps)

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [result], **attributes))
        return result

    def _weight(self, name: str) -> NDArray[np.float32]:
        if name not in self._weights:
            raise UnusableModel(f"its weights lack {name}. Choose a model whose weights match its config.json")
        return self._weights[name].astype(np.float32, copy=False)

    def _stored(self, name: str) -> str:
        return self._constant(self._weight(name))

    def _index(self, value: int) -> str:
        return self._constant(np.array([value], dtype=np.int64))

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
