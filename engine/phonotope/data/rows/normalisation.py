"""Normalisation within each speaker.

"speaker" gives z-scores: Lobanov's (1971) method for formants, and CMVN for cepstra. "nearey"
subtracts a speaker's mean log formant from each log formant (Nearey 1978, with one scale factor).
"semitones" gives the pitch in semitones from the speaker's median.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import numpy as np

from phonotope.base.arrays import Floats, Ints, Mask
from phonotope.base.memory import require_memory
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.settings import Normalise, RowSettings
from phonotope.errors import InputError
from phonotope.phonetics.measures import PITCH, contour_columns, measure_of
from phonotope.results import counted

MIN_FRAMES, MIN_TOKENS = 300, 10
"""With fewer rows, a speaker's statistics are filled up with those of the average speaker."""

FEW_CLASSES = (
    "varies too little to hold the usual mix of classes, and is normalised by the statistics of "
    "the average training speaker"
)

_MIN_VARIANCE_RATIO, _MIN_LOWEST_VARIANCE_RATIO = 0.45, 0.25
"""Of a speaker's variance to the average speaker's: over all features, and their lowest quarter."""
_MANY_FEATURES = 16

_FORMANT = re.compile(r"f[1-5]([._ ].*)?", re.IGNORECASE)
_MOMENTS = 3
"""The count, the mean and the variance."""


