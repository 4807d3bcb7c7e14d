"""The encoder of wav2vec 2.0 and of the models that share its architecture.

Baevski et al. (2020), "wav2vec 2.0"; Hsu et al. (2021), "HuBERT"; Chen et al. (2022), "WavLM";
Baevski et al. (2022), "data2vec".
"""

import numpy as np
from onnx import TensorProto

from phonotope.plugin import Floats
from phonotope_plugins.features.encoders.architecture import Wav2Vec2Config
from phonotope_plugins.features.encoders.layers import MIN_RMS, EncoderGraph

_NORM_EPSILON = 1e-5
"""PyTorch's default, which the layers before the transformer use whatever the configuration."""
_VARIANCE_FLOOR = 1e-7


def network_input(samples: Floats, config: Wav2Vec2Config) -> Floats:
    """A window's (samples, 1), with a mean of 0 and a variance of 1."""
    centred: Floats = samples - samples.mean()
    centred /= max(float(centred.std()), MIN_RMS)
    return centred[:, None]


def onnx_network_input(graph: EncoderGraph, samples: str, config: Wav2Vec2Config) -> str:
    """`network_input` as nodes. The samples stay as they are if the checkpoint says so."""
    if config.do_normalize:
        samples = graph.standardised(samples, 1.0)
    return graph.op("Unsqueeze", samples, [1])


def transformers_input(graph: EncoderGraph, samples: str, config: Wav2Vec2Config) -> str:
    """The (samples, 1) that `Wav2Vec2FeatureExtractor` gives."""
    if config.do_normalize:
        centred, variance = graph.centred_with_variance(samples)
        samples = graph.op(
            "Div", centred, graph.op("Sqrt", graph.op("Add", variance, _VARIANCE_FLOOR))
        )
    return graph.op("Unsqueeze", samples, [1])


def add_layers(graph: EncoderGraph, config: Wav2Vec2Config, blocks: int) -> str:
    """From `network_input` in `graph.rows` to the (frames, width) output of that block number."""
    x = _convolutions(graph, config)
    if config.feat_proj_layer_norm:
        x = graph.layer_norm(x, "feature_projection.layer_norm", config.layer_norm_eps)
    x = graph.linear(x, "feature_projection.projection")
    x = graph.op("Add", x, _position_embedding(graph, config, x))
    if not config.do_stable_layer_norm:
        x = graph.layer_norm(x, "encoder.layer_norm", config.layer_norm_eps)
    is_wavlm = config.model_type == "wavlm" and blocks > 0
    position_bias = _position_bias(graph, config, x) if is_wavlm else None
    for block in range(blocks):
        x = _block(graph, config, x, f"encoder.layers.{block}", position_bias)
    return x


def _convolutions(graph: EncoderGraph, config: Wav2Vec2Config) -> str:
    """From (samples, 1) to (frames, channels)."""
    every_layer_normalised = (
        config.feat_extract_norm == "layer" or config.model_type == "data2vec-audio"
    )
    x = graph.rows
    for index, stride in enumerate(config.conv_stride):
        layer = f"feature_extractor.conv_layers.{index}"
        if index == 0 and not every_layer_normalised:
            x = _standardised_convolution(graph, x, layer, stride)
        else:
            x = graph.convolve(x, f"{layer}.conv", stride=stride, exact=index == 0)
        if every_layer_normalised:
            x = graph.layer_norm(x, f"{layer}.layer_norm", _NORM_EPSILON)
        x = graph.gelu(x)
    return x


def _standardised_convolution(graph: EncoderGraph, x: str, layer: str, stride: int) -> str:
    """The first convolution, with each output channel standardised over time (group norm).

    A channel with filter w has the variance wᵀCw, where C is the covariance of the patches of
    samples. Scaling the filters by it saves several passes over the largest tensor of the model.
    """
    filters = graph.tensors[f"{layer}.conv.weight"][:, 0].T
    patches = graph.patches(x, len(filters), stride)
    patches = graph.op("Sub", patches, graph.op("ReduceMean", patches, [0]))
    # In double precision, because the terms of a high-pass filter's variance nearly cancel.
    double = graph.op("Cast", patches, to=TensorProto.DOUBLE)
    count = graph.op("Cast", graph.length(patches), to=TensorProto.DOUBLE)
    covariance = graph.op("Div", graph.op("Gemm", double, double, transA=1), count)
    weights = graph.constant(filters, np.float64)
    terms = graph.op("Mul", weights, graph.op("MatMul", covariance, weights))
    variances = graph.op("Cast", graph.op("ReduceSum", terms, [0]), to=TensorProto.FLOAT)
    deviations = graph.op("Sqrt", graph.op("Add", variances, _NORM_EPSILON))
    scaled = graph.op("Div", filters * graph.tensors[f"{layer}.layer_norm.weight"], deviations)
    return graph.op("Gemm", patches, scaled, graph.tensors[f"{layer}.layer_norm.bias"])


