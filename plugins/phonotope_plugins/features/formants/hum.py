"""Tells hum from a voice. Both are periodic, but hum is the steady background of a recording.

A frame is hum if it is no louder than the background, and something else shows that the background
is not itself a long vowel: louder sound was heard, or its pitch is that of the mains.
"""

import numpy as np

from phonotope.plugin import Floats, Mask, kernel

_RECENT_FRAMES = 8
"""The background is the quietest stretch of this many frames, so a short gap does not lower it."""
_PERIOD_FRAMES = 300
"""The background is taken from the current period of this length and the one before it."""
_ABOVE_BACKGROUND, _STEADY, _BELOW_SPEECH = 10**0.6, 10**0.4, 10**-1.5  # Ratios of powers.
_PEAK_DECAY = 10**-0.001  # 1 dB a second.
_QUIET_POWER = 10**-3.5
"""35 dB below full scale. A steady sound that is louder may be a vowel at 100 or 120 Hz."""
_DIGITAL_SILENCE = 1e-12
_MAINS_HERTZ = np.array([50.0, 60.0, 100.0, 120.0, 150.0, 180.0])
_MAINS_TOLERANCE = 0.03
_RUMBLE_HERTZ, _RUMBLE_ABOVE_BACKGROUND = 66.0, 10**1.5
"""So low a sound is seldom a voice, and its power swings widely from one frame to the next."""
_WHINE_HERTZ, _WHINE_POWER = 500.0, 1e-5
"""So high a sound that is 50 dB below full scale is a fan or a resonance of the room."""

# Indices into a detector's state.
_FRAMES, _PEAK, _MINIMUM, _EARLIER_MINIMUM = range(4)


class HumDetector:
    """Follows one stream of frames that are 10 ms apart."""

    def __init__(self) -> None:
        self._recent = np.zeros(_RECENT_FRAMES)
        self._state = np.array([0, 0, np.inf, np.inf])

    def push(self, powers: Floats, pitches: Floats) -> Mask:
        """Which of the next frames are hum, from their variances and their pitches in Hz."""
        return _find_hum(powers, pitches, self._recent, self._state)


@kernel
def _find_hum(powers: Floats, pitches: Floats, recent: Floats, state: Floats) -> Mask:
    """powers, pitches: (frames,). `recent` holds the last powers; it and `state` are updated."""
    is_hum = np.zeros(len(powers), np.bool_)
    for frame in range(len(powers)):
        power = powers[frame]
        if power <= _DIGITAL_SILENCE:
            continue
        heard = int(state[_FRAMES])
        state[_FRAMES] += 1
        recent[heard % _RECENT_FRAMES] = power
        if heard % _PERIOD_FRAMES == 0:
            state[_EARLIER_MINIMUM], state[_MINIMUM] = state[_MINIMUM], np.inf
        if heard >= _RECENT_FRAMES:
            state[_MINIMUM] = min(state[_MINIMUM], recent.max())
        state[_PEAK] = max(power, state[_PEAK] * _PEAK_DECAY)
        background = min(state[_MINIMUM], state[_EARLIER_MINIMUM])
        at_background = power < _ABOVE_BACKGROUND * background
        below_speech = power < _BELOW_SPEECH * state[_PEAK]
        quiet = power < _QUIET_POWER
        of_mains = (np.abs(pitches[frame] / _MAINS_HERTZ - 1) < _MAINS_TOLERANCE).any()
        if pitches[frame] < _RUMBLE_HERTZ:
            near_background = power < _RUMBLE_ABOVE_BACKGROUND * background
            is_hum[frame] = near_background and (below_speech or quiet or of_mains)
        elif pitches[frame] > _WHINE_HERTZ and power < _WHINE_POWER:
            is_hum[frame] = power < _RUMBLE_ABOVE_BACKGROUND * background
        elif of_mains:
            is_hum[frame] = at_background and (below_speech or quiet)
        else:
            is_hum[frame] = at_background and below_speech and recent.max() < _STEADY * recent.min()
    return is_hum
