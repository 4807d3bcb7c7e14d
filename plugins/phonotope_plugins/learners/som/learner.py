"""The map as an estimator."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np

from phonotope.algorithms import metrics
from phonotope.algorithms.cluster_count import cluster_units
from phonotope.algorithms.lattice import Lattice
from phonotope.algorithms.starts import given_start, random_start
from phonotope.arrays import Array, Floats, Ints, frozen, spread_rows
from phonotope.kernels.search import nearest
from phonotope.model import stages
from phonotope.plugin.learner import Classifier, Learner, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope.system.memory import require_memory
from phonotope_plugins.learners.som import SOMParams, SupervisedSOMParams
from phonotope_plugins.learners.som.batch import batch_epochs, epoch_sizes
from phonotope_plugins.learners.som.online import online_steps
from phonotope_plugins.learners.som.smoothing import Smoother
from phonotope_plugins.learners.som.start import Spread, pca_start

_ROWS_WATCHED = 1024
"""The curves' errors are those of a fixed sample of this many rows."""


# Measuring every quick epoch would take as long as the epochs themselves.
_EARLY_STEPS, _SECONDS_BETWEEN_MEASURES = 20, 0.01


class SOM(SOMParams, Learner):
    """`prototypes_` is (units, d), row-major over `lattice_`."""

    skips_missing: ClassVar[bool] = True

    lattice_: Lattice
    unit_clusters_: Ints | None

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        given = None if isinstance(self.init, str) else given_start(self.init, X.shape[1])
        yield from self._organise(X, given, X.shape[1])

    def stages(self) -> list[Stage]:
        book = stages.codebook(self.prototypes_, lattice=self.lattice_, labels=self._labels())
        if self.unit_clusters_ is None:
            return [book]
        return [replace(book, arrays={**book.arrays, "unit_clusters": self.unit_clusters_})]

    def _labels(self) -> Ints | None:
        return None

    def _keep(self, prototypes: Floats, columns: int) -> dict[str, Array]:
        """Take the trained vectors as the model, and name what else a snapshot should hold."""
        self.prototypes_ = prototypes
        return {}

    def _organise(self, X: Floats, given: Floats | None, columns: int) -> Iterator[Snapshot]:
        """Train on all of `X`; the first `columns` are the data."""
        self.lattice_ = lattice = self._lattice(len(X), given)
        self.unit_clusters_ = None
        require_memory(100 * lattice.size * X.shape[1], f"A map of {lattice.size:,} units")
        rng = np.random.default_rng(self.random_state)
        spread = cache(lambda: Spread(X))
        if given is not None:
            start = given_start(given, X.shape[1], lattice.size)
        elif self.init == "pca":
            start = pca_start(spread(), lattice)
        else:
            start = random_start(X, lattice.size, rng)
        watched = X[spread_rows(len(X), _ROWS_WATCHED), :columns]
        phase = "epoch" if self.mode == "batch" else "samples"
        arrays = self._keep(start, columns)
        last = Snapshot(
            step=0,
            progress=0,
            phase="start",
            next_phase=phase,
            prototypes=self.prototypes_,
            lattice=lattice,
            metrics=self._errors(watched),
            arrays=arrays,
        )
        yield last
        measured = time.perf_counter()
        for prototypes, step, progress in self._updates(X, start, self._radii(spread), rng):
            if step != last.step:
                arrays = self._keep(prototypes, columns)
                late = time.perf_counter() - measured > _SECONDS_BETWEEN_MEASURES
                errors = (
                    self._errors(watched) if late or step <= _EARLY_STEPS or progress == 1 else {}
                )
                measured = time.perf_counter() if errors else measured
                last = replace(last, step=step, phase=phase, prototypes=self.prototypes_)
                last = replace(last, metrics=errors, arrays=arrays)
            following = phase if progress < 1 else "clusters" * (self.max_clusters > 1)
            yield (last := replace(last, progress=progress, next_phase=following))
        if min(self.max_clusters, lattice.size - 1) > 1:
            found = cluster_units(self.prototypes_, range(2, self.max_clusters + 1), rng)
            self.unit_clusters_ = found["unit_clusters"]
            yield replace(last, progress=1, phase="clusters", next_phase="", arrays=arrays | found)

    def _updates(
        self, X: Floats, start: Floats, radii: tuple[float, float], rng: np.random.Generator
    ) -> Iterator[tuple[Floats, int, float]]:
        lattice = self.lattice_
        if self.mode == "online":
            return online_steps(
                X,
                start,
                lattice,
                steps=self.epochs * len(X) if self.n_steps is None else self.n_steps,
                rate=self.learning_rate,
                radii=radii,
                bubble=self.neighbourhood == "bubble",
                rng=rng,
            )
        # Counted from the end, so that a single epoch uses the final radius.
        schedule = np.geomspace(radii[1], radii[0], self.epochs)[::-1]
        sizes = np.full(self.epochs, len(X))
        if self.subsample:
            sizes = epoch_sizes(len(X), lattice, schedule / self._bubble_factor())
        return batch_epochs(X, start, Smoother(lattice, self.neighbourhood), schedule, sizes, rng)

    def _lattice(self, rows: int, given: Floats | None) -> Lattice:
        shape = self.shape
        if shape is None:
            # About 5 * sqrt(rows) units, with an even side so that a toroid closes.
            side = 2 * int(np.clip(round(np.sqrt(5 * np.sqrt(rows)) / 2), 1, 10))
            shape = (side, side) if given is None else (max(1, round(len(given) ** 0.5)),) * 2
        return Lattice(tuple(np.atleast_1d(shape).tolist()), self.lattice, self.toroid)

    def _bubble_factor(self) -> float:
        """A bubble of twice a Gaussian's radius has the same spread."""
        return 2 if self.neighbourhood == "bubble" else 1

    def _radii(self, spread: Callable[[], Spread]) -> tuple[float, float]:
        shape, final = self.lattice_.shape, self.final_radius
        if final is None:
            # The less of the data lies along a plane, the stiffer a map must be not to fold.
            stiff = max(0.9, max(shape) / 20) * (2.1 - 1.6 * spread().flatness(len(shape)) ** 0.5)
            final = min(max(stiff, 0.9) * self._bubble_factor(), self.radius or np.inf)
        ordered = not isinstance(self.init, str) or self.init == "pca"
        first = self.radius or max(shape) / (5 if ordered else 2) * self._bubble_factor()
        return max(first, final), final

    def _errors(self, rows: Floats) -> dict[str, float]:
        if not self.watched:
            return {}
        found = nearest(rows, self.prototypes_, runner_up=True)
        assert found.runner_up is not None
        return {
            "quantization_error": metrics.quantization_error(np.sqrt(found.distances)),
            "topographic_error": metrics.topographic_error(
                self.lattice_, found.units, found.runner_up
            ),
        }


