"""How rows differ from those that a model was trained on."""

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.model.contents import ModelContents
from phonotope.phonetics.measures import measure_of

_MAX_ROWS_SAMPLED = 2000
_MAX_VALUES = 500_000
_MAX_NOTES = 5
_UNIT_RATIO = 8.0
"""Values this many times larger or smaller than in training are probably in another unit."""
_LOWEST_FORMANT, _HIGHEST_IN_OTHER_UNITS = 100.0, 25.0
"""No formant is lower in hertz, and none is higher in kilohertz, Bark or logarithms."""


def column_summary(data: Dataset, rows: Ints) -> Floats:
    """(3, features): the lowest, median and highest value of each column in a sample of `rows`."""
    limit = min(_MAX_ROWS_SAMPLED, max(50, _MAX_VALUES // data.X.shape[1]))
    sample = np.sort(data.X[rows[sample_evenly(len(rows), limit)]], axis=0)
    # NaN sorts last, so the values that are present come first.
    last = (~np.isnan(sample)).sum(axis=0) - 1
    ranks = np.stack([np.zeros_like(last), last // 2, last])
    return np.take_along_axis(sample, ranks, axis=0).astype(np.float64)


def table_notes(model: ModelContents, data: Dataset) -> list[str]:
    """Names the columns that are empty, or lie far from their values in training."""
    now = column_summary(data, np.arange(len(data)))
    in_training = model.training_record.get("columns", now)
    notes = [
        note
        for name, trained, new in zip(model.feature_names, in_training.T, now.T, strict=True)
        if (note := _note(name, trained, new))
    ]
    if len(notes) > _MAX_NOTES:
        return [*notes[:_MAX_NOTES], f"{len(notes) - _MAX_NOTES:,} more columns differ as well."]
    return notes


def require_hertz(model: ModelContents, rows: Floats) -> None:
    """Refuse (n, features) rows whose formants cannot be in hertz, if the model's were."""
    in_training = model.training_record.get("columns")
    highest = np.fmax.reduce(rows, axis=0)
    for column in np.flatnonzero((highest > 0) & (highest < _HIGHEST_IN_OTHER_UNITS)):
        name = model.feature_names[column]
        if in_training is None:
            was_in_hertz = model.features is not None
        else:
            was_in_hertz = in_training[0, column] >= _LOWEST_FORMANT
        if was_in_hertz and measure_of(name) in ("f1", "f2", "f3", "f4", "f5"):
            raise InputError(
                f"The model takes formants in hertz, but {name!r} is at most "
                f"{highest[column]:.4g} here. If that is in kilohertz, multiply it by 1,000."
            )


def _note(name: str, trained: Floats, new: Floats) -> str:
    """A warning about one column, or "". Both arrays are (lowest, median, highest)."""
    (low, median, high) = trained
    (new_low, new_median, new_high) = new
    if np.isnan(new_median):
        return f"The column {name!r} is empty, but the model was trained on it."
    if not high > low:
        return ""
    outside = new_high < low or new_low > high
    far = not 2 * low - high <= new_median <= 2 * high - low
    size = max(abs(low), abs(high))
    new_size = max(abs(new_low), abs(new_high))
    other_unit = outside and not size / _UNIT_RATIO < new_size < size * _UNIT_RATIO
    if not (far or other_unit):
        return ""
    return (
        f"The column {name!r} runs from {new_low:.4g} to {new_high:.4g} here, but ran from "
        f"{low:.4g} to {high:.4g} in training (median {median:.4g}). Is it in another unit?"
    )
