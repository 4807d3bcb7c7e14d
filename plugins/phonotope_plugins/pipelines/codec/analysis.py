"""From samples to the codec's frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import (
    HALF_WINDOW,
    LOOKAHEAD,
    MASKING_POWER,
    Floats,
    LevelTracker,
    PitchTracker,
    kernel,
)
from phonotope_plugins.pipelines.codec.frame import (
    BANDS,
    COLUMNS,
    FFT,
    HERTZ,
    HOP,
    PITCH,
    RATE,
    SILENCE,
    TO_BANDS,
    TO_BINS,
    VOICING,
    pitch_hertz,
)

_WIDTH = 200
_WINDOW = np.hanning(_WIDTH + 2)[1:-1]
_WINDOW /= np.sqrt(np.sum(_WINDOW**2))
_BAND_MEANS = (TO_BINS / TO_BINS.sum(axis=1, keepdims=True)).T
_UNVOICED, _VOICED = 0.3, 0.7  # The periodicities at which voicing is 0 and 1.
_DYNAMIC_RANGE = 1e-4  # Bands far below a frame's strongest are not heard, and would cost bits.
_MAX_SAMPLES = 256 * HOP


@kernel
def _smooth_harmonics(power: Floats, spacings: Floats, voicing: Floats) -> Floats:
    """(frames, bins) power spectra, each averaged over one harmonic spacing (in bins).

    That removes the harmonics and leaves the envelope.
    """
    bins = power.shape[1]
    smooth, sums = np.empty_like(power), np.zeros(bins + 1)
    for frame in range(len(power)):
        for k in range(bins):
            sums[k + 1] = sums[k] + power[frame, k]
        half = spacings[frame] / 2
        for k in range(bins):
            # A voice has nothing below its first harmonic, so the envelope is held flat there.
            centre = max(k, voicing[frame] * spacings[frame]) + 0.5
            low = max(0.0, centre - half)
            high = min(bins - 1e-6, centre + half)
            upper = sums[int(high)] + high % 1 * power[frame, int(high)]
            lower = sums[int(low)] + low % 1 * power[frame, int(low)]
            smooth[frame, k] = max(0.0, upper - lower) / (high - low)
    return smooth


class Analyser:
    """A FrameStream that gives one frame for every whole `HOP` of samples."""

    def __init__(self, *, normalise_level: bool = False) -> None:
        self._level = LevelTracker(HOP / RATE) if normalise_level else None
        self._samples = np.zeros(HALF_WINDOW - HOP // 2)
        self._power = np.empty((0, len(HERTZ)))
        self._tracker = PitchTracker()

    def push(self, samples: Floats) -> Floats:
        starts = range(0, len(samples), _MAX_SAMPLES)
        blocks = [self._frames(samples[start : start + _MAX_SAMPLES]) for start in starts]
        return np.concatenate([np.empty((0, COLUMNS), dtype=np.float32), *blocks])

    def finish(self) -> Floats:
        return self.push(np.zeros(HALF_WINDOW - HOP // 2 + LOOKAHEAD * HOP))

    def _frames(self, samples: Floats) -> Floats:
        self._samples = np.concatenate([self._samples, samples])
        if len(self._samples) < 2 * HALF_WINDOW:
            return np.empty((0, COLUMNS), dtype=np.float32)
        windows = sliding_window_view(self._samples, 2 * HALF_WINDOW)[::HOP]
        self._samples = self._samples[len(windows) * HOP :]
        windows = windows - windows.mean(axis=1, keepdims=True)
        centres = windows[:, HALF_WINDOW - _WIDTH // 2 : HALF_WINDOW + _WIDTH // 2]
        spectra = np.fft.rfft(centres * _WINDOW, FFT)
        newest = spectra.real**2 + spectra.imag**2
        if self._level:
            newest = newest * self._level.gains(centres.var(axis=1))[:, None] + MASKING_POWER
        waiting = np.concatenate([self._power, newest])
        periodicity, semitones = self._tracker.push(windows)
        power, self._power = np.split(waiting, [len(semitones)])
        frames = np.empty((len(power), COLUMNS))
        frames[:, PITCH] = semitones
        voicing = frames[:, VOICING] = np.interp(periodicity, [_UNVOICED, _VOICED], [0, 1])
        spacings = pitch_hertz(frames) * FFT / RATE
        bands = _smooth_harmonics(power, spacings, voicing) @ _BAND_MEANS
        bands += _DYNAMIC_RANGE * bands.max(axis=1, keepdims=True) + 10 ** (SILENCE / 10)
        frames[:, :BANDS] = 10 * np.log10(bands) @ TO_BANDS.T / BANDS
        return frames.astype(np.float32)
