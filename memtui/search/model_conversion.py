"""Turning the published weights of the multilingual model into a quantized ONNX network."""

import json
import os
import shutil
from typing import Any

import numpy as np
import onnx  # which also teaches NumPy the bfloat16 that the weights are in
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from memtui.search.encoder import Array, open_session
from memtui.search.model_files import CONFIG, TOKENIZER, WEIGHTS

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
IDS = "input_ids"
FIRST_POSITION = 2  # as XLM-RoBERTa counts
SUMMARY_SHARE = 2.0  # what the first token's vector counts for, beside each token's own
# Runs of frequent tokens, which stand for text in general.
SAMPLE = np.array([[0, *range(start, start + 12), 2] for start in range(1_000, 33_000, 500)], np.int64)


def convert(source: str, target: str) -> None:
    """Write `model.onnx` and the tokenizer to the folder `target`.

    The model sums a text up in its first token, and gives unrelated texts a cosine of 0.6. So the network adds that
    token's vector to every token and subtracts what all texts share. Its tokens can then be averaged, and their cosines
    judged, like those of the default model."""
    with open(os.path.join(source, CONFIG), encoding="utf-8") as file:
        network = _Network(load_file(os.path.join(source, WEIGHTS)), json.load(file))
    tokens = network.encoded()
    first = network.node("Gather", tokens, np.array([0], np.int64), axis=1)
    blended = network.node("Add", tokens, network.node("Mul", first, np.array(SUMMARY_SHARE, np.float32)))
    shared = open_session(network.model(blended).SerializeToString()).run(None, {IDS: SAMPLE})[0].mean((0, 1))
    model = network.model(network.node("Sub", blended, shared))
    shutil.copyfile(os.path.join(source, TOKENIZER), os.path.join(target, TOKENIZER))
    # In a file of its own, the table of tokens is mapped into memory instead of read.
    path = os.path.join(target, "model.onnx")
    onnx.save(model, path, save_as_external_data=True, location="tokens.bin", size_threshold=10**7)


class _Network:
    """A BERT encoder for texts of equal length, built node by node. A value is known by its name."""

    def __init__(self, weights: dict[str, Array], config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def encoded(self) -> str:
        table, scales = _quantized(self._weights["embeddings.word_embeddings.weight"], 127)
        rows = self.node("Cast", self.node("Gather", table, IDS), to=TensorProto.FLOAT)
        tokens = self.node("Mul", rows, self.node("Gather", scales[:, None], IDS))
        places = self._weight("embeddings.position_embeddings.weight")[FIRST_POSITION:]
        places += self._weight("embeddings.token_type_embeddings.weight")[0]
        used = self.node("Slice", places, np.array([0], np.int64), self.node("Shape", IDS, start=1))
        tokens = self._normalized("embeddings", tokens, used)
        for number in range(self._config["num_hidden_layers"]):
            tokens = self._layer(f"encoder.layer.{number}", tokens)
        return tokens

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def model(self, output: str) -> Any:
        given = helper.make_tensor_value_info(IDS, TensorProto.INT64, ["texts", "tokens"])
        made = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", [given], [made], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, ir_version=8, opset_imports=versions)

    def _layer(self, name: str, tokens: str) -> str:
        parts = [self._dense(f"{name}.attention.self.{part}", tokens) for part in ("query", "key", "value")]
        heeded = self.node("MultiHeadAttention", *parts, domain=RUNTIME, num_heads=self._config["num_attention_heads"])
        heeded = self._dense(f"{name}.attention.output.dense", heeded)
        tokens = self._normalized(f"{name}.attention.output", tokens, heeded)
        wide = self.node("Gelu", self._dense(f"{name}.intermediate.dense", tokens), domain=RUNTIME)
        return self._normalized(f"{name}.output", tokens, self._dense(f"{name}.output.dense", wide))

    def _dense(self, name: str, value: str) -> str:
        matrix, scales = _quantized(self._weights[f"{name}.weight"], 63)  # with all eight bits, AVX2's sums overflow
        bias = self._weight(f"{name}.bias")
        return self.node("DynamicQuantizeMatMul", value, matrix.T, scales, "", bias, domain=RUNTIME)

    def _normalized(self, name: str, *summands: str) -> str:
        scale, bias = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total = self.node("Add", *summands)
        return self.node("LayerNormalization", total, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> Array:
        return self._weights[name].astype(np.float32)

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name


def _quantized(matrix: Array, largest: int) -> tuple[Array, Array]:
    """Return whole numbers up to `largest`, and a scale for each row."""
    values = matrix.astype(np.float32)
    scales = np.maximum(values.max(1), -values.min(1)) / largest + np.float32(1e-12)
    values /= scales[:, None]
    return np.rint(values, out=values).astype(np.int8), scales
