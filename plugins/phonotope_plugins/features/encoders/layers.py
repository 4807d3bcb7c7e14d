"""The layers of a transformer encoder as onnxruntime operators, in float32 or int8.

Activations are (frames, channels) matrices. Weights have the names and layouts of `transformers`.
"""

from collections.abc import Callable, Mapping

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from phonotope.plugin import Array, Floats, Graph, model_proto
from phonotope_plugins.features.encoders.products import CONTRIB, Affine, Product, in_float32

_MAX_INLINE_VALUES = 1024
MIN_RMS = 1e-4
"""A quieter window is not amplified to the encoder's full level."""


class EncoderGraph(Graph):
    """Each method adds a layer that reads the tensor `x`, and returns its output's name.

    `product` is the matrix product of ordinary layers, and `outlier_product` that of layers whose
    input has channels or frames of very different sizes.
    """

    def __init__(
        self, tensors: Mapping[str, Floats], product: Product, outlier_product: Product
    ) -> None:
        super().__init__(scope="encoder/")
        self.tensors = tensors
        self._product = product
        self._outlier_product = outlier_product

    def bias(self, name: str) -> Floats:
        """The bias of a linear or convolutional layer; zeros if it has none."""
        outputs = len(self.tensors[f"{name}.weight"])
        return self.tensors.get(f"{name}.bias", np.zeros(outputs, np.float32))

    def linear(self, x: str, *names: str, has_outliers: bool = False) -> str:
        """One or more linear layers on the same input, with their outputs side by side."""
        matrix = np.concatenate([self.tensors[f"{name}.weight"] for name in names]).T
        bias = np.concatenate([self.bias(name) for name in names])
        product = self._outlier_product if has_outliers else self._product
        return product(self, x, Affine(matrix, bias, channels=len(matrix)))

    def convolve(self, x: str, name: str, *, stride: int, pad: int = 0, exact: bool = False) -> str:
        """A convolution over time as a matrix product. `exact` keeps it in float32."""
        weight = self.tensors[f"{name}.weight"]
        outputs, channels, kernel = weight.shape
        if pad:
            x = self.op("Pad", x, [pad, 0, pad, 0])
        matrix = weight.transpose(2, 1, 0).reshape(-1, outputs)
        layer = Affine(
            matrix, self.bias(name), channels, lambda rows: self.patches(rows, kernel, stride)
        )
        product = in_float32 if exact else self._product
        return product(self, x, layer)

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
        return self.op(f"{CONTRIB}.Gelu", x)

    def feed_forward(self, x: str, first: str, second: str, *, has_outliers: bool = False) -> str:
        """Two linear layers around a GELU. `has_outliers` describes the values between them."""
        return self.linear(self.gelu(self.linear(x, first)), second, has_outliers=has_outliers)

    def attention(self, x: str, name: str, heads: int, score_bias: str | None = None) -> str:
        """Multi-head self-attention. `score_bias` is (1, heads, frames, frames)."""
        projected = self.linear(x, *(f"{name}.{part}_proj" for part in "qkv"))
        inputs = [
            *self.ops("Split", 3, self.op("Unsqueeze", projected, [0]), axis=2, num_outputs=3)
        ]
        if score_bias:
            inputs += ["", "", score_bias]  # The two inputs left out are a bias and a mask.
        mixed = self.op(f"{CONTRIB}.MultiHeadAttention", *inputs, num_heads=heads)
        return self.linear(self.op("Squeeze", mixed, [0]), f"{name}.out_proj")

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
