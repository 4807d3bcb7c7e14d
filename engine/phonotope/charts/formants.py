"""F1 and F2 of a dataset's rows: finding them, their scales, and each vowel's spread."""

import re
from collections.abc import Sequence

import numpy as np

from phonotope.base.arrays import Floats, Ints

MIN_GROUP_ROWS = 5
"""Fewer rows do not give a covariance that can be trusted."""


def formant_columns(feature_names: Sequence[str]) -> list[int] | None:
    """The indices of F1 and F2, or None. Of several measurements of each, the middle one."""
    found = []
    for number in (1, 2):
        pattern = re.compile(rf"f{number}([._ (@].*)?", re.IGNORECASE)
        matches = [index for index, name in enumerate(feature_names) if pattern.fullmatch(name)]
        if not matches:
            return None
        plain = [index for index in matches if len(feature_names[index]) == 2]
        found.append(plain[0] if plain else matches[len(matches) // 2])
    return found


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
    means = np.column_stack([np.bincount(index, each) for each in points.T]) / counts[:, None]
    x, y = (points - means[index]).T
    sums = np.column_stack([np.bincount(index, each) for each in (x * x, x * y, x * y, y * y)])
    freedom = np.where(counts >= MIN_GROUP_ROWS, counts - 1, np.nan)
    return present, means, (sums / freedom[:, None]).reshape(-1, 2, 2)


def distances_from_class(points: Floats, classes: Ints) -> Floats:
    """The Mahalanobis distance of each (n, 2) point from its class's mean; NaN if it has none."""
    present, means, covariances = group_gaussians(points, classes)
    distances = np.full(len(points), np.nan)
    known = np.isin(classes, present)
    index = np.searchsorted(present, classes[known])
    (x, y), (xx, xy, _, yy) = (points[known] - means[index]).T, covariances.reshape(-1, 4)[index].T
    determinant = xx * yy - xy * xy
    determinant[determinant <= 0] = np.nan
    distances[known] = np.sqrt((yy * x * x - 2 * xy * x * y + xx * y * y).clip(0) / determinant)
    return distances
