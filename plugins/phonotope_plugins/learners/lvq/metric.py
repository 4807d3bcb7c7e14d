"""GLVQ with a learned metric.

GRLVQ is that of Hammer and Villmann (2002), and GMLVQ that of Schneider, Biehl and Hammer (2009),
with the limited rank of Bunte and others (2012). The cost is theirs, Σ sigmoid(steepness · μ). It
is minimised by Adam on noisy mini-batches, in standardised coordinates, and the matrix starts from
linear discriminant analysis.
"""

from typing import NamedTuple

import numpy as np

from phonotope.plugin import Adam, Array, Floats, Ints, kernel, nearest, sample_evenly, unit_sums

_CENTRING_ROUNDS = 4
_CENTRING_ROWS = 4000
_START_DISTANCE = 8.0
"""The mean squared distance to the nearest prototype at the start. It gives the rates a scale."""


@kernel
def glvq_gradient(
    rows: Floats, y: Ints, prototypes: Floats, labels: Ints, products: Floats, steepness: float
) -> tuple[Floats, Floats]:
    """The gradient of Σ 4/s · sigmoid(s·μ) for (n, r) rows and for (units, r) prototypes.

    μ = (d⁺ − d⁻)/(d⁺ + d⁻), from the squared distances to the nearest prototype of the row's
    class and of any other. `products` is rows @ prototypes.T. At s = 0 the cost is Σ μ.
    """
    for_rows = np.zeros_like(rows)
    for_prototypes = np.zeros_like(prototypes)
    halves = np.float32(0.5) * (prototypes * prototypes).sum(axis=1)
    for row in range(len(rows)):
        right = -1
        wrong = -1
        best_right = np.float32(-np.inf)
        best_wrong = np.float32(-np.inf)
        for unit in range(len(prototypes)):
            score = products[row, unit] - halves[unit]
            if labels[unit] == y[row]:
                if score > best_right:
                    right, best_right = unit, score
            elif score > best_wrong:
                wrong, best_wrong = unit, score
        if right < 0 or wrong < 0:
            continue
        near, far = 0.0, 0.0
        for j in range(rows.shape[1]):
            near += (rows[row, j] - prototypes[right, j]) ** 2
            far += (rows[row, j] - prototypes[wrong, j]) ** 2
        if near + far < 1e-12:
            continue
        odds = np.exp(steepness * (near - far) / (near + far))
        slope = 16 * odds / (1 + odds) ** 2 / (near + far) ** 2
        for j in range(rows.shape[1]):
            attraction = slope * far * (rows[row, j] - prototypes[right, j])
            repulsion = slope * near * (rows[row, j] - prototypes[wrong, j])
            for_rows[row, j] = attraction - repulsion
            for_prototypes[right, j] -= attraction
            for_prototypes[wrong, j] += repulsion
    return for_rows, for_prototypes


class Standardiser(NamedTuple):
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats) -> "Standardiser":
        sample = X[sample_evenly(len(X), 4000)].astype(np.float64)
        scale = np.where(sample.std(axis=0) > 0, sample.std(axis=0), 1)
        return cls(sample.mean(axis=0).astype(np.float32), scale.astype(np.float32))

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.mean) / self.scale


