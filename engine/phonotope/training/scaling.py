"""Fits the scaler on training rows, and passes rows through it in bounded memory."""

from collections.abc import Sequence

import numpy as np

from phonotope.base.arrays import Floats, Ints, Report, unreported
from phonotope.data.rows.dataset import Dataset, Scaling
from phonotope.data.rows.matrices import StackedFrames
from phonotope.errors import InputError
from phonotope.model import stages
from phonotope.model.stage import Analysis, Stage, run_stages


def fit_scaler(
    data: Dataset, rows: Ints, scaling: Scaling, *, fill: bool = False, report: Report = unreported
) -> list[Stage]:
    """The scaler for these rows, or none. With `fill`, it also fills in missing values."""
    if scaling not in ("standard", "range", "none"):
        raise InputError(f"The scaling must be standard, range or none, not {scaling!r}.")
    if scaling == "none" and not fill and data.X.dtype == np.float32:
        return []
    columns = data.X.shape[1]
    count, total, squares = np.zeros((3, columns))
    low = np.full(columns, np.inf)
    high = np.full(columns, -np.inf)
    origin = np.zeros(columns, np.float32)
    for part, block in data.blocks(rows):
        report(part.start / len(rows), "Scaling")
        if not part.start:
            # Sums around a value of the data do not cancel, however far it lies from zero.
            origin = np.nan_to_num(np.fmax.reduce(block[:256], axis=0))
        if scaling == "range":
            low = np.fmin(low, np.fmin.reduce(block))
            high = np.fmax(high, np.fmax.reduce(block))
        moved = block - origin
        count += len(block)
        if np.isnan(moved.min()):
            count -= np.isnan(moved).sum(axis=0)
            np.nan_to_num(moved, copy=False)
        total += moved.sum(axis=0, dtype=np.float64)
        squares += np.einsum("ij,ij->j", moved, moved, dtype=np.float64)
    if not count.all():
        raise InputError(f"{data.feature_names[count.argmin()]!r} is empty in every training row.")
    mean = origin + total / count
    deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    shift, scale = {
        "standard": (mean, deviation),
        "range": (low, high - low),
        # Rows that need float64 are centred, so that they keep their digits in float32.
        "none": (np.zeros(columns) if data.X.dtype == np.float32 else mean, np.ones(columns)),
    }[scaling]
    return [stages.scaler(shift, np.where(scale > 1e-30, scale, 1), fill=mean if fill else None)]


def transformed(
    data: Dataset, rows: Ints, preprocessing: Sequence[Stage], report: Report = unreported
) -> Floats:
    """Sorted `rows` after the stages; the dataset's own matrix where nothing changes."""
    if not preprocessing and len(rows) == len(data):
        if isinstance(data.X, StackedFrames):
            return np.asarray(data.X)
        return data.X
    columns = run_stages(preprocessing, Analysis(np.asarray(data.X[:0]))).rows.shape[1]
    out = np.empty((len(rows), columns), dtype=np.float32)
    for part, block in data.blocks(rows):
        report(part.start / len(rows), "Scaling")
        out[part] = run_stages(preprocessing, Analysis(block)).rows
    return out
