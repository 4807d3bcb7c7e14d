"""Whisper's log mel spectrum and transformer encoder, on a window that is not padded to 30 s."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.arrays import Floats
from phonotope_plugins.features.mel import triangles
from phonotope_plugins.features.whisper.weights import encoder_tensors

_FFT, _HOP, _BANDS, _HEADS = 400, 160, 80, 6
_HANN = np.hanning(_FFT + 1)[:-1].astype(np.float32)


@cache
def _filters() -> Floats:
    """Slaney's: linear up to 1 kHz and logarithmic above, each of unit area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, _BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    filters: Floats = triangles(edges, _FFT).T * 2 / (edges[2:] - edges[:-2])
    return filters.astype(np.float32)


def log_mel(samples: Floats) -> Floats:
    """One row for each 10 ms, the first centred on the first sample."""
    frames = sliding_window_view(np.pad(samples, _FFT // 2, "reflect"), _FFT)[::_HOP][:-1]
    spectra = np.fft.rfft(frames * _HANN)
    logs = np.log10(np.maximum((spectra.real**2 + spectra.imag**2) @ _filters(), 1e-10))
    scaled: Floats = (np.maximum(logs, logs.max() - 8) + 4) / 4
    return scaled


def encode(mel: Floats, blocks: int) -> Floats:
    """The output of the first `blocks` blocks: one row for every two of `mel`."""
    x = _gelu(_convolve(_gelu(_convolve(mel, "conv1", 1)), "conv2", 2))
    x += encoder_tensors()["embed_positions.weight"][: len(x)]
    for block in range(blocks):
        layer = f"layers.{block}."
        x += _attend(_normalise(x, layer + "self_attn_layer_norm"), layer + "self_attn.")
        hidden = _linear(_normalise(x, layer + "final_layer_norm"), layer + "fc1")
        x += _linear(_gelu(hidden), layer + "fc2")
    return x


def _linear(x: Floats, name: str) -> Floats:
    weights = encoder_tensors()[name + ".weight"]
    out: Floats = x @ weights.reshape(len(weights), -1).T
    out += encoder_tensors().get(name + ".bias", 0)
    return out


def _convolve(x: Floats, name: str, stride: int) -> Floats:
    threes = sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, axis=0)[::stride]
    return _linear(np.ascontiguousarray(threes).reshape(len(threes), -1), name)


def _normalise(x: Floats, name: str) -> Floats:
    x = x - x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.vecdot(x, x) / x.shape[1] + 1e-5)[:, None]
    x *= encoder_tensors()[name + ".weight"]
    x += encoder_tensors()[name + ".bias"]
    return np.asarray(x)


def _attend(x: Floats, name: str) -> Floats:
    queries, keys, values = (
        _linear(x, f"{name}{part}_proj").reshape(len(x), _HEADS, -1).swapaxes(0, 1)
        for part in "qkv"
    )
    scores = queries @ keys.mT
    scores -= scores.max(axis=2, keepdims=True)
    scores *= queries.shape[2] ** -0.5
    # The floor keeps the weights normal numbers; subnormal ones are a hundred times slower.
    np.exp(np.maximum(scores, -40, out=scores), out=scores)
    mixed = scores @ values / scores.sum(axis=2, keepdims=True)
    return _linear(mixed.swapaxes(0, 1).reshape(len(x), -1), name + "out_proj")


def _gelu(x: Floats) -> Floats:
    """In place. The error function is a hyperbolic tangent of a polynomial, to within 0.0001."""
    squares = np.minimum(x * x, 50)
    inner = squares * -0.00035152
    inner += 0.03700565
    inner *= squares
    inner += 0.79750788
    inner *= x
    np.tanh(inner, out=inner)
    inner += 1
    x *= inner
    x *= 0.5
    return x
