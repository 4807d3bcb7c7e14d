"""Whisper's log mel spectrum and encoder, on a window that is not padded to 30 s.

Radford et al. (2023), "Robust speech recognition via large-scale weak supervision".
"""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import Floats
from phonotope_plugins.features.encoders.architecture import WhisperConfig
from phonotope_plugins.features.encoders.layers import MIN_RMS, EncoderGraph
from phonotope_plugins.features.mel_scale import triangles

_FFT = 400
_MEL_HOP = 160
_HANN = np.hanning(_FFT + 1)[:-1].astype(np.float32)
_TARGET_RMS = 0.05
_MIN_POWER = 1e-10
_DECADES_KEPT = 8
_DECADES_IN_UNIT = 4


@cache
def _filters(bands: int) -> Floats:
    """(bins, bands) on Slaney's scale, linear to 1 kHz and logarithmic above; each of unit area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    filters: Floats = triangles(edges, _FFT).T * 2 / (edges[2:] - edges[:-2])
    return filters.astype(np.float32)


def network_input(samples: Floats, config: WhisperConfig) -> Floats:
    """A window's (frames, bands) log mel spectrum at a fixed level, with a frame for each 10 ms."""
    samples = samples[: len(samples) // config.step * config.step]
    samples = samples - samples.mean()
    samples *= _TARGET_RMS / max(float(samples.std()), MIN_RMS)
    # Advanced by half of the encoder's frame, so that each of those is centred on its own 20 ms.
    half = config.step // 2
    samples = np.pad(np.pad(samples[half:], (0, half)), _FFT // 2, "reflect")
    spectra = np.fft.rfft(sliding_window_view(samples, _FFT)[::_MEL_HOP][:-1] * _HANN)
    powers = (spectra.real**2 + spectra.imag**2) @ _filters(config.num_mel_bins)
    logs = np.log10(np.maximum(powers, _MIN_POWER))
    logs = np.maximum(logs, logs.max() - _DECADES_KEPT)
    return np.asarray((logs + _DECADES_IN_UNIT) / _DECADES_IN_UNIT)


def onnx_network_input(graph: EncoderGraph, samples: str, config: WhisperConfig) -> str:
    """`network_input` as nodes."""
    stop = graph.op("Mul", graph.op("Div", graph.length(samples), config.step), config.step)
    samples = graph.standardised(graph.slice(samples, 0, stop), _TARGET_RMS)
    return _log_mel(graph, graph.padded(graph.slice(samples, config.step // 2, stop), stop), config)


def transformers_input(graph: EncoderGraph, samples: str, config: WhisperConfig) -> str:
    """The (frames, bands) that `WhisperFeatureExtractor` gives, which are padded to 30 s."""
    length = config.max_source_positions * config.step
    return _log_mel(graph, graph.padded(graph.slice(samples, 0, length), length), config)


def _log_mel(graph: EncoderGraph, samples: str, config: WhisperConfig) -> str:
    samples = graph.op("Pad", samples, [_FFT // 2, _FFT // 2], mode="reflect")
    # Frames are gathered in pieces, which is much faster than sample by sample.
    piece = math.gcd(_FFT, _MEL_HOP)
    pieces = graph.op("Reshape", samples, [-1, piece])
    frames = graph.slice(graph.patches(pieces, _FFT // piece, _MEL_HOP // piece), 0, -1)
    transform = np.fft.rfft(np.diag(_HANN.astype(np.float64)))
    spectra = graph.op("MatMul", frames, np.hstack([transform.real, transform.imag]))
    filters = np.tile(_filters(config.num_mel_bins), (2, 1))
    powers = graph.op("MatMul", graph.op("Mul", spectra, spectra), filters)
    logs = graph.op("Div", graph.op("Log", graph.op("Max", powers, _MIN_POWER)), np.log(10))
    lowest = graph.op("Sub", graph.op("ReduceMax", logs), float(_DECADES_KEPT))
    logs = graph.op("Add", graph.op("Max", logs, lowest), float(_DECADES_IN_UNIT))
    return graph.op("Div", logs, float(_DECADES_IN_UNIT))


def add_layers(graph: EncoderGraph, config: WhisperConfig, blocks: int) -> str:
    """From `network_input` in `graph.rows` to the (frames, width) output of that block number."""
    x = graph.gelu(graph.convolve(graph.rows, "conv1", stride=1, pad=1, exact=True))
    x = graph.gelu(graph.convolve(x, "conv2", stride=2, pad=1))
    indices = graph.op("Range", 0, graph.length(x), 1)
    x = graph.op("Add", x, graph.op("Gather", graph.tensors["embed_positions.weight"], indices))
    for block in range(blocks):
        layer = f"layers.{block}"
        normalised = graph.layer_norm(x, f"{layer}.self_attn_layer_norm")
        mixed = graph.attention(normalised, f"{layer}.self_attn", config.num_attention_heads)
        x = graph.op("Add", x, mixed)
        normalised = graph.layer_norm(x, f"{layer}.final_layer_norm")
        # From the middle of the encoder on, a few hidden units take huge values.
        has_outliers = block >= config.num_hidden_layers // 2
        added = graph.feed_forward(
            normalised, f"{layer}.fc1", f"{layer}.fc2", has_outliers=has_outliers
        )
        x = graph.op("Add", x, added)
    return x