@dataclass(frozen=True)
class Normaliser:
    kind: Normalise
    feature_names: tuple[str, ...]
    min_rows: int
    average: Floats
    """(2, features): the mean and the variance within the average training speaker."""
    points_together: bool = False
    """Whether all points of a measure share their statistics, which keeps a trajectory's shape."""
    expects_all_classes: bool = False
    """Whether the average speaker stands in for one who `has_few_classes`."""

    def normalised(self, rows: Floats, statistics: Floats | None = None) -> Floats:
        """One speaker's (n, features) rows, by their own `moments` or by those given."""
        if statistics is None:
            statistics = moments(self.kind, self.feature_names, rows)
        if self.has_few_classes(statistics):
            return self.of_average_speaker(rows)
        statistics = _summary(self.kind, self.feature_names, statistics, self.points_together)
        count = statistics[0]
        measured = np.nan_to_num(statistics[1:])
        weight = np.minimum(count / self.min_rows, 1)
        offset, divisor = self._offset_and_divisor(weight * measured + (1 - weight) * self.average)
        rows = _logs(self.kind, self.feature_names, rows)
        return np.asarray((rows - offset) / divisor, np.float32)

    def has_few_classes(self, statistics: Floats) -> bool:
        """Whether a speaker's `moments` show far less variety than the training speakers had.

        If all of a speaker's words are "seven", their own mean is that of the word, and subtracting
        it would remove what a classifier needs. No label is consulted, so scores stay honest.
        """
        if not self.expects_all_classes or self.kind == "semitones":
            return False
        summary = _summary(self.kind, self.feature_names, statistics, self.points_together)
        usable = (summary[0] > 1) & (self.average[1] > 0)
        usable &= normalised_columns(self.kind, self.feature_names)
        if not usable.any():
            return False
        mean, variance = summary[1:, usable]
        usual_mean, usual_variance = self.average[:, usable]
        log_ratios = np.log(np.maximum(variance / usual_variance, 1e-3))
        if self.kind == "speaker" and (mean > 0).all() and (usual_mean > 0).all():
            # A longer vocal tract has lower formants, which vary less in proportion.
            log_ratios -= 2 * np.log(mean / usual_mean).mean()
        if np.exp(log_ratios.mean()) < _MIN_VARIANCE_RATIO:
            return True
        if len(log_ratios) < _MANY_FEATURES:
            return False
        # Among many features, only some tell the classes apart, and only those lose their variance.
        lowest = np.sort(log_ratios)[: len(log_ratios) // 4]
        return bool(np.exp(lowest.mean()) < _MIN_LOWEST_VARIANCE_RATIO)

    def of_average_speaker(self, rows: Floats) -> Floats:
        """(n, features) rows, normalised as if the average speaker had said them."""
        return self.normalised(rows, np.zeros((_MOMENTS, len(self.feature_names))))

    def undone(self, rows: Floats) -> Floats:
        """The inverse of `of_average_speaker`."""
        offset, divisor = self._offset_and_divisor(self.average)
        rows = np.asarray(rows * divisor + offset)
        logarithmic = _logarithmic_columns(self.kind, self.feature_names)
        rows[:, logarithmic] = np.exp(rows[:, logarithmic] / _log_scale(self.kind))
        return rows

    def _offset_and_divisor(self, mean_and_variance: Floats) -> tuple[Floats, Floats]:
        mean, variance = mean_and_variance
        if self.kind == "speaker":
            return mean, np.sqrt(np.where(variance > 0, variance, 1))
        columns = _logarithmic_columns(self.kind, self.feature_names)
        return np.where(columns, mean[columns].mean(), 0), np.ones_like(mean)


def moments(kind: Normalise, feature_names: tuple[str, ...], rows: Floats) -> Floats:
    """(3, features): the count, mean and variance of each column's values that are present.

    A median cannot be merged from parts, so for "semitones" the rows themselves follow these three.
    """
    rows = _logs(kind, feature_names, rows)
    present = ~np.isnan(rows)
    count = present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = rows.sum(axis=0, where=present, dtype=np.float64) / count
        squares = np.square(rows - mean).sum(axis=0, where=present)
    statistics = np.stack([count, mean, squares / np.maximum(count - 1, 1)])
    if kind == "semitones":
        has_pitch = present[:, _logarithmic_columns(kind, feature_names)].any(axis=1)
        return np.vstack([statistics, rows[has_pitch]])
    return statistics


def merged_moments(first: Floats, second: Floats) -> Floats:
    """The `moments` of two sets of rows together (Chan's update)."""
    n, mean, variance = np.nan_to_num(first[:_MOMENTS])
    m, other_mean, other_variance = np.nan_to_num(second[:_MOMENTS])
    count, shift = n + m, other_mean - mean
    share = m / np.maximum(count, 1)
    squares = variance * np.maximum(n - 1, 0) + other_variance * np.maximum(m - 1, 0)
    squares += np.square(shift) * n * share
    merged = np.stack([count, mean + shift * share, squares / np.maximum(count - 1, 1)])
    return np.vstack([merged, first[_MOMENTS:], second[_MOMENTS:]])


def _summary(
    kind: Normalise, feature_names: tuple[str, ...], statistics: Floats, points_together: bool
) -> Floats:
    """(3, features): the count, centre and variance that normalise each column, from `moments`."""
    summary = statistics[:_MOMENTS].copy()
    for columns in _points_of_measures(feature_names) if points_together else ():
        parts = (summary[:, [column]] for column in columns)
        summary[1:, columns] = reduce(merged_moments, parts)[1:]
        summary[0, columns] = summary[0, columns].max()  # A token counts once, not once a point.
    if kind == "semitones":
        pitch = _logarithmic_columns(kind, feature_names)
        values = statistics[_MOMENTS:, pitch]
        if np.isfinite(values).any():
            summary[1, pitch] = np.nanmedian(values)
    return summary


@lru_cache(maxsize=16)
def _points_of_measures(feature_names: tuple[str, ...]) -> list[list[int]]:
    """The columns of each measure, such as F1, that has several points."""
    measures = sorted(filter(None, set(map(measure_of, feature_names))))
    contours = (contour_columns(feature_names, measure) for measure in measures)
    return [columns for columns in contours if columns]


def normalised(
    data: Dataset,
    kind: Normalise,
    rows: Ints,
    average: Floats | None = None,
    *,
    points_together: bool = True,
    expects_all_classes: bool = False,
) -> tuple[Dataset, Normaliser]:
    """The dataset normalised by each speaker's statistics over `rows`, such as the vowels.

    A recording without a speaker counts as a speaker of its own. `average` is a trained model's
    average speaker; by default it is found here.
    """
    if data.speaker is None:
        speakers = np.full(len(data), -1)
    else:
        speakers = data.speaker.codes
    if data.recording is not None:
        speakers = np.where(speakers >= 0, speakers, speakers.max() + 1 + data.recording.codes)
    elif data.speaker is None and average is None:
        raise InputError("Normalising by speaker needs a column of speakers, and there is none.")
    require_memory(4 * len(data) * data.X.shape[1], "Normalising by speaker")
    order = np.argsort(speakers, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(speakers[order])) + 1)
    is_counted = np.bincount(rows, minlength=len(data)) > 0
    names = data.feature_names
    statistics = [moments(kind, names, data.X[group[is_counted[group]]]) for group in groups]
    if average is None:
        summaries = [_summary(kind, names, own, points_together) for own in statistics]
        average = _average(np.stack(summaries))
    normaliser = Normaliser(kind, names, min_rows(data.per == "frame"), average, points_together)
    if expects_all_classes and data.per != "frame":
        normaliser = replace(normaliser, expects_all_classes=True)
    X = np.empty(data.X.shape, dtype=np.float32)
    for group, own in zip(groups, statistics, strict=True):
        X[group] = normaliser.normalised(data.X[group], own)
    sizes = np.array([is_counted[group].sum() for group in groups])
    notes = short_speaker_notes(sizes, data.per, normaliser)
    narrow_speakers = sum(map(normaliser.has_few_classes, statistics))
    if narrow_speakers:
        notes.append(f"The speech of {counted(narrow_speakers, 'speaker')} {FEW_CLASSES}.")
    return replace(data, X=X, notes=(*data.notes, *notes)), normaliser


