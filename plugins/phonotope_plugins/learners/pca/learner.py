"""Principal components as an estimator."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    Answer,
    Components,
    Floats,
    InputError,
    Ints,
    Points,
    Snapshot,
    Stage,
    Transformer,
    Validation,
    stages,
)
from phonotope_plugins.learners.pca import PCAParams, solvers

_MIN_ITERATIVE_SIZE = 1000
_ITERATIVE_COMPONENTS = 50


class PCA(PCAParams, Transformer):
    """Each component's largest loading is positive, and variances divide by rows - 1."""

    answer: ClassVar[Answer] = "rows"

    mean_ = Points()
    components_: Floats
    explained_variance_: Floats
    explained_variance_ratio_: Floats
    n_components_: int
    n_iter_: int

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        count, iterates = self._plan(*X.shape)
        if count > min(X.shape):
            raise InputError(
                f"{count:,} components need as many rows and columns, but "
                f"n_samples={len(X)} and n_features={X.shape[1]}."
            )
        mean = np.einsum("ij->j", X, dtype=np.float64) / len(X)
        if iterates:
            rng = self.random_generator()
            estimates = solvers.iterative(X, mean, count, self.max_iter, self.tol, rng)
        else:
            estimates = solvers.full(X, mean, count)
        phase = "iterate" if iterates else "decompose"
        freedom = max(1, len(X) - 1)
        for iteration, axes in enumerate(estimates, 1):
            peaks = axes.components[np.arange(count), np.abs(axes.components).argmax(axis=1)]
            self.components_ = (axes.components * np.sign(peaks)[:, None]).astype(np.float32, "C")
            self.mean_ = mean.astype(np.float32)
            self.n_components_ = count
            self.explained_variance_ = axes.scatters / freedom
            self.explained_variance_ratio_ = axes.scatters / (axes.total or 1)
            self.n_iter_ = iteration if iterates else 1
            yield Snapshot(
                step=self.n_iter_,
                progress=axes.progress,
                phase=phase,
                next_phase=phase if axes.progress < 1 else "",
                metrics={"explained": float(self.explained_variance_ratio_.sum())},
                arrays=Components(
                    self.mean_, self.components_, self.explained_variance_, axes.total / freedom
                ).arrays(),
            )

    def stages(self) -> list[Stage]:
        return [stages.projection(self.mean_, self.components_, self.explained_variance_)]

    def working_bytes(self, rows: int, columns: int) -> int:
        count, iterates = self._plan(rows, columns)
        vectors = 8 * columns * min(count + 8, columns)
        if iterates:
            return 32 * vectors
        return 4 * vectors + 64 * min(rows, columns) ** 2

    def transform(self, X: ArrayLike) -> Floats:
        """(n, components) coordinates."""
        return self.analyse(X).rows

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Rows rebuilt from their first coordinates, as many as are given."""
        coordinates = np.asarray(X, dtype=np.float32)
        if coordinates.ndim != 2 or coordinates.shape[1] > self.n_components_:
            raise InputError(
                f"There are {self.n_components_} components, "
                f"but the coordinates' shape is {coordinates.shape}."
            )
        first = stages.projection(self.mean_, self.components_[: coordinates.shape[1]])
        return stages.undo([first], coordinates)

    def predict(self, X: ArrayLike) -> Floats:
        """As `transform`, and as a saved model answers."""
        return self.analyse(X).rows

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """Minus the mean squared error of the rebuilt rows, so that higher is better."""
        errors = self.inverse_transform(self.predict(X)) - np.asarray(X)
        return -float(np.square(errors).mean(dtype=np.float64))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _plan(self, rows: int, columns: int) -> tuple[int, bool]:
        """How many components, and whether by iteration."""
        rank = min(rows, columns)
        few = (
            rank > _MIN_ITERATIVE_SIZE
            and (self.n_components or _ITERATIVE_COMPONENTS) <= rank // 10
        )
        iterates = self.svd_solver == "iterative" or (self.svd_solver == "auto" and few)
        return self.n_components or (
            min(rank, _ITERATIVE_COMPONENTS) if iterates else rank
        ), iterates
