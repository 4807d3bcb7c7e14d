"""Causal level normalisation: a gain for each frame, from that frame and those before it.

A peak follower estimates the level of the speech, and the gain brings it to `TARGET_POWER`. So that
a pause is not amplified into speech, the background is tracked by minimum statistics (Martin 2001,
"Noise power spectral density estimation based on optimal smoothing and minimum statistics"), and
no gain above 1 may bring it within 30 dB of the target.
"""

import numpy as np

from phonotope.base.arrays import Floats, frozen
from phonotope.numerics.kernels.compiler import kernel

TARGET_POWER = 1e-3
"""The variance of the loudest syllables after normalisation: −30 dB, where full scale is 1."""
MASKING_POWER = TARGET_POWER * 10**-3.5
"""The variance of the white noise whose spectrum front ends add to each normalised frame.

It covers the rounding noise of quiet 16-bit recordings, which the gain would otherwise expose.
"""

_MAX_GAIN = 10**4.5
_MAX_BACKGROUND = TARGET_POWER * 1e-3
_DIGITAL_SILENCE = 1e-12
_SMOOTHING_SECONDS = 0.03
_DECAY_DB_PER_SECOND = 4.0
_BACKGROUND_SECONDS = 3.0
"""The background is the lowest power in the current period of this length and the one before."""

# Indices into a tracker's state.
_SMOOTHED, _PEAK, _MINIMUM, _EARLIER_MINIMUM, _FRAMES_IN_PERIOD = range(5)


@kernel
def frame_powers(samples: Floats, count: int, length: int, step: int) -> Floats:
    """The variance of each of the first `count` frames of float32 samples, as float64."""
    powers = np.empty(count)
    for index in range(count):
        frame = samples[index * step : index * step + length]
        total, squares = np.float32(0), np.float32(0)
        for j in range(length):
            total += frame[j]
        mean = total / np.float32(length)
        for j in range(length):
            squares += (frame[j] - mean) * (frame[j] - mean)
        powers[index] = squares / length
    return powers


@kernel
def _gains(powers: Floats, smoothing: float, decay: float, period: int, state: Floats) -> Floats:
    gains = np.empty(len(powers), np.float32)
    smoothed, peak = state[_SMOOTHED], state[_PEAK]
    minimum, earlier, frames = state[_MINIMUM], state[_EARLIER_MINIMUM], state[_FRAMES_IN_PERIOD]
    for index in range(len(powers)):
        # Exact zeros, as from a microphone that is starting, say nothing of speech or background.
        if powers[index] > _DIGITAL_SILENCE:
            smoothed += (smoothing if smoothed else 1.0) * (powers[index] - smoothed)
            minimum, frames = min(minimum, smoothed), frames + 1
            if frames >= period:
                minimum, earlier, frames = smoothed, minimum, 0
        peak = max(peak * decay, smoothed, TARGET_POWER / _MAX_GAIN)
        limit = max(1.0, _MAX_BACKGROUND / min(minimum, earlier))
        gains[index] = min(TARGET_POWER / peak, limit)
    state[_SMOOTHED], state[_PEAK] = smoothed, peak
    state[_MINIMUM], state[_EARLIER_MINIMUM], state[_FRAMES_IN_PERIOD] = minimum, earlier, frames
    return gains


class LevelTracker:
    """Follows one stream of frames that are `hop` seconds apart."""

    def __init__(self, hop: float) -> None:
        self._smoothing = float(-np.expm1(-hop / _SMOOTHING_SECONDS))
        self._decay = float(10 ** (-_DECAY_DB_PER_SECOND * hop / 10))
        self._period = round(_BACKGROUND_SECONDS / hop)
        self._state = np.zeros(5)
        self._state[[_MINIMUM, _EARLIER_MINIMUM]] = np.inf

    def gains(self, powers: Floats) -> Floats:
        """For the next frames' variances, the float32 factors by which to multiply their power."""
        powers = frozen(powers, np.float64)
        return _gains(powers, self._smoothing, self._decay, self._period, self._state)
