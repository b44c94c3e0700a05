"""A network's way to and from ONNX."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from edemap.learn.neural.data.batches import Batches
from edemap.learn.neural.network import Scout, Segmenter, folded

_RANGE_BATCHES = 8


def to_onnx(network: Segmenter | Scout) -> bytes:
    """A graph for any batch and size, whose weights keep their PyTorch names."""
    free = {0: "batch", 2: "rows", 3: "columns"}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            folded(network),
            (torch.zeros(1, 1, 128, 128),),
            buffer,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=list(network.outputs),
            dynamic_axes={"pixels": free},
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()


class _Crops(CalibrationDataReader):
    def __init__(self, batches: Batches) -> None:
        rngs = np.random.default_rng(0).spawn(_RANGE_BATCHES)
        self._left: Iterator[np.ndarray] = (batches.crops(rng, (160, 288))[0] for rng in rngs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"pixels": pixels} for pixels in self._left), None)


def to_int8(network: Segmenter, batches: Batches) -> bytes:
    """A graph that computes in 8 bits, within the ranges that `batches` reach.

    Weights have 7 bits, since the sums of 8 overflow on processors without VNNI.
    """
    graph = onnx.load_from_string(to_onnx(network))
    inner = ("/stem/stem.1", "/down", "/narrow", "/up", "/Resize")
    nodes = [node.name for node in graph.graph.node]
    first = next(index for index, name in enumerate(nodes) if name.startswith(inner))
    logging.disable(logging.WARNING)  # It advises a step that this graph does not need.
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantize_static(
                graph,
                path := Path(folder, "int8.onnx"),
                _Crops(batches),
                nodes_to_quantize=nodes[first - 2 : nodes.index("/head/Conv")],
                per_channel=True,
                reduce_range=True,
                activation_type=QuantType.QUInt8,
            )
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)


def from_onnx(graph: bytes, like: Segmenter) -> Segmenter:
    """The segmenter of that design which `to_onnx` or `to_int8` stored, ready to be fine-tuned."""
    stored = onnx.load_from_string(graph).graph
    weights = {each.name: numpy_helper.to_array(each) for each in stored.initializer}
    for node in stored.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in weights:
            steps, scale = (weights[name] for name in node.input[:2])
            weights[node.input[0].removesuffix("_quantized")] = (steps.T * scale).T
    network = folded(like)
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network
