"""The matrices of a mel filter bank and of its cepstrum."""

from functools import cache

import numpy as np

from phonotope.plugin import Floats
from phonotope_plugins.features.framing import RATE

_LOW_HZ = 20.0
_FLOOR = 1e-9
"""Added to each band's power; a little under the rounding noise of 16-bit audio."""


def band_edges(bands: int, high: float) -> Floats:
    """bands + 2 frequencies in Hz, from 20 to `high`, evenly spaced on HTK's mel scale."""
    mels = np.linspace(np.log1p(_LOW_HZ / 700), np.log1p(high / 700), bands + 2)
    edges: Floats = 700 * np.expm1(mels)
    return edges


def transform_size(length: int) -> int:
    """The power of two to which a frame of `length` samples is padded."""
    return 1 << (length - 1).bit_length()


def triangles(edges: Floats, size: int) -> Floats:
    """(bands, bins) filters of height 1 over the spectrum of `size` samples."""
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    return np.array(
        [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(len(edges) - 2)]
    )


def band_floors(filters: Floats, noise_lags: tuple[float, float]) -> Floats:
    """(bands,): the power added to each band, from noise with this autocorrelation at lags 0, 1."""
    half = filters.shape[1] - 1
    noise = noise_lags[0] + 2 * noise_lags[1] * np.cos(np.pi * np.arange(half + 1) / half)
    return np.asarray(filters @ noise + _FLOOR)


@cache
def dct_rows(count: int, bands: int) -> Floats:
    """(count, bands): the first rows of the orthonormal DCT-II."""
    rows: Floats = np.cos(np.pi / bands * np.outer(np.arange(count), np.arange(bands) + 0.5))
    rows[0] /= np.sqrt(2)
    rows *= np.sqrt(2 / bands)
    return rows