def short_speaker_notes(sizes: Ints, per: str, normaliser: Normaliser) -> list[str]:
    """`sizes` are the speakers' numbers of rows."""
    short_speakers = int(((sizes > 0) & (sizes < normaliser.min_rows)).sum())
    if not short_speakers:
        return []
    return [
        f"Speakers with fewer than {normaliser.min_rows} {per}s are normalised partly by the "
        f"statistics of the average training speaker: {short_speakers:,}."
    ]


def normaliser_of(
    settings: RowSettings, feature_names: tuple[str, ...], *, of_speech: bool
) -> Normaliser | None:
    """The one that made rows with these settings; None if they are not normalised."""
    if settings.normalise == "none" or settings.average is None:
        return None
    enough = settings.adaptation_rows or min_rows(of_speech and settings.per == "frame")
    together = settings.normalise_points_together
    all_classes = settings.expects_all_classes
    return Normaliser(
        settings.normalise, feature_names, enough, settings.average, together, all_classes
    )


def min_rows(frames: bool) -> int:
    """How many frames, or else tokens, give a speaker reliable statistics."""
    return MIN_FRAMES if frames else MIN_TOKENS


def _average(statistics: Floats) -> Floats:
    """From (speakers, 3, features), with speakers weighted by their rows."""
    weights = statistics[:, :1]
    total = (weights * np.nan_to_num(statistics[:, 1:])).sum(axis=0)
    average: Floats = total / np.maximum(weights.sum(axis=0), 1)
    return average


def normalised_columns(kind: Normalise, feature_names: tuple[str, ...]) -> Mask:
    """The columns that this kind of normalisation changes."""
    return _logarithmic_columns(kind, feature_names) | (kind == "speaker")


def _logarithmic_columns(kind: Normalise, feature_names: tuple[str, ...]) -> Mask:
    """The columns that are normalised on a logarithmic scale."""
    if kind == "nearey":
        columns = [_FORMANT.fullmatch(name) is not None for name in feature_names]
        if not any(columns):
            raise InputError(
                "Nearey's normalisation needs formant columns, named f1, f2 and so on."
            )
    elif kind == "semitones":
        columns = [measure_of(name) == PITCH for name in feature_names]
        if not any(columns):
            raise InputError("Semitones need a column of pitch, named f0.")
    else:
        columns = [False] * len(feature_names)
    return np.array(columns)


def _log_scale(kind: Normalise) -> float:
    """What a natural logarithm is multiplied by."""
    if kind == "semitones":
        return float(12 / np.log(2))
    return 1.0


def _logs(kind: Normalise, feature_names: tuple[str, ...], rows: Floats) -> Floats:
    rows = np.asarray(rows)
    columns = _logarithmic_columns(kind, feature_names)
    if not columns.any():
        return rows
    return np.where(columns, _log_scale(kind) * np.log(np.where(rows > 0, rows, np.nan)), rows)
