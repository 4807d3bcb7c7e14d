"""F1 and F2 of a dataset's rows: finding them, their scales, and each vowel's spread."""

import re
from collections.abc import Sequence

import numpy as np

from phonotope.base.arrays import Floats, Ints

MIN_GROUP_ROWS = 5
"""Fewer rows do not give a covariance that can be trusted."""
_OUTLIER_SQUARED_DISTANCE = 9.21
"""One in a hundred points of a Gaussian in the plane lies farther from its mean."""
_TRIMMED_VARIANCE = 0.953
"""The share of its variance that such a Gaussian keeps without those points."""
_TRIMMING_ROUNDS = 3
_PRIOR_ROWS = 10
"""A class's covariance is mixed with that of all classes, as if by this many more rows."""


def formant_columns(feature_names: Sequence[str]) -> list[int] | None:
    """The indices of F1 and F2, or None. Of several measurements of each, the middle one."""
    columns = []
    for number in (1, 2):
        pattern = re.compile(rf"f{number}([._ (@].*)?", re.IGNORECASE)
        matches = [index for index, name in enumerate(feature_names) if pattern.fullmatch(name)]
        if not matches:
            return None
        plain = [index for index in matches if len(feature_names[index]) == 2]
        columns.append(plain[0] if plain else matches[len(matches) // 2])
    return columns


def bark(hertz: Floats) -> Floats:
    """Traunmüller's (1990) formula, without its corrections below 2 and above 20.1 Bark."""
    return np.asarray(26.81 * hertz / (1960 + hertz) - 0.53)


def group_gaussians(points: Floats, groups: Ints) -> tuple[Ints, Floats, Floats]:
    """The groups of (n, 2) points, with their (k, 2) means and (k, 2, 2) covariances.

    Missing values and the group -1 are left out. A group that is too small has NaN covariances.
    """
    usable = np.isfinite(points).all(axis=1) & (groups >= 0)
    present, index, counts = np.unique(groups[usable], return_inverse=True, return_counts=True)
    points = points[usable].astype(np.float64)
    means = np.column_stack([np.bincount(index, axis) for axis in points.T]) / counts[:, None]
    x, y = (points - means[index]).T
    sums = np.column_stack([np.bincount(index, term) for term in (x * x, x * y, x * y, y * y)])
    freedom = np.where(counts >= MIN_GROUP_ROWS, counts - 1, np.nan)
    return present, means, (sums / freedom[:, None]).reshape(-1, 2, 2)


def mean_of_present(rows: Floats) -> Floats:
    """(columns,): the means of (n, columns) rows without missing values; NaN where all are."""
    present = np.isfinite(rows)
    with np.errstate(invalid="ignore"):
        return np.asarray(rows.sum(axis=0, where=present, dtype=np.float64) / present.sum(axis=0))


def distances_from_class(points: Floats, classes: Ints) -> Floats:
    """The Mahalanobis distance of each (n, 2) point from its class; NaN if that has too few rows.

    A wrong label must not hide itself by stretching its class. The estimates therefore start from
    medians, and leave out the points that lie far away. A small class also borrows from the others.
    """
    points = points.astype(np.float64)
    usable = np.flatnonzero(np.isfinite(points).all(axis=1) & (classes >= 0))
    members = [usable[classes[usable] == code] for code in np.unique(classes[usable])]
    members = [rows for rows in members if len(rows) >= MIN_GROUP_ROWS]
    squares = np.full(len(points), np.nan)
    if not members:
        return squares
    offsets = [points[rows] - np.median(points[rows], axis=0) for rows in members]
    # The median absolute deviation of a Gaussian is 0.6745 of its standard deviation.
    covariances = [np.diag(np.median(np.abs(own), axis=0) / 0.6745) ** 2 for own in offsets]
    for _ in range(1 + _TRIMMING_ROUNDS):
        common = np.average(covariances, axis=0, weights=[len(rows) for rows in members])
        for index, rows in enumerate(members):
            mixed = np.average([covariances[index], common], 0, [len(rows), _PRIOR_ROWS])
            squares[rows] = np.vecdot(offsets[index] @ np.linalg.pinv(mixed), offsets[index])
            typical = points[rows[squares[rows] < _OUTLIER_SQUARED_DISTANCE]]
            if len(typical) > 2:
                offsets[index] = points[rows] - typical.mean(axis=0)
                covariances[index] = np.cov(typical.T) / _TRIMMED_VARIANCE
    return np.asarray(np.sqrt(squares.clip(0)))


def pillai_trace(first: Floats, second: Floats) -> tuple[float, float]:
    """Pillai's trace and its p-value, from a one-way MANOVA of two groups of (n, 2) points."""
    together = np.vstack([first, second]).astype(np.float64)
    centred = together - together.mean(axis=0)
    difference = centred[: len(first)].mean(axis=0) - centred[len(first) :].mean(axis=0)
    between = np.outer(difference, difference) * len(first) * len(second) / len(together)
    trace = float(np.clip(np.trace(between @ np.linalg.pinv(centred.T @ centred)), 0, 1))
    # With two groups and two variables the F test is exact, and has this closed form.
    return trace, float((1 - trace) ** ((len(together) - 3) / 2))


def pillai_threshold(counts: Ints, p_value: float) -> Floats:
    """The trace that has this p-value, for each total count of points in the two groups."""
    return np.asarray(1 - p_value ** (2 / (counts - 3)))
