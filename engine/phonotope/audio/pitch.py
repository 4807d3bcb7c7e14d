"""A streaming pitch tracker: normalised autocorrelation, then a Viterbi search with a fixed lag.

The autocorrelation is divided by the window's, and high pitches are slightly favoured, as in
Boersma (1993), "Accurate short-term analysis of the fundamental frequency". The spectrum is first
compressed, which weakens the formants (Tolonen and Karjalainen 2000).
"""

from functools import cached_property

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

SEMITONE_STEP = 0.25
"""Between two neighbouring states of the search."""
_FFT = 640
_WINDOW = np.hanning(2 * HALF_WINDOW + 2)[1:-1] ** 0.75
_WHITENING = 0.7  # The exponent of the power spectrum.
_OCTAVE_COST = 0.06
_JUMP_COST = 0.06  # Per semitone.
_PEAK_DECAY = 0.97  # Per frame.

# The voice's usual pitch is a mean over the clearly periodic frames of the last few seconds.
_CLEARLY_PERIODIC = 0.7
_USUAL_PITCH_DECAY = 0.99  # Per frame.
_FRAMES_TO_KNOW_VOICE = 10
_FREE_OCTAVES = 0.6
"""A pitch this near to the usual one has no cost."""

# Indices into the memory that the search keeps between calls.
_PEAK_POWER, _USUAL_STATE, _AMPLITUDE_HEARD, _FRAMES_HEARD = range(4)


@kernel
def _advance(
    saliences: Floats,
    correlations: Floats,
    powers: Floats,
    range_cost: float,
    scores: Floats,
    memory: Floats,
    back: Ints,
) -> Ints:
    """Take one Viterbi step for each frame, and return the best state after each, (frames,).

    saliences, correlations: (frames, states). powers: (frames,).
    range_cost: the cost of each octave by which a pitch lies outside the voice's usual range.
    scores: (states,), and memory: (4,). Both are updated, and carry on between calls.
    back: (frames, states). It receives the back pointers.
    """
    best_states = np.empty(len(correlations), np.int32)
    states = len(scores)
    step = _JUMP_COST * SEMITONE_STEP
    for frame in range(len(correlations)):
        # A jump costs in proportion to its size, so two sweeps find each state's best source.
        sources = back[frame]
        for state in range(states):
            sources[state] = state
            if state and scores[state - 1] - step > scores[state]:
                scores[state], sources[state] = scores[state - 1] - step, sources[state - 1]
        for state in range(states - 2, -1, -1):
            if scores[state + 1] - step > scores[state]:
                scores[state], sources[state] = scores[state + 1] - step, sources[state + 1]
        # Frames that are quiet or barely periodic follow their neighbours.
        memory[_PEAK_POWER] = max(powers[frame], memory[_PEAK_POWER] * _PEAK_DECAY)
        loudness = (powers[frame] / memory[_PEAK_POWER]) ** 0.15
        weight = loudness * max(0.0, correlations[frame].max()) ** 2
        cost = range_cost * min(1.0, memory[_FRAMES_HEARD] / _FRAMES_TO_KNOW_VOICE)
        for state in range(states):
            octaves = abs(state - memory[_USUAL_STATE]) * SEMITONE_STEP / 12
            outside = min(1.0, max(0.0, octaves - _FREE_OCTAVES))
            scores[state] += weight * (saliences[frame, state] - cost * outside)
        best = scores.argmax()
        best_states[frame] = best
        scores -= scores[best]
        memory[_AMPLITUDE_HEARD] *= _USUAL_PITCH_DECAY
        memory[_FRAMES_HEARD] *= _USUAL_PITCH_DECAY
        if correlations[frame, best] > _CLEARLY_PERIODIC:
            # Weighting by amplitude lets the first syllable outweigh any hum before it.
            amplitude = np.sqrt(powers[frame])
            memory[_AMPLITUDE_HEARD] += amplitude
            memory[_FRAMES_HEARD] += weight
            share = amplitude / memory[_AMPLITUDE_HEARD]
            memory[_USUAL_STATE] += share * (best - memory[_USUAL_STATE])
    return best_states


