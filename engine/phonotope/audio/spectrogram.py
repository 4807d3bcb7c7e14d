"""Spectrograms for display, as Praat draws them: a Gaussian window and 6 dB/octave pre-emphasis."""

from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Floats

BANDS = 256
MAX_WINDOW_SECONDS = 0.06

_BROAD_WINDOW_SECONDS = 0.01, 0.03
"""The shortest and the longest. A Gaussian's effective length is half of it."""
_MIN_PEAK_DECIBELS = -80.0
"""Only digital silence and its rounding noise lie below it, and stay blank."""


@dataclass(frozen=True)
class SpectrogramSettings:
    max_hertz: float = 8000.0
    range_decibels: float = 55.0
    """How far below the loudest point in view the picture turns blank."""
    narrow_band: bool = False
    """A long window, which shows harmonics in place of formants."""

    def top_hertz(self, rate: int) -> float:
        return min(self.max_hertz, rate / 2)


def spectrogram(
    samples: Floats, rate: int, first: float, hop: float, count: int, settings: SpectrogramSettings
) -> Floats:
    """(count, BANDS) decibels from 0 Hz to the top, at `first`, `first + hop`, ... seconds.

    The broad-band window grows with the hop, or columns would catch and miss single voice pulses.
    """
    seconds = np.clip(3 * hop, *_BROAD_WINDOW_SECONDS)
    half = max(1, round(rate * (MAX_WINDOW_SECONDS if settings.narrow_band else seconds) / 2))
    centres = np.rint((first + hop * np.arange(count)) * rate).astype(np.intp)
    indices = centres[:, None] + np.arange(-half, half + 1)
    if not len(samples):
        samples = np.zeros(1, np.float32)
    frames = samples.take(indices, mode="clip") * ((indices >= 0) & (indices < len(samples)))
    window = np.exp(-4.5 * np.linspace(-1, 1, 2 * half + 1) ** 2).astype(np.float32)
    size = 1 << max(9, (2 * half).bit_length())
    hertz = (np.arange(BANDS) + 0.5) * settings.top_hertz(rate) / BANDS
    spectra = np.fft.rfft(frames * (window / window.sum()), size)
    power = np.abs(spectra[:, np.rint(hertz * size / rate).astype(np.intp)]) ** 2
    decibels: Floats = 10 * np.log10(power * np.float32(hertz / 1000) ** 2 + 1e-18)
    return decibels.astype(np.float32)


def shades(decibels: Floats, range_decibels: float) -> np.typing.NDArray[np.uint8]:
    """(BANDS, count) from 0 to 255, with the lowest band first and the loudest point at 255."""
    peak = float(decibels.max(initial=_MIN_PEAK_DECIBELS))
    levels = (decibels.T - (peak - range_decibels)) * (255 / range_decibels)
    return np.ascontiguousarray(levels.clip(0, 255), dtype=np.uint8)
