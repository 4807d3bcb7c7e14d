"""The layers of a transformer encoder as onnxruntime operators, in float32 or int8.

Activations are (frames, channels) matrices. Weights have the names and layouts of `transformers`.
"""

from collections.abc import Callable, Mapping

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from phonotope.plugin import Array, Floats, Graph, model_proto

# Without VNNI, x86 adds each pair of uint8 × int8 products in 16 bits, with saturation. With
# weights within ±64 a pair is at most 2 · 255 · 64 = 32,640, so every processor sums exactly.
MAX_INT8_WEIGHT = 64
GROUP_SIZE = 64
_CONTRIB = "com.microsoft"
_MAX_INLINE_VALUES = 1024
MIN_RMS = 1e-4
"""A quieter window is not amplified to the encoder's full level."""


def quantise(matrix: Floats) -> tuple[Array, Floats]:
    """An (inputs, outputs) matrix as int8 values and one float32 scale for each output."""
    scales = np.maximum(np.abs(matrix).max(axis=0) / MAX_INT8_WEIGHT, np.float32(1e-30))
    return np.rint(matrix / scales).astype(np.int8), scales


def quantise_groups(matrix: Floats) -> tuple[Array, Floats]:
    """An (inputs, outputs) matrix with a scale for each group of inputs to each output.

    Returns uint8 values (outputs, groups, GROUP_SIZE) with the zero at 128, and the flat scales.
    onnxruntime's kernels for this layout sum in 32 bits, so they may use the whole range.
    """
    rows = np.pad(matrix.T, ((0, 0), (0, -len(matrix) % GROUP_SIZE)))
    groups = rows.reshape(len(rows), -1, GROUP_SIZE)
    scales = np.maximum(np.abs(groups).max(axis=2, keepdims=True) / 127, np.float32(1e-30))
    return (np.rint(groups / scales) + 128).astype(np.uint8), scales.ravel()