class MetricTrainer:
    """Prototypes and a metric, trained together.

    With a matrix, the prototypes are trained after the projection, where they are few numbers.
    Along the directions that the matrix ignores, they stay where they started.
    """

    def __init__(
        self, X: Floats, prototypes: Floats, labels: Ints, directions: Floats | None
    ) -> None:
        """`directions` is the (d, rank) start of Ωᵀ; None learns only relevances."""
        self.labels = np.ascontiguousarray(labels, np.int32)
        self._standardise = Standardiser.of(X)
        self._prototypes = self._standardise(prototypes)
        self._is_matrix = directions is not None
        self._metric: Floats = np.ones((1, X.shape[1]), np.float32)
        if directions is not None:
            self._metric = np.ascontiguousarray(directions * self._standardise.scale[:, None], "f4")
        self._last_axes: Floats = np.linspace(1, 2, X.shape[1])[None]
        """The (rank, d) axes of the last snapshot. At first, one direction stands for them all."""

    def _project(self, standardised: Floats) -> Floats:
        if self._is_matrix:
            return standardised @ self._metric
        return standardised * self._metric

    def centre(self, X: Floats, y: Ints, rows: Ints) -> None:
        """Move the prototypes by a few k-means iterations within each class."""
        for label in np.unique(self.labels):
            class_rows = rows[y[rows] == label]
            units = np.flatnonzero(self.labels == label)
            sample = self._standardise(
                X[class_rows[sample_evenly(len(class_rows), _CENTRING_ROWS + len(units))]]
            )
            projected = self._project(sample)
            for _ in range(_CENTRING_ROUNDS if len(units) > 1 else 1):
                winners = nearest(projected, self._project(self._prototypes[units])).units
                sums, counts = unit_sums(sample, winners, len(units))
                used = counts[:, 0] > 0
                self._prototypes[units[used]] = sums[used] / counts[used]

    def begin(self, X: Floats, batches: int, rate: float) -> None:
        """Prepare for that many calls of `learn`, at a rate that falls from `rate` to zero."""
        sample = self._project(self._standardise(X[sample_evenly(len(X), 2000)]))
        distance = float(nearest(sample, self._project(self._prototypes)).distances.mean())
        # Where nearly every row is a prototype, that distance says nothing about the scale.
        distance = max(distance, 0.01 * float(sample.var(axis=0).sum())) or 1.0
        self._metric *= (_START_DISTANCE / distance) ** 0.5
        size = float(np.sqrt(np.square(self._metric).mean())) or 1.0
        if self._is_matrix:
            self._trained = self._project(self._prototypes)
        else:
            self._trained = self._prototypes
        # Each array moves in proportion to its own size.
        scales = [1.0 if self._is_matrix else 1 / size, size]
        self._adam = Adam([self._trained, self._metric], batches, rate, scales=scales)

    def learn(self, X: Floats, y: Ints, steepness: float) -> None:
        """One step on a mini-batch."""
        batch = self._standardise(X)
        rows = self._project(batch)
        if self._is_matrix:
            prototypes = self._trained
        else:
            prototypes = self._project(self._trained)
        for_rows, for_prototypes = glvq_gradient(
            rows, y, prototypes, self.labels, rows @ prototypes.T, steepness
        )
        if self._is_matrix:
            self._adam.step([for_prototypes, batch.T @ for_rows])
        else:
            for_metric = (for_rows * batch).sum(axis=0) + (for_prototypes * self._trained).sum(0)
            self._adam.step([for_prototypes * self._metric, for_metric])

    def codebook(self) -> tuple[Floats, dict[str, Array]]:
        """The (units, d) prototypes in the data's space, and the arrays of the metric.

        The `relevances` sum to 1. The rows of `omega` are orthogonal, with the strongest first.
        """
        mean, scale = self._standardise
        metric = self._metric.astype(np.float64)
        prototypes = self._trained
        if not metric.any():
            metric = np.ones_like(metric)
        if not self._is_matrix:
            arrays = {"relevances": np.square(metric[0] / scale)}
        else:
            arrays = {}
        if self._is_matrix:
            residual = self._trained - self._prototypes @ metric
            prototypes = self._prototypes + residual @ np.linalg.pinv(metric, rcond=1e-5)
            _, strengths, axes = np.linalg.svd(metric.T / scale, full_matrices=False)
            # An axis has either sign, so the plane would flip between snapshots unless told.
            signs = np.where((axes * self._last_axes).sum(axis=1) < 0, -1, 1)
            self._last_axes = signs[:, None] * axes
            omega = (signs * strengths / np.linalg.norm(strengths))[:, None] * axes
            arrays = {"omega": omega, "relevances": np.square(omega).sum(axis=0)}
        arrays["relevances"] = arrays["relevances"] / arrays["relevances"].sum()
        single = {name: array.astype(np.float32) for name, array in arrays.items()}
        return (prototypes * scale + mean).astype(np.float32), single
