"""An encoder's matrix products as onnxruntime operators, in float32 or in 8-bit integers.

Weights are rounded once. The input of a product is rounded as it is computed, and the integer
products differ in how many of its values share one scale.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Array, Floats, Graph

CONTRIB = "com.microsoft"
"""The domain of onnxruntime's own operators."""

# Without VNNI, x86 adds each pair of uint8 × int8 products in 16 bits, with saturation. With
# weights within ±64 a pair is at most 2 · 255 · 64 = 32,640, so every processor sums exactly.
_MAX_WEIGHT = 64
_ZERO = 128
"""The uint8 value that stands for 0."""
_MIN_SCALE = 1e-30
_GROUP_SIZE = 64
_ROTATION_SIZE = 32
"""Channels that are rotated together. More cost time, and hardly lower the error."""


@dataclass(frozen=True)
class Affine:
    """The layer `arrange(x) @ matrix + bias`, for x of the shape (frames, `channels`)."""

    matrix: Floats
    """(inputs, outputs). The inputs are the channels of one or more frames."""
    bias: Floats
    channels: int
    arrange: Callable[[str], str] = lambda frames: frames
    """Adds the nodes that put frames side by side, as a convolution needs them."""


Product = Callable[[Graph, str, Affine], str]
"""Adds a layer on the named tensor to a graph, and returns the name of its output."""


def in_float32(graph: Graph, x: str, layer: Affine) -> str:
    return graph.op("Gemm", layer.arrange(x), layer.matrix, layer.bias)


def int8_by_window(graph: Graph, x: str, layer: Affine) -> str:
    """One scale for the whole input. This is the fastest, but a few large values spoil it."""
    weights, weight_scales = _rounded(layer.matrix)
    frames, scale, zero = graph.ops("DynamicQuantizeLinear", 3, x)
    operands = layer.arrange(frames), graph.constant(weights, np.int8)
    return graph.op(
        f"{CONTRIB}.MatMulIntegerToFloat", *operands, scale, weight_scales, zero, "", layer.bias
    )


def int8_by_frame(graph: Graph, x: str, layer: Affine) -> str:
    """One scale for each output frame, after a rotation that evens out the channels.

    The weights are rotated alike, so the product is unchanged. A channel that is far larger than
    the others is spread over many, and no longer takes all eight bits (Ashkboos and others 2024,
    "QuaRot: outlier-free 4-bit inference in rotated LLMs").
    """
    size = math.gcd(layer.channels, _ROTATION_SIZE)
    rotation = _hadamard_rotation(size)
    outputs = layer.matrix.shape[1]
    matrix = (rotation.T @ layer.matrix.reshape(-1, size, outputs)).reshape(-1, outputs)
    weights, weight_scales = _rounded(matrix)
    rotated = graph.op("MatMul", graph.op("Reshape", x, [-1, size]), rotation)
    rotated = graph.op("Reshape", rotated, [-1, layer.channels])

    lowest = graph.op("ReduceMin", rotated, [1])
    peaks = graph.op("Max", graph.op("ReduceMax", rotated, [1]), graph.op("Neg", lowest))
    peaks = graph.op("ReduceMax", layer.arrange(peaks), [1], keepdims=0)
    scales = graph.op("Max", graph.op("Div", peaks, 127.0), _MIN_SCALE)
    zero = graph.constant(_ZERO, np.uint8)
    zeros = graph.op("Expand", zero, graph.op("Shape", scales))
    rows = graph.op("QuantizeLinear", layer.arrange(rotated), scales, zeros, axis=0)

    operands = rows, graph.constant(weights, np.int8)
    product = graph.op(f"{CONTRIB}.MatMulIntegerToFloat", *operands, 1.0, weight_scales, zero)
    product = graph.op("Mul", product, graph.op("Unsqueeze", scales, [1]))
    if layer.bias.any():
        return graph.op("Add", product, layer.bias)
    return product


def int8_by_group(graph: Graph, x: str, layer: Affine) -> str:
    """One scale for each 64 values of a frame, as in models of format version 2.

    onnxruntime sums these products in 32 bits, so the weights may use the whole range. Without
    VNNI they are slower than float32.
    """
    inputs, outputs = layer.matrix.shape
    rows = np.pad(layer.matrix.T, ((0, 0), (0, -inputs % _GROUP_SIZE)))
    groups = rows.reshape(outputs, -1, _GROUP_SIZE)
    scales = np.maximum(np.abs(groups).max(axis=2, keepdims=True) / 127, np.float32(_MIN_SCALE))
    weights = graph.constant(np.rint(groups / scales) + _ZERO, np.uint8)
    return graph.op(
        f"{CONTRIB}.MatMulNBits",
        *(layer.arrange(x), weights, scales.ravel(), "", "", layer.bias),
        K=inputs,
        N=outputs,
        bits=8,
        block_size=_GROUP_SIZE,
        accuracy_level=4,  # The input is rounded too.
    )


def _rounded(matrix: Floats) -> tuple[Array, Floats]:
    """An (inputs, outputs) matrix as int8 values and one float32 scale for each output."""
    scales = np.maximum(np.abs(matrix).max(axis=0) / _MAX_WEIGHT, np.float32(_MIN_SCALE))
    return np.rint(matrix / scales).astype(np.int8), scales


def _hadamard_rotation(size: int) -> Floats:
    """An orthogonal (size, size) matrix of values of one magnitude, for a power of two.

    A plain Hadamard matrix would gather the mean of a GELU's outputs in one channel. Changing the
    signs of its rows by the Rudin–Shapiro sequence spreads that too.
    """
    numbers = np.arange(size)
    hadamard = (-1.0) ** np.bitwise_count(numbers[:, None] & numbers)
    signs = (-1.0) ** np.bitwise_count(numbers & (numbers >> 1))
    return np.asarray(signs[:, None] * hadamard / math.sqrt(size), np.float32)