class EncoderGraph(Graph):
    """Each method adds a layer that reads the tensor `x`, and returns its output's name.

    With `int8`, the input of each matrix product is quantised as it is computed. It has one scale
    for the whole window, which is fastest, or with `grouped` one for each group of values in a
    frame. That is needed where channels differ greatly in size: in a whole model, or in one layer.
    """

    def __init__(self, tensors: Mapping[str, Floats], *, int8: bool, grouped: bool) -> None:
        super().__init__(scope="encoder/")
        self.tensors = tensors
        self.int8 = int8
        self.grouped = grouped

    def bias(self, name: str) -> Floats:
        """The bias of a linear or convolutional layer; zeros if it has none."""
        outputs = len(self.tensors[f"{name}.weight"])
        return self.tensors.get(f"{name}.bias", np.zeros(outputs, np.float32))

    def linear(self, x: str, *names: str, grouped: bool = False) -> str:
        """One or more linear layers on the same input, with their outputs side by side."""
        matrix = np.concatenate([self.tensors[f"{name}.weight"] for name in names]).T
        return self._affine(
            x, matrix, np.concatenate([self.bias(name) for name in names]), grouped=grouped
        )

    def convolve(self, x: str, name: str, *, stride: int, pad: int = 0, exact: bool = False) -> str:
        """A convolution over time as a matrix product. `exact` keeps it in float32."""
        weight = self.tensors[f"{name}.weight"]
        if pad:
            x = self.op("Pad", x, [pad, 0, pad, 0])
        return self._affine(
            x,
            weight.transpose(2, 1, 0).reshape(-1, len(weight)),
            self.bias(name),
            arrange=lambda rows: self.patches(rows, weight.shape[2], stride),
            exact=exact,
        )

    def patches(self, x: str, kernel: int, stride: int) -> str:
        """(frames, channels) to (patches, kernel × channels), oldest frame first."""
        starts = self.op("Range", 0, self.op("Sub", self.length(x), kernel - 1), stride)
        indices = self.op("Add", self.op("Unsqueeze", starts, [1]), np.arange(kernel))
        return self.op("Flatten", self.op("Gather", x, indices), axis=1)

    def centred_with_variance(self, samples: str) -> tuple[str, str]:
        """The vector `samples` without its mean, and its variance."""
        centred, variance = self._centred_in_double(samples)
        return self._single(centred), self._single(variance)

    def standardised(self, samples: str, rms: float) -> str:
        """The vector `samples` without its mean, and scaled to the level `rms`."""
        centred, variance = self._centred_in_double(samples)
        level = self.op("Max", self._single(self.op("Sqrt", variance)), MIN_RMS)
        return self.op("Mul", self._single(centred), self.op("Div", rms, level))

    def _centred_in_double(self, samples: str) -> tuple[str, str]:
        """In double precision, since onnxruntime adds a long vector up in one running sum."""
        exact = self.op("Cast", samples, to=TensorProto.DOUBLE)
        centred = self.op("Sub", exact, self.op("ReduceMean", exact))
        return centred, self.op("ReduceMean", self.op("Mul", centred, centred))

    def _single(self, x: str) -> str:
        return self.op("Cast", x, to=TensorProto.FLOAT)

    def layer_norm(self, x: str, name: str, epsilon: float = 1e-5) -> str:
        scale = self.tensors[f"{name}.weight"]
        shift = self.tensors[f"{name}.bias"]
        return self.op("LayerNormalization", x, scale, shift, epsilon=epsilon)

    def gelu(self, x: str) -> str:
        return self.op(f"{_CONTRIB}.Gelu", x)

    def feed_forward(self, x: str, first: str, second: str, *, grouped: bool = False) -> str:
        """Two linear layers around a GELU. `grouped` applies to the second."""
        return self.linear(self.gelu(self.linear(x, first)), second, grouped=grouped)

    def attention(self, x: str, name: str, heads: int, score_bias: str | None = None) -> str:
        """Multi-head self-attention. `score_bias` is (1, heads, frames, frames)."""
        projected = self.linear(x, *(f"{name}.{part}_proj" for part in "qkv"))
        inputs = [
            *self.ops("Split", 3, self.op("Unsqueeze", projected, [0]), axis=2, num_outputs=3)
        ]
        if score_bias:
            inputs += ["", "", score_bias]  # The two inputs left out are a bias and a mask.
        mixed = self.op(f"{_CONTRIB}.MultiHeadAttention", *inputs, num_heads=heads)
        return self.linear(self.op("Squeeze", mixed, [0]), f"{name}.out_proj")

    def _affine(
        self,
        x: str,
        matrix: Floats,
        bias: Floats,
        *,
        arrange: Callable[[str], str] = lambda rows: rows,
        exact: bool = False,
        grouped: bool = False,
    ) -> str:
        """`arrange(x) @ matrix + bias`."""
        if exact or not self.int8:
            return self.op("Gemm", arrange(x), matrix, bias)
        if grouped or self.grouped:
            values, scales = quantise_groups(matrix)
            return self.op(
                f"{_CONTRIB}.MatMulNBits",
                *(arrange(x), self.constant(values, np.uint8), scales, "", "", bias),
                K=matrix.shape[0],
                N=matrix.shape[1],
                bits=8,
                block_size=GROUP_SIZE,
                accuracy_level=4,  # The input is quantised too.
            )
        values, scales = quantise(matrix)
        rows, scale, zero = self.ops("DynamicQuantizeLinear", 3, x)
        inputs = arrange(rows), self.constant(values, np.int8), scale, scales, zero, "", bias
        return self.op(f"{_CONTRIB}.MatMulIntegerToFloat", *inputs)

    def compile(self, source: str, axes: list[str], output: str) -> Callable[[Floats], Floats]:
        """A thread-safe function from the float32 tensor `source`, with these axes, to `output`.

        Each call uses one thread; callers encode several windows at once, which scales better.
        """
        # Large tensors are handed over in memory: a serialised model is limited to 2 GB.
        large = {
            name: np.ascontiguousarray(array)
            for name, array in self.constants.items()
            if array.size > _MAX_INLINE_VALUES
        }
        model = model_proto(
            self,
            "encoder",
            [helper.make_tensor_value_info(source, TensorProto.FLOAT, axes)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            _inline_or_placeholder,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of window.
        options.log_severity_level = 4
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in large.values()]
        if large:
            options.add_external_initializers(list(large), values)
        onnxruntime.disable_telemetry_events()
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

        def run(rows: Floats) -> Floats:
            frames: Floats = session.run(None, {source: np.ascontiguousarray(rows, np.float32)})[0]
            return frames

        return run


def _inline_or_placeholder(array: Array, name: str) -> TensorProto:
    if array.size <= _MAX_INLINE_VALUES:
        return numpy_helper.from_array(array, name)
    tensor = TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
    )
    tensor.external_data.add(key="location", value="memory")
    return tensor
