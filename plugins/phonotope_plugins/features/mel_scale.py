"""The matrices of a mel filter bank and of its cepstrum."""

from functools import cache

import numpy as np

from phonotope.plugin import Floats
from phonotope_plugins.features.framing import RATE

_LOW_HZ = 20.0


def band_edges(bands: int, high: float) -> Floats:
    """bands + 2 frequencies in Hz, from 20 to `high`, evenly spaced on HTK's mel scale."""
    mels = np.linspace(np.log1p(_LOW_HZ / 700), np.log1p(high / 700), bands + 2)
    edges: Floats = 700 * np.expm1(mels)
    return edges


def triangles(edges: Floats, size: int) -> Floats:
    """(bands, bins) filters of height 1 over the spectrum of `size` samples."""
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    return np.array(
        [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(len(edges) - 2)]
    )


@cache
def dct_rows(count: int, bands: int) -> Floats:
    """(count, bands): the first rows of the orthonormal DCT-II."""
    rows: Floats = np.cos(np.pi / bands * np.outer(np.arange(count), np.arange(bands) + 0.5))
    rows[0] /= np.sqrt(2)
    rows *= np.sqrt(2 / bands)
    return rows
