"""Spectral distortion: the root-mean-square difference of two envelopes, in decibels."""

import numpy as np

from phonotope.plugin import Floats
from phonotope_plugins.pipelines.codec.frame import BANDS, ENERGY, SILENCE

_SPEECH_RANGE = 35.0


def squared_distortions(original: Floats, decoded: Floats) -> Floats:
    """The squared distortion of each frame, in dB²."""
    squares: Floats = np.square(original[:, :BANDS] - decoded[:, :BANDS]).sum(axis=1)
    return squares


def speech_distortions(original: Floats, decoded: Floats) -> Floats:
    """The distortion of each frame within 35 dB of the loudest. Pauses would lower the mean."""
    levels = original[:, ENERGY]
    speech = levels > max(levels.max(initial=SILENCE) - _SPEECH_RANGE, SILENCE + 1)
    return np.sqrt(squared_distortions(original[speech], decoded[speech]))


def spectral_distortion(original: Floats, decoded: Floats) -> float:
    """The mean over the frames of speech, in decibels; NaN if there are none."""
    by_frame = speech_distortions(original, decoded)
    if len(by_frame):
        return float(by_frame.mean())
    return np.nan
