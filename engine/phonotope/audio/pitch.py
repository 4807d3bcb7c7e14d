"""A streaming pitch tracker: normalised autocorrelation, then a Viterbi search with a fixed lag.

The autocorrelation is divided by the window's, and high pitches are slightly favoured, as in
Boersma (1993), "Accurate short-term analysis of the fundamental frequency". The spectrum is first
compressed, which weakens the formants (Tolonen and Karjalainen 2000).
"""

import numpy as np

from phonotope.audio.pitch_settings import (
    HALF_WINDOW,
    HIGHEST_PITCH,
    LOOKAHEAD,
    LOWEST_PITCH,
    RATE,
)
from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.kernels.compiler import kernel

_STEP = 0.25  # Semitones between the states of the search.
_SEMITONES = np.arange(12 * np.log2(LOWEST_PITCH / 100), 12 * np.log2(HIGHEST_PITCH / 100), _STEP)
_FFT = 640
_BINS = 128  # Up to 1,600 Hz: above it, harmonics of a gliding voice smear.
_HERTZ = np.arange(_BINS) * RATE / _FFT
_WINDOW = np.hanning(2 * HALF_WINDOW + 2)[1:-1] ** 0.75
_BAND = np.interp(_HERTZ, [30, 90, 900, 1600], [0, 1, 1, 0])
_COSINES = np.cos(2 * np.pi * np.outer(_HERTZ, 2 ** (-_SEMITONES / 12) / 100))
_WHITENING = 0.7  # The exponent of the power spectrum.
_OCTAVE_COST = 0.06
_JUMP_COST = 0.06  # Per semitone.
_PEAK_DECAY = 0.97  # Per frame.


def _window_correlation() -> Floats:
    power = np.abs(np.fft.rfft(_WINDOW, _FFT)[:_BINS]) ** 2
    power[0] /= 2
    correlation: Floats = power @ _COSINES / power.sum()
    return correlation


_UNBIASED = _COSINES / np.maximum(_window_correlation(), 0.45)
_PRIOR = _OCTAVE_COST * _SEMITONES / 12


@kernel
def _advance(
    correlations: Floats, powers: Floats, prior: Floats, scores: Floats, peak: Floats, back: Ints
) -> Ints:
    """Viterbi steps over (frames, states) correlations; returns the best state after each frame.

    `scores` (states,) and `peak` (1,) carry on between calls, and `back` (frames, states) receives
    the back pointers. A jump costs in proportion to its size, so two sweeps find the best sources.
    """
    ends = np.empty(len(correlations), np.int32)
    states, step = len(scores), _JUMP_COST * _STEP
    for frame in range(len(correlations)):
        sources = back[frame]
        for state in range(states):
            sources[state] = state
            if state and scores[state - 1] - step > scores[state]:
                scores[state], sources[state] = scores[state - 1] - step, sources[state - 1]
        for state in range(states - 2, -1, -1):
            if scores[state + 1] - step > scores[state]:
                scores[state], sources[state] = scores[state + 1] - step, sources[state + 1]
        # Frames that are quiet or barely periodic follow their neighbours.
        peak[0] = max(powers[frame], peak[0] * _PEAK_DECAY)
        weight = (powers[frame] / peak[0]) ** 0.15 * max(0.0, correlations[frame].max()) ** 2
        for state in range(states):
            scores[state] += weight * (correlations[frame, state] + prior[state])
        ends[frame] = scores.argmax()
        scores -= scores[ends[frame]]
    return ends


class PitchTracker:
    """Follows one stream of frames that are 10 ms apart."""

    def __init__(self) -> None:
        self._scores = -1e-6 * np.abs(_SEMITONES - 6)
        self._peak = np.zeros(1)
        self._correlations = np.empty((0, len(_SEMITONES)))
        self._back = np.empty((0, len(_SEMITONES)), dtype=np.int32)

    def push(self, windows: Floats) -> tuple[Floats, Floats]:
        """Take (frames, 2 * HALF_WINDOW) samples, each row with a mean of zero.

        Returns the periodicity (0 to 1) and the pitch (semitones above 100 Hz) of the frames that
        are now decided: all but the last `LOOKAHEAD`. Unvoiced frames have a pitch too.
        """
        spectra = np.fft.rfft(windows * _WINDOW, _FFT)[:, :_BINS]
        power = (spectra.real**2 + spectra.imag**2) * _BAND
        whitened = power**_WHITENING
        correlations = whitened @ _UNBIASED / (whitened.sum(axis=1, keepdims=True) + 1e-12)
        back = np.empty(correlations.shape, dtype=np.int32)
        powers = power.sum(axis=1) + 1e-12
        ends = _advance(correlations, powers, _PRIOR, self._scores, self._peak, back)
        self._correlations = np.concatenate([self._correlations, correlations])
        self._back = np.concatenate([self._back, back])
        rows = np.arange(len(self._back) - LOOKAHEAD)
        states = ends[len(ends) - len(rows) :]
        for later in range(LOOKAHEAD, 0, -1):
            states = self._back[rows + later, states]
        # The jump cost holds the path a little short of the peak, so find the peak nearby and
        # interpolate it with a parabola.
        near = np.clip(states[:, None] + np.arange(-2, 3), 1, len(_SEMITONES) - 2)
        states = near[rows, self._correlations[rows[:, None], near].argmax(axis=1)]
        below, at, above = (self._correlations[rows, states + side] for side in (-1, 0, 1))
        offset = (above - below) / np.maximum(2 * (2 * at - below - above), 1e-9)
        self._correlations, self._back = self._correlations[len(rows) :], self._back[len(rows) :]
        return np.clip(at, 0, 1), _SEMITONES[states] + _STEP * np.clip(offset, -0.5, 0.5)
