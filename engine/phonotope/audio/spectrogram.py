"""Spectrograms for the eye, as Praat draws them: broad-band, with high frequencies lifted."""

import numpy as np

from phonotope.arrays import Floats

TOP_HERTZ = 8000.0
BANDS = 160
LONGEST_WINDOW = 0.03

_SHORTEST_WINDOW = 0.01
_RANGE_DECIBELS = 55.0
_QUIETEST_PEAK = -50.0


def top_hertz(rate: int) -> float:
    return min(TOP_HERTZ, rate / 2)


def spectrogram(samples: Floats, rate: int, first: float, hop: float, count: int) -> Floats:
    """(count, BANDS) decibels from 0 to `top_hertz`, at `first`, `first + hop`, ... seconds.

    The Gaussian window grows with the hop, or columns would catch and miss single voice pulses.
    """
    half = max(1, round(rate * min(LONGEST_WINDOW, max(_SHORTEST_WINDOW, 3 * hop)) / 2))
    centres = np.rint((first + hop * np.arange(count)) * rate).astype(np.intp)
    places = centres[:, None] + np.arange(-half, half + 1)
    inside = (places >= 0) & (places < len(samples))
    frames = samples.take(places, mode="clip") * inside if len(samples) else np.zeros(places.shape)
    window = np.exp(-4.5 * np.linspace(-1, 1, 2 * half + 1) ** 2).astype(np.float32)
    size = 1 << max(9, (2 * half).bit_length())
    hertz = (np.arange(BANDS) + 0.5) * top_hertz(rate) / BANDS
    spectra = np.fft.rfft(frames * (window / window.sum()), size)
    power = np.abs(spectra[:, np.rint(hertz * size / rate).astype(np.intp)]) ** 2
    decibels: Floats = 10 * np.log10(power * (hertz / 1000) ** 2 + 1e-14)
    return decibels.astype(np.float32)


def shades(decibels: Floats) -> np.typing.NDArray[np.uint8]:
    """(BANDS, count) from 0 to 255, with the highest band on top and the loudest point at 255."""
    peak = float(decibels.max(initial=_QUIETEST_PEAK))
    levels = (decibels.T[::-1] - (peak - _RANGE_DECIBELS)) * (255 / _RANGE_DECIBELS)
    return np.ascontiguousarray(levels.clip(0, 255), dtype=np.uint8)
