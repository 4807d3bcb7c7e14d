"""Causal level normalisation: a gain for each frame, from that frame and those before it.

A peak follower estimates the level of the speech, and the gain brings it to `TARGET_POWER`. So that
a pause is not amplified into speech, the background is tracked by minimum statistics (Martin 2001,
"Noise power spectral density estimation based on optimal smoothing and minimum statistics"), and
no gain above 1 may bring it within 30 dB of the target.
"""

import numpy as np

from phonotope.base.arrays import Floats, frozen
from phonotope.base.onnx_graph import INT64, Graph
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
_NEGLIGIBLE_WEIGHT = 1e-20
"""A frame's power that has decayed by this factor is below any that counts."""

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
    minimum = state[_MINIMUM]
    earlier = state[_EARLIER_MINIMUM]
    frames = state[_FRAMES_IN_PERIOD]
    for index in range(len(powers)):
        # Exact zeros, as from a microphone that is starting, say nothing of speech or background.
        if powers[index] > _DIGITAL_SILENCE:
            smoothed += (smoothing if smoothed else 1.0) * (powers[index] - smoothed)
            minimum = min(minimum, smoothed)
            frames = frames + 1
            if frames >= period:
                minimum, earlier, frames = smoothed, minimum, 0
        peak = max(peak * decay, smoothed, TARGET_POWER / _MAX_GAIN)
        limit = max(1.0, _MAX_BACKGROUND / min(minimum, earlier))
        gains[index] = min(TARGET_POWER / peak, limit)
    state[_SMOOTHED], state[_PEAK] = smoothed, peak
    state[_MINIMUM] = minimum
    state[_EARLIER_MINIMUM] = earlier
    state[_FRAMES_IN_PERIOD] = frames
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

    def to_onnx(self, graph: Graph, powers: str) -> str:
        """Add the `gains` of a whole recording, from its (frames,) variances.

        A loop over frames is slow in ONNX, so each recurrence of `_gains` is a scan over all.
        """
        audible = graph.op("Greater", powers, _DIGITAL_SILENCE)
        # The smoothing and the background skip digital silence. Their position 0 is the state
        # before any sound, and position n is that after n audible frames.
        positions = graph.op("CumSum", graph.op("Cast", audible, to=INT64), 0)
        heard = graph.op("Compress", powers, audible, axis=0)
        first = graph.slice(heard, 0, 1)
        later = graph.slice(heard, 1, graph.length(heard))
        terms = graph.op("Concat", [0.0], first, graph.op("Mul", later, self._smoothing), axis=0)
        smoothed = _decaying_scan(graph, "Add", terms, 1 - self._smoothing)
        background = graph.op("Gather", self._background(graph, smoothed), positions)
        peak = _decaying_scan(graph, "Max", graph.op("Gather", smoothed, positions), self._decay)
        wanted = graph.op("Div", TARGET_POWER, graph.op("Max", peak, TARGET_POWER / _MAX_GAIN))
        limit = graph.op("Max", graph.op("Div", _MAX_BACKGROUND, background), 1.0)
        return graph.op("Min", wanted, limit)

    def _background(self, graph: Graph, smoothed: str) -> str:
        """At each position, the lowest power in its period so far and in the period before."""
        count = graph.length(smoothed)
        period = self._period
        powers = graph.op("Concat", [np.inf], graph.slice(smoothed, 1, count), axis=0)
        whole_periods = graph.op("Mul", graph.op("Add", graph.op("Div", count, period), 1), period)
        lowest = graph.op("Reshape", graph.padded(powers, whole_periods), [-1, period])
        for doubling in range((period - 1).bit_length()):
            shift = 1 << doubling
            earlier = graph.op("Pad", lowest, [0, shift, 0, -shift], np.inf)
            lowest = graph.op("Min", lowest, earlier)
        of_periods = graph.op("Pad", graph.slice(lowest, -1, period, axis=1), [1, 0, 0, 0], np.inf)
        lowest = graph.op("Min", lowest, graph.slice(of_periods, 0, -1))
        return graph.op("Reshape", lowest, [-1])


def _decaying_scan(graph: Graph, operator: str, values: str, decay: float) -> str:
    """y[t] = operator(x[t], decay · y[t − 1]) for values x ≥ 0, where the operator is Add or Max.

    Each step doubles the number of earlier values that are included (Hillis and Steele, 1986).
    """
    shift = 1
    while decay**shift > _NEGLIGIBLE_WEIGHT:
        earlier = graph.slice(graph.op("Pad", values, [shift, 0]), 0, -shift)
        values = graph.op(operator, values, graph.op("Mul", earlier, decay**shift))
        shift *= 2
    return values