def _position_embedding(graph: EncoderGraph, config: Wav2Vec2Config, x: str) -> str:
    """A wide grouped convolution over time; data2vec has a stack of narrow ones."""
    name, tensors = "encoder.pos_conv_embed", graph.tensors

    def convolve(x: str, weight: Floats, bias: Floats) -> str:
        kernel = weight.shape[2]
        channels_first = graph.op("Unsqueeze", graph.op("Transpose", x), [0])
        pads, groups = [kernel // 2, (kernel - 1) // 2], config.num_conv_pos_embedding_groups
        convolved = graph.op("Conv", channels_first, weight, bias, pads=pads, group=groups)
        return graph.op("Transpose", graph.op("Squeeze", convolved, [0]))

    if config.model_type == "data2vec-audio":
        for index in range(config.num_conv_pos_embeddings):
            layer = f"{name}.layers.{index}.conv"
            x = convolve(x, tensors[f"{layer}.weight"], tensors[f"{layer}.bias"])
            ones = np.ones(config.hidden_size)
            x = graph.gelu(graph.op("LayerNormalization", x, ones, epsilon=_NORM_EPSILON))
        return x
    if config.conv_pos_batch_norm:
        mean, variance, scale, shift = (
            tensors[f"{name}.batch_norm.{part}"]
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        scale = scale / np.sqrt(variance + _NORM_EPSILON)
        x = graph.op("Add", graph.op("Mul", x, scale), shift - mean * scale)
        weight = tensors[f"{name}.conv.weight"]
    else:  # Weight normalisation, under the names of older or of newer versions of PyTorch.
        parts = ("weight_g", "weight_v")
        if f"{name}.conv.weight_g" not in tensors:
            parts = ("parametrizations.weight.original0", "parametrizations.weight.original1")
        length, direction = (tensors[f"{name}.conv.{part}"] for part in parts)
        norms = np.sqrt(np.square(direction).sum(axis=(0, 1), dtype=np.float64))
        weight = direction * (length / norms).astype(np.float32)
    return graph.gelu(convolve(x, weight, tensors[f"{name}.conv.bias"]))


def _block(
    graph: EncoderGraph, config: Wav2Vec2Config, x: str, layer: str, position_bias: str | None
) -> str:
    """Attention and a feed-forward layer. "Stable" models normalise before each, others after."""
    heads = config.num_attention_heads

    def attend(x: str) -> str:
        name = f"{layer}.attention"
        bias = position_bias and graph.op("Mul", _gates(graph, x, name, heads), position_bias)
        return graph.attention(x, name, heads, bias)

    def feed_forward(x: str) -> str:
        name = f"{layer}.feed_forward"
        return graph.feed_forward(x, f"{name}.intermediate_dense", f"{name}.output_dense")

    for sublayer, norm in ((attend, "layer_norm"), (feed_forward, "final_layer_norm")):
        if config.do_stable_layer_norm:
            normalised = graph.layer_norm(x, f"{layer}.{norm}", config.layer_norm_eps)
            x = graph.op("Add", x, sublayer(normalised))
        else:
            summed = graph.op("Add", x, sublayer(x))
            x = graph.layer_norm(summed, f"{layer}.{norm}", config.layer_norm_eps)
    return x


def _position_bias(graph: EncoderGraph, config: Wav2Vec2Config, x: str) -> str:
    """WavLM's (heads, frames, frames) attention bias, looked up by the distance between frames.

    Near distances have a bucket each, and far ones share buckets on a logarithmic scale.
    """
    limit, per_side = config.max_bucket_distance, config.num_buckets // 2
    offsets, exact = np.arange(-limit, limit + 1), per_side // 2
    far = np.log(np.maximum(np.abs(offsets), exact) / exact) / np.log(limit / exact)
    far = np.minimum(exact + far * (per_side - exact), per_side - 1).astype(int)
    buckets = np.where(np.abs(offsets) < exact, np.abs(offsets), far) + per_side * (offsets > 0)
    table = graph.tensors["encoder.layers.0.attention.rel_attn_embed.weight"][buckets].T
    times = graph.op("Range", 0, graph.length(x), 1)
    distances = graph.op("Sub", times, graph.op("Unsqueeze", times, [1]))
    indices = graph.op("Add", graph.op("Clip", distances, -limit, limit), limit)
    return graph.op("Gather", table, indices, axis=1)


def _gates(graph: EncoderGraph, x: str, name: str, heads: int) -> str:
    """WavLM's (1, heads, frames, 1) factors on the position bias, from each head's input."""
    weight, bias = (graph.tensors[f"{name}.gru_rel_pos_linear.{p}"] for p in ("weight", "bias"))
    by_head = graph.op("Transpose", graph.op("Reshape", x, [0, heads, -1]), perm=[1, 0, 2])
    # Each of the two gates is the sum of four outputs of the layer.
    sums = graph.op("MatMul", by_head, weight.reshape(2, 4, -1).sum(axis=1).T)
    gates = graph.op("Sigmoid", graph.op("Add", sums, bias.reshape(2, 4).sum(axis=1)))
    first, second = graph.ops("Split", 2, gates, axis=2, num_outputs=2)
    scaled = graph.op("Mul", second, graph.tensors[f"{name}.gru_rel_pos_const"])
    return graph.op("Add", graph.op("Mul", first, graph.op("Sub", scaled, 1.0)), 2.0)