class SupervisedSOM(SupervisedSOMParams, Classifier, SOM):
    """Trains on rows with a weighted class code appended, and compares only the data afterwards."""

    prototype_labels_: Ints

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        columns, classes = X.shape[1], len(self.classes_)
        require_memory(4 * len(X) * (columns + classes), "The rows with their class codes")
        length = self.code_weight * (np.sqrt(Spread(X).variance) or 1)
        coded = np.zeros((len(X), columns + classes), dtype=np.float32)
        coded[:, :columns], coded[np.arange(len(X)), columns + y] = X, length
        given = None
        if not isinstance(self.init, str):
            given = given_start(self.init, columns)
            rows = spread_rows(len(X), 50_000)
            given = np.hstack(
                [given, coded[rows[nearest(given, np.nan_to_num(X[rows])).units], columns:]]
            )
        yield from self._organise(frozen(coded), given, columns)

    def _labels(self) -> Ints:
        return self.prototype_labels_

    def _keep(self, prototypes: Floats, columns: int) -> dict[str, Array]:
        self.prototypes_ = np.ascontiguousarray(prototypes[:, :columns])
        self.prototype_labels_ = prototypes[:, columns:].argmax(axis=1).astype(np.int32)
        return {"prototype_labels": self.prototype_labels_}
