"""From samples to frames of pitch, formants and intensity."""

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
from phonotope_plugins.features import FormantParams
from phonotope_plugins.features.formants import candidates, selection
from phonotope_plugins.features.formants.candidates import FFT, WINDOW
from phonotope_plugins.features.formants.frame import CONTEXT, NAMES, STEP
from phonotope_plugins.features.formants.harmonics import HarmonicPitchTracker, PeriodDoubling
from phonotope_plugins.features.formants.hum import HumDetector
from phonotope_plugins.features.framing import RATE, ContextStream

# A frame is voiced if a frame near it is clearly periodic, and it is itself either weakly periodic
# or loud and low in frequency, as a creaky vowel is. A pitch needs more periodicity than that.
_WEAKLY_PERIODIC, _PITCHED, _CLEARLY_PERIODIC = 0.25, 0.45, 0.55
_CONTINUING, _CONTINUING_FRAMES, _CONTINUING_RATIO = 0.3, 4, 1.15
"""Less periodicity gives a pitch too, if a clearly periodic frame nearby has nearly the same."""
_CREAK_POWER = TARGET_POWER * 10**-1.3
_CREAK_CORRELATION = 0.7  # Of neighbouring samples; a tone of 2 kHz has this much.
_MIN_POWER = TARGET_POWER * 10**-2.9
"""After level normalisation. It is just above the level that the background is given."""
_REFERENCE_POWER = 2e-5**2
"""Of 0 dB. As in Praat, a sample is taken for a pressure in pascals."""
_FRAMES_AT_ONCE = 128
_MAX_SAMPLES = 1024 * STEP
_POWER_WEIGHTS = WINDOW / WINDOW.sum()

# The columns of the rows that pass from the first step to the second. After these come the
# candidates' costs, their ceilings, their three log formants, and their three bandwidths.
_PITCH, _PERIODICITY, _INTENSITY, _WEIGHT, _COSTS = range(5)
_VALUES_OF_A_CANDIDATE = 8


def formant_stream(settings: FormantParams, columns: slice) -> FrameStream:
    """Gives those `columns` of `NAMES` for each `STEP` samples."""

    def choose(rows: Floats) -> Floats:
        return _choose(rows, settings.revision)[:, columns]

    return ContextStream(_CandidateStream(settings), CONTEXT + 1, len(NAMES[columns]), choose)


