"""Normalisation within each speaker.

"speaker" gives z-scores: Lobanov's (1971) method for formants, and CMVN for cepstra. "nearey"
subtracts a speaker's mean log formant from each log formant (Nearey 1978, with one scale factor).
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.base.memory import require_memory
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.settings import Normalise
from phonotope.errors import InputError

MIN_FRAMES, MIN_TOKENS = 300, 10
"""With fewer rows, a speaker's statistics are filled up with those of the average speaker."""

_FORMANT = re.compile(r"f[1-5]([._ ].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Normaliser:
    kind: Normalise
    feature_names: tuple[str, ...]
    min_rows: int
    average: Floats
    """(2, features): the mean and the variance within the average training speaker."""

    def normalised(self, rows: Floats, statistics: Floats | None = None) -> Floats:
        """One speaker's (n, features) rows, by their own `moments` or by those given."""
        if statistics is None:
            statistics = moments(self.kind, self.feature_names, rows)
        count, measured = statistics[0], np.nan_to_num(statistics[1:])
        weight = np.minimum(count / self.min_rows, 1)
        mean, variance = weight * measured + (1 - weight) * self.average
        rows = _logs(self.kind, self.feature_names, rows)
        if self.kind == "nearey":
            formants = _formants(self.feature_names)
            return (rows - np.where(formants, mean[formants].mean(), 0)).astype(np.float32)
        return np.asarray((rows - mean) / np.sqrt(np.where(variance > 0, variance, 1)), np.float32)

    def of_average_speaker(self, rows: Floats) -> Floats:
        """(n, features) rows, normalised as if the average speaker had said them."""
        return self.normalised(rows, np.zeros((3, len(self.feature_names))))

    def undone(self, rows: Floats) -> Floats:
        """The inverse of `of_average_speaker`."""
        mean, variance = self.average
        if self.kind == "nearey":
            formants = _formants(self.feature_names)
            rows = np.array(rows)
            rows[:, formants] = np.exp(rows[:, formants] + mean[formants].mean())
            return rows
        return np.asarray(rows * np.sqrt(np.where(variance > 0, variance, 1)) + mean)


def moments(kind: Normalise, feature_names: tuple[str, ...], rows: Floats) -> Floats:
    """(3, features): the count, mean and variance of each column's values that are present."""
    rows = _logs(kind, feature_names, rows)
    present = ~np.isnan(rows)
    count = present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = rows.sum(axis=0, where=present, dtype=np.float64) / count
        squares = np.square(rows - mean).sum(axis=0, where=present)
    return np.stack([count, mean, squares / np.maximum(count - 1, 1)])


def merged_moments(first: Floats, second: Floats) -> Floats:
    """The (..., 3, features) `moments` of two sets of rows together (Chan's update)."""
    (n, mean, variance), (m, other_mean, other_variance) = (
        np.moveaxis(np.nan_to_num(each), -2, 0) for each in (first, second)
    )
    count, shift = n + m, other_mean - mean
    share = m / np.maximum(count, 1)
    squares = variance * np.maximum(n - 1, 0) + other_variance * np.maximum(m - 1, 0)
    squares += np.square(shift) * n * share
    return np.stack([count, mean + shift * share, squares / np.maximum(count - 1, 1)], axis=-2)


def normalised(
    data: Dataset, kind: Normalise, rows: Ints, average: Floats | None = None
) -> tuple[Dataset, Normaliser]:
    """The dataset normalised by each speaker's statistics over `rows`, such as the vowels.

    A recording without a speaker counts as a speaker of its own. `average` is a trained model's
    average speaker; by default it is found here.
    """
    speakers = np.full(len(data), -1) if data.speaker is None else data.speaker.codes
    if data.recording is not None:
        speakers = np.where(speakers >= 0, speakers, speakers.max() + 1 + data.recording.codes)
    elif data.speaker is None and average is None:
        raise InputError("Normalising by speaker needs a column of speakers, and there is none.")
    require_memory(4 * len(data) * data.X.shape[1], "Normalising by speaker")
    order = np.argsort(speakers, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(speakers[order])) + 1)
    counted = np.bincount(rows, minlength=len(data)) > 0
    names = data.feature_names
    statistics = [moments(kind, names, data.X[group[counted[group]]]) for group in groups]
    if average is None:
        average = _average(np.stack(statistics))
    normaliser = Normaliser(kind, names, min_rows(data.per == "frame"), average)
    X = np.empty(data.X.shape, dtype=np.float32)
    for group, found in zip(groups, statistics, strict=True):
        X[group] = normaliser.normalised(data.X[group], found)
    sizes = np.array([counted[group].sum() for group in groups])
    notes = short_speaker_notes(sizes, data.per, normaliser)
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


def min_rows(frames: bool) -> int:
    """How many frames, or else tokens, give a speaker reliable statistics."""
    return MIN_FRAMES if frames else MIN_TOKENS


def _average(statistics: Floats) -> Floats:
    """From (speakers, 3, features), with speakers weighted by their rows."""
    weights = statistics[:, :1]
    total = (weights * np.nan_to_num(statistics[:, 1:])).sum(axis=0)
    average: Floats = total / np.maximum(weights.sum(axis=0), 1)
    return average


def _formants(feature_names: tuple[str, ...]) -> np.typing.NDArray[np.bool_]:
    formants = np.array([_FORMANT.fullmatch(name) is not None for name in feature_names])
    if not formants.any():
        raise InputError("Nearey's normalisation needs formant columns, named f1, f2 and so on.")
    return formants


def _logs(kind: Normalise, feature_names: tuple[str, ...], rows: Floats) -> Floats:
    rows = np.asarray(rows)
    if kind != "nearey":
        return rows
    return np.where(_formants(feature_names), np.log(np.where(rows > 0, rows, np.nan)), rows)
