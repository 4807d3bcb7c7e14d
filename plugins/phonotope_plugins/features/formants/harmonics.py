"""A pitch tracker that judges each candidate by its harmonics, to avoid octave errors.

An autocorrelation is as high at twice the period as at the period, so a little hum, flutter or
creak makes it halve the pitch. Here a candidate is judged by a compressed spectrum at its first
and prime harmonics, less the valleys beside them, as in Camacho's SWIPE′. Half the true pitch then
finds only one of its harmonics.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import SEMITONE_STEP, Floats, Mask, PitchTracker

_HARMONICS = (1, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)
_HARMONIC_DECAY = 0.25
"""A harmonic's weight falls with this power of its frequency."""
_MIN_BAND, _MAX_BAND, _HARMONICS_IN_BAND = 1600.0, 3200.0, 4
"""A gliding voice's harmonics smear above 1,600 Hz, but a high voice has too few below that."""

# The weights of the salience, set on TIMIT's training speakers, Hakka and synthetic vowels, each
# also in noise, hum, reverberation and the telephone band.
_CONTRAST, _CORRELATION, _MULTIPLES = 2.0, 0.8, 0.8

_HARMONIC_DISTANCES = [round(12 * np.log2(number) / SEMITONE_STEP) for number in _HARMONICS[1:]]
"""In states, from a pitch to each of its prime harmonics."""
_MARGIN = 2 ** (2 * SEMITONE_STEP / 12)
"""The search reaches a little past its limits, so that a pitch at a limit is still a peak."""

_DOUBLING_FRAMES, _MIN_FRAMES_ABOVE = 20, 3
"""Of this many earlier frames, at least this many must lie an octave higher."""
_VOICE_FRAMES = 200
"""The frames that show the usual range."""
_SAME_PITCH = 1.25
_OCTAVE = (1.7, 2.4)


class HarmonicPitchTracker(PitchTracker):
    bins = 256
    range_cost = 0.4

    def __init__(self, lowest: float, highest: float) -> None:
        super().__init__(lowest / _MARGIN, highest * _MARGIN)
        self._combs, self._correlators, self._band = _filters(tuple(self.semitones))

    def judge(self, spectra: Floats) -> tuple[Floats, Floats, Floats]:
        single = spectra.astype(np.float32)
        # Each measure is divided by the energy that it saw, so that a missing band, such as the
        # fundamental on a telephone line, does not count against a candidate.
        contrasts = _ratios(np.sqrt(np.sqrt(single)) @ self._combs)
        correlations = _ratios(single ** np.float32(0.7) @ self._correlators)
        # A candidate is suspect if one of its harmonics fits the spectrum well as the pitch.
        multiples = np.zeros_like(contrasts)
        for distance in _HARMONIC_DISTANCES:
            lower = multiples[:, :-distance]
            np.maximum(lower, contrasts[:, distance:], out=lower)
        saliences = (
            _CONTRAST * (contrasts - _MULTIPLES * multiples**2) + _CORRELATION * correlations
        )
        return saliences.astype(np.float64), correlations.astype(np.float64), spectra @ self._band


class PeriodDoubling:
    """Finds the frames in which a creaky voice's periods alternate, so that they repeat in pairs.

    Such a frame has weak harmonics of half the pitch, and neither value describes it. It shows as
    a drop of one octave without a glide, which no larynx can make.
    """

    def __init__(self) -> None:
        self._earlier: Floats = np.full(_VOICE_FRAMES, np.nan)

    def push(self, pitch: Floats, clear: Mask) -> Mask:
        """From each frame's pitch in Hz and whether it is clearly periodic, all (frames,)."""
        history = np.append(self._earlier, np.where(clear, pitch, np.nan))
        self._earlier = history[-_VOICE_FRAMES:]
        windows = sliding_window_view(history, _VOICE_FRAMES)[:-1]
        ratios = windows[:, -_DOUBLING_FRAMES:] / pitch[:, None]
        octave_above = (ratios > _OCTAVE[0]) & (ratios < _OCTAVE[1])
        gliding = (ratios > _SAME_PITCH) & (ratios <= _OCTAVE[0])
        dropped: Mask = (octave_above.sum(axis=1) >= _MIN_FRAMES_ABOVE) & ~gliding.any(axis=1)
        # A drop into the voice's usual range is the end of an error, and not the start of one.
        ratios = windows[dropped] / pitch[dropped, None]
        dropped[dropped] = (ratios > _OCTAVE[0]).sum(axis=1) > (ratios < _OCTAVE[0]).sum(axis=1)
        return dropped


def _ratios(sums: Floats) -> Floats:
    """The first half of the columns, divided by the second half."""
    states = sums.shape[1] // 2
    return np.asarray(sums[:, :states] / (sums[:, states:] + np.float32(1e-12)))


@lru_cache(maxsize=16)
def _filters(states: tuple[float, ...]) -> tuple[Floats, Floats, Floats]:
    """The combs and the correlators, each (bins, 2 * states), and the lowest pitch's band.

    The second half of the columns sums the energy that the first half saw.
    """
    semitones = np.array(states)
    hertz = HarmonicPitchTracker.bin_hertz()
    pitches = 100 * 2 ** (semitones / 12)
    tops = np.clip(_HARMONICS_IN_BAND * pitches, _MIN_BAND, _MAX_BAND)
    bands = np.column_stack(
        [np.interp(hertz, [30, 90, 0.5625 * top, top], [0, 1, 1, 0]) for top in tops]
    )
    multiples = hertz[:, None] / pitches
    lobes = np.zeros_like(multiples)
    for harmonic in _HARMONICS:
        distances = np.abs(multiples - harmonic)
        lobes += 0.5 * (distances < 0.25) + 0.5 * (distances < 0.75)
    decay = np.maximum(hertz, 50)[:, None] ** -_HARMONIC_DECAY
    combs = lobes * np.cos(2 * np.pi * multiples) * bands * decay
    whitened_bands = bands**0.7
    correlators = HarmonicPitchTracker.lag_cosines(semitones) * whitened_bands
    return (
        np.hstack([combs, np.abs(combs)]).astype(np.float32),
        np.hstack([correlators, whitened_bands]).astype(np.float32),
        bands[:, 0].copy(),
    )
