"""From samples to frames of pitch, formants and intensity."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import (
    HALF_WINDOW,
    LOOKAHEAD,
    TARGET_POWER,
    Floats,
    FrameStream,
    LevelTracker,
    PitchTracker,
    autocorrelation,
    in_parallel,
    single_blas,
)
from phonotope_plugins.features.formants.candidates import FFT, MAX_FORMANTS, WINDOW, Candidates
from phonotope_plugins.features.formants.frame import CONTEXT, NAMES, STEP
from phonotope_plugins.features.formants.selection import (
    CEILINGS,
    FORMANT_COUNTS,
    choose_formants,
    score_candidates,
)
from phonotope_plugins.features.framing import RATE, ContextStream

# A frame is voiced if a frame near it is clearly periodic, and it is itself either weakly periodic
# or loud and low in frequency, as a creaky vowel is. A pitch needs more periodicity than that.
_WEAKLY_PERIODIC, _PITCHED, _CLEARLY_PERIODIC = 0.25, 0.45, 0.55
_CREAK_POWER = TARGET_POWER * 10**-1.3
_CREAK_CORRELATION = 0.7  # Of neighbouring samples; a tone of 2 kHz has this much.
_MIN_POWER = TARGET_POWER * 10**-2.9
"""After level normalisation. It is just above the background, so that hum is not a voice."""
_REFERENCE_POWER = 2e-5**2
"""Of 0 dB. As in Praat, a sample is taken for a pressure in pascals."""
_FRAMES_AT_ONCE, _MAX_SAMPLES = 128, 1024 * STEP
_POWER_WEIGHTS = WINDOW / WINDOW.sum()

# The columns of the rows that pass from the first step to the second. Each candidate's cost, and
# then each candidate's three log formants, follow these.
_PITCH, _PERIODICITY, _INTENSITY, _WEIGHT, _COSTS = range(5)


def formant_stream(ceiling: float | None, columns: slice, *, normalise_level: bool) -> FrameStream:
    """Those `columns` of a frame for each `STEP` samples. With no `ceiling` (Hz), it is chosen."""
    scored = _CandidateStream(_candidates(ceiling), normalise_level)
    return ContextStream(
        scored, CONTEXT + 1, len(NAMES[columns]), lambda rows: _choose(rows)[:, columns]
    )


@cache
def _candidates(ceiling: float | None) -> Candidates:
    if ceiling is None:
        return Candidates(CEILINGS, FORMANT_COUNTS)
    return Candidates(np.array([ceiling]), np.array([MAX_FORMANTS]))


class _CandidateStream:
    """Gives each frame's pitch and intensity and, if it may be voiced, its scored candidates."""

    def __init__(self, candidates: Candidates, normalise_level: bool) -> None:
        self._candidates, self._normalise_level = candidates, normalise_level
        self._pitch, self._level = PitchTracker(), LevelTracker(STEP / RATE)
        self._columns = _COSTS + 4 * len(candidates.counts)
        self._samples: Floats = np.zeros((FFT - STEP) // 2)
        self._frames_in_tracker = 0
        """How many of the frames in `_samples` the pitch tracker has seen, and not yet decided."""

    def push(self, samples: Floats) -> Floats:
        starts = range(0, len(samples) or 1, _MAX_SAMPLES)
        return np.concatenate([self._push(samples[at : at + _MAX_SAMPLES]) for at in starts])

    def finish(self) -> Floats:
        return self.push(np.zeros((FFT - STEP) // 2 + LOOKAHEAD * STEP))

    def _push(self, samples: Floats) -> Floats:
        self._samples = np.concatenate([self._samples, samples])
        count = (len(self._samples) - FFT) // STEP + 1
        if count <= self._frames_in_tracker:
            return np.empty((0, self._columns))
        frames = sliding_window_view(self._samples, FFT)[::STEP]
        with single_blas():
            periodicity, semitones = self._pitch.push(self._pitch_windows(count))
            self._samples = self._samples[len(semitones) * STEP :]
            self._frames_in_tracker = count - len(semitones)
            return self._rows(frames[: len(semitones)], periodicity, 100 * 2 ** (semitones / 12))

    def _pitch_windows(self, count: int) -> Floats:
        """The new frames at 8 kHz. The tracker reads only to 1.6 kHz, so a short filter will do."""
        samples = self._samples[self._frames_in_tracker * STEP : (count - 1) * STEP + FFT]
        halved = np.convolve(samples, [1 / 8, 3 / 8, 3 / 8, 1 / 8], "valid")[::2]
        # The filter leaves each frame one sample short, at the edge of the tracker's window.
        windows = np.zeros((count - self._frames_in_tracker, 2 * HALF_WINDOW))
        windows[:, 1:] = sliding_window_view(halved, 2 * HALF_WINDOW - 1)[:: STEP // 2]
        windows[:, 1:] -= windows[:, 1:].mean(axis=1, keepdims=True)
        return windows

    def _rows(self, frames: Floats, periodicity: Floats, pitch: Floats) -> Floats:
        means = np.vecdot(frames, _POWER_WEIGHTS)
        powers = np.maximum(np.einsum("ij,ij,j->i", frames, frames, _POWER_WEIGHTS) - means**2, 0)
        normalised = powers * self._level.gains(powers)
        audible = normalised > _MIN_POWER
        rows = np.full((len(frames), self._columns), np.nan)
        rows[:, _PITCH], rows[:, _PERIODICITY] = pitch, periodicity * audible
        reported = normalised if self._normalise_level else powers
        rows[:, _INTENSITY] = 10 * np.log10(np.maximum(reported / _REFERENCE_POWER, 1))
        maybe_voiced = rows[:, _PERIODICITY] > _WEAKLY_PERIODIC
        loud = np.flatnonzero(~maybe_voiced & (normalised > _CREAK_POWER))
        shaped = (frames[loud] - means[loud, None]) * WINDOW
        lag_0, lag_1 = autocorrelation(shaped, 1).T
        maybe_voiced[loud] = lag_1 > _CREAK_CORRELATION * lag_0
        rows[:, _WEIGHT] = np.sqrt(powers) * maybe_voiced
        analysed = np.flatnonzero(maybe_voiced)
        spacings = self._candidates.ceilings / self._candidates.counts / 1000

        def analyse(start: int, stop: int) -> None:
            chosen = analysed[start:stop]
            hertz, bandwidths = self._candidates.resonances(frames[chosen] - means[chosen, None])
            logs, costs = score_candidates(hertz, bandwidths, pitch[chosen], spacings)
            rows[chosen, _COSTS:] = np.hstack([costs, logs.reshape(len(chosen), -1)])

        starts = range(0, len(analysed), _FRAMES_AT_ONCE)
        in_parallel(analyse, [range(start, start + _FRAMES_AT_ONCE) for start in starts])
        return rows


def _choose(rows: Floats) -> Floats:
    """The final frames of all but `CONTEXT` + 1 rows at either end."""
    candidates, inner = (rows.shape[1] - _COSTS) // 4, slice(CONTEXT + 1, -CONTEXT - 1)
    costs = rows[:, _COSTS : _COSTS + candidates].copy()
    logs = rows[:, _COSTS + candidates :].copy().reshape(len(rows), candidates, 3)
    formants = choose_formants(logs, costs, rows[:, _WEIGHT].copy(), CONTEXT)
    periodicity = rows[:, _PERIODICITY]
    near_voice = sliding_window_view(periodicity[1:-1] > _CLEARLY_PERIODIC, 2 * CONTEXT + 1)
    pitch = np.where(periodicity > _PITCHED, rows[:, _PITCH], np.nan)
    frames = np.column_stack([pitch[inner], formants, rows[inner, _INTENSITY]])
    frames[~near_voice.any(axis=1), :4] = np.nan
    return frames.astype(np.float32)
