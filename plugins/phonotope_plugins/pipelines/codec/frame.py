"""What a frame of the codec holds.

A frame is the cosine transform of a spectral envelope in bands that widen with frequency, then
voicing and pitch. The transform is scaled so that its first value is the mean level in decibels,
and the distance between two frames' envelopes is their root-mean-square difference in decibels.
"""

import numpy as np

from phonotope.plugin import HIGHEST_PITCH, LOWEST_PITCH, Floats, pitch_settings

RATE = pitch_settings.RATE
HOP = 80
BANDS = 24
ENERGY = 0
VOICING = BANDS
PITCH = BANDS + 1
COLUMNS = BANDS + 2
SILENCE = -100.0
"""Decibels, where white noise of variance 1 has 0."""

FFT = 256
HERTZ = np.fft.rfftfreq(FFT, 1 / RATE)


def _warped(hertz: Floats | float) -> Floats:
    return np.asarray(np.log1p(np.asarray(hertz) / 1400))


_CENTRES = np.linspace(_warped(100), _warped(3750), BANDS)
TO_BINS = np.array([np.interp(_warped(HERTZ), _CENTRES, band) for band in np.eye(BANDS)])
"""(bands, bins): triangles that add up to 1 in every bin."""
TO_BANDS = np.sqrt(2) * np.cos(np.outer(np.arange(BANDS), np.arange(BANDS) + 0.5) * np.pi / BANDS)
"""(coefficients, bands): the DCT that turns coefficients into band levels in decibels."""
TO_BANDS[0] = 1


def envelopes(frames: Floats) -> Floats:
    """(..., bins): the spectral envelope of each frame at `HERTZ`, in decibels."""
    decibels: Floats = frames[..., :BANDS] @ TO_BANDS @ TO_BINS
    return decibels


def pitch_hertz(frames: Floats) -> Floats:
    """The pitch of each frame in Hz. Frames hold it in semitones above 100 Hz."""
    semitones = np.clip(frames[..., PITCH].astype(np.float64), -100, 100)
    hertz: Floats = np.clip(100 * 2 ** (semitones / 12), LOWEST_PITCH, HIGHEST_PITCH)
    return hertz
