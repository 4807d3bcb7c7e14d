"""An array of samples, read in the same way as a file."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from phonotope.audio.files import MAX_HOURS, MAX_RATE, MIN_RATE, AudioFile, measure_mixing_weights
from phonotope.base.arrays import Array, Floats
from phonotope.errors import InputError

ARRAY_PATH = Path("The array")
"""Stands in for the path in messages."""

_MAX_CHANNELS = 64
_INTEGER_TYPES = (np.uint8, np.int16, np.int32)
"""Those in which libraries return a WAV file's samples, where the type's range is full scale."""


def checked_samples(samples: ArrayLike, rate: float) -> Array:
    """The samples as (samples, channels), without a copy.

    soundfile puts the channels last and librosa puts them first, so the shorter axis is taken for
    the channels.
    """
    is_number = isinstance(rate, int | float | np.integer | np.floating)
    if not (is_number and MIN_RATE <= rate <= MAX_RATE and rate == int(rate)):
        raise InputError(
            f"The rate must be a whole number of hertz from {MIN_RATE:,} to {MAX_RATE:,}, "
            f"not {rate!r}."
        )
    try:
        array = np.asarray(samples)
    except (TypeError, ValueError) as error:
        raise InputError(f"The samples must be an array of numbers: {error}") from None
    if array.dtype.kind != "f" and array.dtype.type not in _INTEGER_TYPES:
        raise InputError(
            f"The samples must be floats, or uint8, int16 or int32 as in a WAV file, "
            f"not {array.dtype}."
        )
    if not array.size:
        raise InputError("The array has no samples.")
    shape = array.shape
    if array.ndim == 1:
        array = array[:, None]
    elif array.ndim == 2 and shape[0] < shape[1]:
        array = array.T
    if array.ndim != 2 or array.shape[1] > _MAX_CHANNELS:
        raise InputError(
            f"Samples have the shape (samples,) or (samples, channels), with at most "
            f"{_MAX_CHANNELS} channels, not {shape}. For feature rows, leave out the rate."
        )
    if len(array) > MAX_HOURS * 3600 * rate:
        raise InputError(f"The array lasts longer than the limit of {MAX_HOURS} hours.")
    return array


class SampleArray(AudioFile):
    """`samples` are (samples, channels), as `checked_samples` returns them."""

    def __init__(self, samples: Array, rate: int, channel: int | None = None) -> None:
        self.path = ARRAY_PATH
        self.rate = rate
        self.channel = channel
        self.frames, self.channels = samples.shape
        self._samples = samples
        self._position = 0
        if channel is not None and not 0 <= channel < self.channels:
            raise InputError(f"The array has no channel {channel + 1}, only {self.channels}.")

    def seek(self, frame: int) -> None:
        self._position = frame

    def take(self, count: int) -> Floats:
        block = self._samples[self._position : self._position + count]
        self._position += len(block)
        if block.dtype.kind == "f":
            return np.ascontiguousarray(block, dtype=np.float32)
        limits = np.iinfo(block.dtype)
        half_range = (limits.max - limits.min + 1) / 2
        return ((block - (limits.min + half_range)) / half_range).astype(np.float32)

    def close(self) -> None:
        """There is nothing to release."""

    def channel_weights(self) -> Floats:
        return measure_mixing_weights(self)
