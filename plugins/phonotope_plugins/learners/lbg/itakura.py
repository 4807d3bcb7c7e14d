"""The Itakura–Saito–Chaffee distortion (a - c)ᵀR(a - c), as an inner product.

With r the frame's autocorrelation over its prediction error, and ρ that of the codeword's inverse
filter, it is r₀ρ₀ + 2Σ rₖρₖ - 1. The coefficients a determine r, so rows need hold nothing else.
"""

from collections.abc import Iterator

import numpy as np

from phonotope.plugin import (
    Analysis,
    Floats,
    InputError,
    Ints,
    Stage,
    autocorrelation,
    lowest,
    require_complete,
    slabs,
)

_ROWS_AT_ONCE = 8192


def lags_of(predictors: Floats, first_row: int = 0) -> Floats:
    """(n, p + 1) gain-normalised autocorrelations, by Levinson's recursion run backwards."""
    orders = [np.array(predictors.T, dtype=np.float64)]
    r = [np.ones(len(predictors))]
    while len(a := orders[-1]):
        if (unstable := np.abs(a[-1]) >= 1).any():
            raise InputError(
                f"Row {first_row + int(unstable.argmax()) + 1} is not a stable predictor. The "
                "Itakura–Saito distortion needs the front end lpc, without scaling."
            )
        r[0] /= 1 - a[-1] ** 2
        orders.append((a[:-1] + a[-1] * a[:-1][::-1]) / (1 - a[-1] ** 2))
    for a in orders[-2::-1]:
        r.append(np.einsum("kn,kn->n", a, r[::-1]))
    return np.stack(r, axis=1)


def _weights(codewords: Floats) -> Floats:
    """(k, p + 1): ρ₀, then 2ρₖ."""
    filters = np.hstack([np.ones((len(codewords), 1)), -codewords])
    weights = autocorrelation(filters, codewords.shape[1])
    weights[:, 1:] *= 2
    return weights


def _search(lags: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """Each row's codeword of least distortion, and that distortion."""
    # Less their mean, the weights are small, and float32 products do not cancel.
    units = lowest(lags, weights - weights.mean(axis=0), np.zeros(len(weights)))[0]
    return units, np.maximum(np.vecdot(lags, weights[units]) - 1, 0)


def pairwise_distances(rows: Floats, codewords: Floats) -> Floats:
    """(n, codewords) square roots of the distortion."""
    return np.sqrt(np.maximum(lags_of(rows) @ _weights(codewords).T - 1, 0), dtype=np.float32)


def run(stage: Stage, analysis: Analysis) -> None:
    rows = analysis.rows
    weights = _weights(stage.arrays["prototypes"])
    require_complete(rows)
    analysis.units = np.empty(len(rows), np.int32)
    analysis.distances = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        analysis.units[part], analysis.distances[part] = _search(
            lags_of(rows[part], start), weights
        )
    # The distortion is a quadratic form, as a squared distance is.
    np.sqrt(analysis.distances, out=analysis.distances)


class ItakuraCells:
    """As `SquaredCells`, but rows go to their nearest codeword by this module's distortion."""

    def __init__(self, X: Floats) -> None:
        starts = range(0, len(X), _ROWS_AT_ONCE)
        self._lags = np.concatenate([lags_of(X[at : at + _ROWS_AT_ONCE], at) for at in starts])
        self.units = np.zeros(len(X), np.int32)
        self.distances = np.zeros(len(X))

    def assigning(self, centres: Floats) -> Iterator[None]:
        weights = _weights(centres)
        for slab in slabs(len(self.units), weights.size + 10_000):
            if slab.start:
                yield
            self.units[slab], self.distances[slab] = _search(self._lags[slab], weights)

    def centroids(self, centres: Floats) -> Floats:
        """Each solves (ΣR)c = ΣRa, and Ra is the lags from 1 on."""
        order = centres.shape[1]
        count = len(centres)
        sums = np.stack([np.bincount(self.units, lag, count) for lag in self._lags.T], axis=1)
        used = sums[:, 0] > 0
        indices = np.arange(order)
        matrices = sums[used][:, np.abs(indices[:, None] - indices)]
        moved = centres.copy()
        moved[used] = np.linalg.solve(matrices, sums[used, 1:, None])[..., 0]
        return moved
