"""Whisper's log mel spectrum and encoder, on a window that is not padded to 30 s.

Radford et al. (2023), "Robust speech recognition via large-scale weak supervision".
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import Floats
from phonotope_plugins.features.encoders.architecture import WhisperConfig
from phonotope_plugins.features.encoders.layers import EncoderGraph
from phonotope_plugins.features.mel_scale import triangles

_FFT, _MEL_HOP = 400, 160
_HANN = np.hanning(_FFT + 1)[:-1].astype(np.float32)
_TARGET_RMS, _MIN_RMS = 0.05, 1e-4


@cache
def _filters(bands: int) -> Floats:
    """(bins, bands) on Slaney's scale, linear to 1 kHz and logarithmic above; each of unit area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    filters: Floats = triangles(edges, _FFT).T * 2 / (edges[2:] - edges[:-2])
    return filters.astype(np.float32)


def log_mel(samples: Floats, bands: int) -> Floats:
    """(frames, bands): one frame for each 10 ms, the first centred on the first sample."""
    frames = sliding_window_view(np.pad(samples, _FFT // 2, "reflect"), _FFT)[::_MEL_HOP][:-1]
    spectra = np.fft.rfft(frames * _HANN)
    logs = np.log10(np.maximum((spectra.real**2 + spectra.imag**2) @ _filters(bands), 1e-10))
    scaled: Floats = (np.maximum(logs, logs.max() - 8) + 4) / 4
    return scaled


def build(graph: EncoderGraph, config: WhisperConfig, blocks: int) -> Callable[[Floats], Floats]:
    """A function from 16 kHz samples to the (frames, width) output of block number `blocks`."""
    x = graph.gelu(graph.convolve(graph.rows, "conv1", stride=1, pad=1, exact=True))
    x = graph.gelu(graph.convolve(x, "conv2", stride=2, pad=1))
    indices = graph.op("Range", 0, graph.frame_count(x), 1)
    x = graph.op("Add", x, graph.op("Gather", graph.tensors["embed_positions.weight"], indices))
    for block in range(blocks):
        layer = f"layers.{block}"
        normalised = graph.layer_norm(x, f"{layer}.self_attn_layer_norm")
        mixed = graph.attention(normalised, f"{layer}.self_attn", config.num_attention_heads)
        x = graph.op("Add", x, mixed)
        normalised = graph.layer_norm(x, f"{layer}.final_layer_norm")
        # From the middle of the encoder on, a few hidden units take huge values.
        has_outliers = block >= config.num_hidden_layers // 2
        added = graph.feed_forward(normalised, f"{layer}.fc1", f"{layer}.fc2", grouped=has_outliers)
        x = graph.op("Add", x, added)
    run = graph.compile(x)

    def encode(samples: Floats) -> Floats:
        samples = samples[: len(samples) // config.step * config.step]
        samples = samples - samples.mean()
        samples *= _TARGET_RMS / max(float(samples.std()), _MIN_RMS)
        # Advanced by half a frame, so that each frame is centred on its own 20 ms.
        half = config.step // 2
        return run(log_mel(np.pad(samples[half:], (0, half)), config.num_mel_bins))

    return encode