class PitchTracker:
    """Follows one stream of frames that are 10 ms apart, between two pitches in Hz.

    A subclass can judge the candidates in another way by replacing `judge`.
    """

    bins = 128
    """Of the spectrum that is used: up to 1,600 Hz. Above it, a gliding voice's harmonics smear."""
    range_cost = 0.0
    """The cost of each octave by which a pitch lies outside the range of the voice so far."""

    def __init__(self, lowest: float = LOWEST_PITCH, highest: float = HIGHEST_PITCH) -> None:
        first, last = 12 * np.log2(np.array([lowest, highest]) / 100)
        self.semitones = np.arange(first, last, SEMITONE_STEP)
        """(states,): each candidate's pitch, in semitones above 100 Hz."""
        self._scores = -1e-6 * np.abs(self.semitones - 6)
        self._memory = np.zeros(4)
        self._correlations = np.empty((0, len(self.semitones)))
        self._back = np.empty((0, len(self.semitones)), dtype=np.int32)

    @classmethod
    def bin_hertz(cls) -> Floats:
        return np.arange(cls.bins) * RATE / _FFT

    @classmethod
    def lag_cosines(cls, semitones: Floats) -> Floats:
        """(bins, states): turns a power spectrum into its autocorrelation at each pitch's period.

        The autocorrelation of the window is divided out.
        """
        cosines = np.cos(2 * np.pi * np.outer(cls.bin_hertz(), 2 ** (-semitones / 12) / 100))
        power = np.abs(np.fft.rfft(_WINDOW, _FFT)[: cls.bins]) ** 2
        power[0] /= 2
        return np.asarray(cosines / np.maximum(power @ cosines / power.sum(), 0.45))

    @cached_property
    def _cosines(self) -> Floats:
        return self.lag_cosines(self.semitones)

    def judge(self, spectra: Floats) -> tuple[Floats, Floats, Floats]:
        """From (frames, bins) power spectra: saliences, correlations and powers.

        The search follows the (frames, states) saliences. The correlations, of the same shape,
        give the exact pitch and its periodicity. The powers are (frames,).
        """
        power = spectra * np.interp(self.bin_hertz(), [30, 90, 900, 1600], [0, 1, 1, 0])
        whitened = power**_WHITENING
        correlations = whitened @ self._cosines / (whitened.sum(axis=1, keepdims=True) + 1e-12)
        return correlations + _OCTAVE_COST * self.semitones / 12, correlations, power.sum(axis=1)

    def push(self, windows: Floats) -> tuple[Floats, Floats]:
        """Take (frames, 2 * HALF_WINDOW) samples, each row with a mean of zero.

        Returns the periodicity (0 to 1) and the pitch (semitones above 100 Hz) of the frames that
        are now decided: all but the last `LOOKAHEAD`. Unvoiced frames have a pitch too.
        """
        spectra = np.fft.rfft(windows * _WINDOW, _FFT)[:, : self.bins]
        saliences, correlations, powers = self.judge(spectra.real**2 + spectra.imag**2)
        back = np.empty(correlations.shape, dtype=np.int32)
        best_states = _advance(
            saliences,
            correlations,
            powers + 1e-12,
            self.range_cost,
            self._scores,
            self._memory,
            back,
        )
        self._correlations = np.concatenate([self._correlations, correlations])
        self._back = np.concatenate([self._back, back])
        rows = np.arange(len(self._back) - LOOKAHEAD)
        states = best_states[len(best_states) - len(rows) :]
        for later in range(LOOKAHEAD, 0, -1):
            states = self._back[rows + later, states]
        # The jump cost holds the path a little short of the peak, so find the peak nearby and
        # interpolate it with a parabola.
        near = np.clip(states[:, None] + np.arange(-2, 3), 1, len(self.semitones) - 2)
        states = near[rows, self._correlations[rows[:, None], near].argmax(axis=1)]
        below, at, above = (self._correlations[rows, states + side] for side in (-1, 0, 1))
        offset = (above - below) / np.maximum(2 * (2 * at - below - above), 1e-9)
        self._correlations, self._back = self._correlations[len(rows) :], self._back[len(rows) :]
        semitones = self.semitones[states] + SEMITONE_STEP * np.clip(offset, -0.5, 0.5)
        return np.clip(at, 0, 1), semitones