class _CandidateStream:
    """Gives each frame's pitch and intensity and, if it may be voiced, its scored candidates."""

    def __init__(self, settings: FormantParams) -> None:
        self._settings = settings
        self._search = selection.WIDE_BAND
        if settings.ceiling is not None:
            self._search = selection.fixed_ceiling(settings.ceiling)
        self._pitch = PitchTracker()
        if settings.revision > 1:
            self._pitch = HarmonicPitchTracker(settings.pitch_floor, settings.pitch_ceiling)
        self._level = LevelTracker(STEP / RATE)
        self._hum = HumDetector()
        self._doubling = PeriodDoubling()
        self._columns = _COSTS + _VALUES_OF_A_CANDIDATE * len(self._search.costs)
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
        """The new frames at 8 kHz. The tracker reads the low band, so a short filter will do."""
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
        if self._settings.revision > 1:
            audible &= ~self._hum.push(powers, pitch)
        rows = np.full((len(frames), self._columns), np.nan)
        rows[:, _PITCH], rows[:, _PERIODICITY] = pitch, periodicity * audible
        if self._settings.revision > 1:
            doubled = self._doubling.push(pitch, rows[:, _PERIODICITY] > _CLEARLY_PERIODIC)
            rows[doubled, _PITCH] = np.nan
        reported = normalised if self._settings.normalise_level else powers
        rows[:, _INTENSITY] = 10 * np.log10(np.maximum(reported / _REFERENCE_POWER, 1))
        maybe_voiced = rows[:, _PERIODICITY] > _WEAKLY_PERIODIC
        loud = np.flatnonzero(~maybe_voiced & (normalised > _CREAK_POWER))
        shaped = (frames[loud] - means[loud, None]) * WINDOW
        lag_0, lag_1 = autocorrelation(shaped, 1).T
        maybe_voiced[loud] = lag_1 > _CREAK_CORRELATION * lag_0
        rows[:, _WEIGHT] = np.sqrt(powers) * maybe_voiced
        analysed = np.flatnonzero(maybe_voiced)

        def analyse(start: int, stop: int) -> None:
            chosen = analysed[start:stop]
            spectra = candidates.power_spectra(frames[chosen] - means[chosen, None])
            rows[chosen, _COSTS:] = self._scored(spectra, pitch[chosen])

        starts = range(0, len(analysed), _FRAMES_AT_ONCE)
        in_parallel(analyse, [range(start, start + _FRAMES_AT_ONCE) for start in starts])
        return rows

    def _scored(self, spectra: Floats, pitch: Floats) -> Floats:
        """The candidates' columns of the rows, from the search that suits each frame's band."""
        if self._settings.ceiling is not None or self._settings.revision == 1:
            return _candidate_columns(self._search, spectra, pitch)
        narrow = candidates.in_telephone_band(spectra)
        columns = np.empty((len(spectra), self._columns - _COSTS))
        if not narrow.all():
            columns[~narrow] = _candidate_columns(self._search, spectra[~narrow], pitch[~narrow])
        if narrow.any():
            filled = candidates.with_low_band_filled(spectra[narrow])
            columns[narrow] = _candidate_columns(selection.TELEPHONE, filled, pitch[narrow])
        return columns


def _candidate_columns(search: selection.CandidateSearch, spectra: Floats, pitch: Floats) -> Floats:
    costs, logs, bandwidths = search.scored(spectra, pitch)
    ceilings = np.broadcast_to(search.candidates.ceilings, costs.shape)
    count = len(spectra)
    return np.hstack([costs, ceilings, logs.reshape(count, -1), bandwidths.reshape(count, -1)])


def _choose(rows: Floats, revision: int) -> Floats:
    """The final frames of all but `CONTEXT` + 1 rows at either end, with the columns of `NAMES`."""
    count = (rows.shape[1] - _COSTS) // _VALUES_OF_A_CANDIDATE
    costs, ceilings, logs, bandwidths = np.hsplit(rows[:, _COSTS:], [count, 2 * count, 5 * count])
    formants, winners = selection.choose_formants(
        logs.copy().reshape(len(rows), count, 3), costs.copy(), rows[:, _WEIGHT].copy(), CONTEXT
    )
    inner = np.arange(CONTEXT + 1, len(rows) - CONTEXT - 1)
    widths = bandwidths[inner[:, None], 3 * winners[:, None] + np.arange(3)]
    periodicity, pitch = rows[:, _PERIODICITY], rows[:, _PITCH]
    clear = periodicity > _CLEARLY_PERIODIC
    pitched = periodicity[inner] > _PITCHED
    if revision > 1:
        near = inner[:, None] + np.arange(-_CONTINUING_FRAMES, _CONTINUING_FRAMES + 1)
        similar = np.abs(np.log(pitch[near] / pitch[inner, None])) < np.log(_CONTINUING_RATIO)
        pitched |= (periodicity[inner] > _CONTINUING) & (similar & clear[near]).any(axis=1)
    voiced = sliding_window_view(clear[1:-1], 2 * CONTEXT + 1).any(axis=1)
    has_formants = (voiced & (winners >= 0))[:, None]
    columns = [
        np.where(voiced & pitched, pitch[inner], np.nan),
        np.where(has_formants, formants, np.nan),
        rows[inner, _INTENSITY],
        np.where(has_formants, np.column_stack([widths, ceilings[inner, winners]]), np.nan),
    ]
    return np.column_stack(columns).astype(np.float32)
