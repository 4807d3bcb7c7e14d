"""The map as an estimator."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np

from phonotope.plugin import (
    Array,
    Assignment,
    Classifier,
    CodebookLearner,
    Floats,
    InputError,
    Ints,
    Lattice,
    PrincipalAxes,
    PrototypeLabels,
    SampleUpdate,
    Snapshot,
    Stage,
    Validation,
    cell_sums,
    cluster_units,
    frozen,
    given_start,
    metrics,
    nearest,
    pairwise_distances,
    random_start,
    require_memory,
    sample_evenly,
    stages,
    unit_length,
)
from phonotope_plugins.learners.som import SOMParams, SupervisedSOMParams
from phonotope_plugins.learners.som.batch import batch_epochs, epoch_sizes
from phonotope_plugins.learners.som.online import online_steps
from phonotope_plugins.learners.som.pca_start import pca_start
from phonotope_plugins.learners.som.smoothing import Smoother
from phonotope_plugins.learners.som.update import MapUpdate

_ROWS_FOR_CURVES = 1024
"""The curves' errors are those of a fixed sample of this many rows."""

# Measuring every quick epoch would take as long as the epochs themselves.
_EARLY_STEPS, _SECONDS_BETWEEN_MEASURES = 20, 0.01


class SOM(SOMParams, CodebookLearner):
    """`prototypes_` is (units, d), row-major over `lattice_`."""

    skips_missing: ClassVar[bool] = True

    lattice_: Lattice
    unit_clusters_: Ints | None

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        if isinstance(self.init, str):
            start_prototypes = None
        else:
            start_prototypes = given_start(self.init, X.shape[1])
        self.lattice_ = self._lattice(len(X), start_prototypes)
        yield from self._organise(self._in_training_space(X), start_prototypes, X.shape[1])

    def stages(self) -> list[Stage]:
        codebook = stages.codebook(
            self.prototypes_, lattice=self.lattice_, labels=self._labels(), metric=self.metric
        )
        if self.unit_clusters_ is None:
            return [codebook]
        return [replace(codebook, arrays={**codebook.arrays, "unit_clusters": self.unit_clusters_})]

    def prototype_distances(self, rows: Floats) -> Floats:
        return pairwise_distances(rows, self.prototypes_, self.metric)

    def is_translation_invariant(self) -> bool:
        return self.metric != "cosine"

    def working_bytes(self, rows: int, columns: int) -> int:
        unit_rows = 4 * rows * columns if self.metric == "cosine" else 0
        return unit_rows + cell_sums.working_bytes(rows, columns)

    def _in_training_space(self, X: Floats) -> Floats:
        if self.metric == "cosine":
            return frozen(unit_length(X))
        return X

    def _labels(self) -> Ints | None:
        return None

    def _keep(self, prototypes: Floats, columns: int) -> dict[str, Array]:
        """Take the trained vectors as the model, and return the snapshot's arrays for them."""
        self.prototypes_ = prototypes
        return {}

    def _organise(
        self, X: Floats, start_prototypes: Floats | None, columns: int
    ) -> Iterator[Snapshot]:
        """Train on all of `X`; the first `columns` are the data."""
        lattice = self.lattice_
        self.unit_clusters_ = None
        require_memory(100 * lattice.size * X.shape[1], f"A map of {lattice.size:,} units")
        rng = self.random_generator()
        principal = cache(lambda: PrincipalAxes(X))
        if start_prototypes is not None:
            start = given_start(start_prototypes, X.shape[1], lattice.size)
        elif self.init == "pca":
            start = pca_start(principal(), lattice)
        else:
            start = random_start(X, lattice.size, rng)
        if self.metric == "cosine":
            start[:, :columns] = unit_length(start[:, :columns])
        updates = self._updates(X, start, self._radii(principal), columns, rng)
        curve_rows = X[sample_evenly(len(X), _ROWS_FOR_CURVES), :columns]
        clustered = min(self.max_clusters, lattice.size - 1) > 1
        ending = "clusters" if clustered else ""
        for last in self._snapshots(start, updates, curve_rows, ending):
            yield last
        if clustered:
            clusters = cluster_units(self.prototypes_, range(2, self.max_clusters + 1), rng)
            self.unit_clusters_ = clusters["unit_clusters"]
            labels = self._labels()
            if labels is None:
                arrays = clusters
            else:
                arrays = clusters | PrototypeLabels(labels).arrays()
            yield replace(last, progress=1, phase="clusters", next_phase="", arrays=arrays)

    def _snapshots(
        self, start: Floats, updates: Iterator[MapUpdate], curve_rows: Floats, ending: str
    ) -> Iterator[Snapshot]:
        """Errors are measured on `curve_rows`. `ending` is the phase that follows training."""
        columns = curve_rows.shape[1]
        single = self.setting("report_every") == 1
        halves = single and self.mode == "batch"
        if self.mode == "batch":
            if halves:
                opening, phase = ("assign", "update")
            else:
                opening, phase = ("epoch", "epoch")
        else:
            opening = phase = "sample" if single else "samples"
        arrays = self._keep(start, columns)
        epochs = self.epochs if phase == "epoch" else 0
        last = Snapshot(
            step=0,
            progress=0,
            phase="start",
            next_phase=opening,
            prototypes=self.prototypes_,
            lattice=self.lattice_,
            metrics=self._errors(curve_rows),
            arrays=arrays | Assignment.none().arrays() if halves else arrays,
            stage_kind=stages.CODEBOOK_KINDS[self.metric],
        )
        yield last
        measured = time.perf_counter()
        for update in updates:
            if update.neighbourhood is None:
                yield (last := replace(last, progress=update.progress))
                continue
            if halves:
                yield replace(last, phase="assign", next_phase=phase, metrics={}, arrays=arrays)
            old_prototypes = self.prototypes_
            finished = update.progress == 1
            arrays = self._keep(update.prototypes, columns)
            late = time.perf_counter() - measured > _SECONDS_BETWEEN_MEASURES
            due = late or finished or update.step <= _EARLY_STEPS
            last = replace(
                last,
                step=update.step,
                progress=update.progress,
                phase=phase,
                epoch=update.step if epochs else 0,
                epochs=epochs,
                next_phase=ending if finished and not halves else opening,
                prototypes=self.prototypes_,
                metrics=self._errors(curve_rows) if due else {},
                arrays=arrays | update.neighbourhood.arrays(),
            )
            measured = time.perf_counter() if due else measured
            if update.sample is not None:
                last = last.with_parts(_sample_update(update, old_prototypes))
            yield last.with_parts(Assignment(old_prototypes)) if halves else last
        if halves and last.step:
            yield replace(last, phase="assign", next_phase=ending, metrics={}, arrays=arrays)

    def _updates(
        self,
        X: Floats,
        start: Floats,
        radii: tuple[float, float],
        columns: int,
        rng: np.random.Generator,
    ) -> Iterator[MapUpdate]:
        lattice = self.lattice_
        unit_columns = columns if self.metric == "cosine" else 0
        if self.mode == "online":
            steps = self.setting("n_steps")
            return online_steps(
                X,
                start,
                lattice,
                steps=self.epochs * len(X) if steps is None else steps,
                rate=self.learning_rate,
                radii=radii,
                bubble=self.neighbourhood == "bubble",
                unit_columns=unit_columns,
                report_every=self.setting("report_every"),
                rng=rng,
            )
        # Counted from the end, so that a single epoch uses the final radius.
        schedule = np.geomspace(radii[1], radii[0], self.epochs)[::-1]
        sizes = np.full(self.epochs, len(X))
        if self.subsample:
            sizes = epoch_sizes(len(X), lattice, schedule / self._bubble_factor())
        smooth = Smoother(lattice, self.neighbourhood)
        # Bounds from one epoch save work in the next, if both see all rows.
        cells = None
        if (sizes == len(X)).sum() > 2 and not self.has_missing:
            cells = cell_sums.CellSums(X, lattice.size, positions=lattice.positions)
        return batch_epochs(X, start, smooth, schedule, sizes, cells, unit_columns, rng)

    def _lattice(self, rows: int, start_prototypes: Floats | None) -> Lattice:
        shape = self.setting("shape")
        if shape is None:
            # About 5 * sqrt(rows) units, with an even side so that a toroid closes.
            side = 2 * int(np.clip(round(np.sqrt(5 * np.sqrt(rows)) / 2), 1, 10))
            if start_prototypes is None:
                shape = (side, side)
            else:
                shape = (max(1, round(len(start_prototypes) ** 0.5)),) * 2
        return Lattice(shape, self.lattice, self.toroid)

    def _bubble_factor(self) -> float:
        """A bubble of twice a Gaussian's radius has the same spread."""
        return 2 if self.neighbourhood == "bubble" else 1

    def _radii(self, principal: Callable[[], PrincipalAxes]) -> tuple[float, float]:
        """The first and the last radius, in lattice units."""
        shape = self.lattice_.shape
        first = self.setting("radius")
        final = self.setting("final_radius")
        if final is None:
            # The less of the data lies along a plane, the stiffer a map must be not to fold.
            flatness = principal().explained_fraction(len(shape))
            stiff = max(0.9, max(shape) / 20) * (2.1 - 1.6 * flatness**0.5)
            final = min(max(stiff, 0.9) * self._bubble_factor(), first or np.inf)
        ordered = not isinstance(self.init, str) or self.init == "pca"
        first = first or max(shape) / (5 if ordered else 2) * self._bubble_factor()
        return max(first, final), final

    def _errors(self, rows: Floats) -> dict[str, float]:
        if not self.watched:
            return {}
        assignment = self.stages()[0].assign(rows, runner_up=True)
        assert (
            assignment.units is not None
            and assignment.distances is not None
            and assignment.runner_up is not None
        )
        return {
            "quantization_error": metrics.quantization_error(assignment.distances),
            "topographic_error": metrics.topographic_error(
                self.lattice_, assignment.units, assignment.runner_up
            ),
        }


def _sample_update(update: MapUpdate, old_prototypes: Floats) -> SampleUpdate:
    """What one sample did to `old_prototypes`. Any further columns are its class code."""
    assert update.sample is not None and update.neighbourhood is not None
    sample, code = np.split(update.sample, [old_prototypes.shape[1]])
    moved = np.flatnonzero(np.asarray(update.neighbourhood.pulls))
    label = int(code.argmax()) if len(code) else None
    return SampleUpdate(sample, moved, old_prototypes[moved], np.ones(len(moved), np.int32), label)


class SupervisedSOM(SupervisedSOMParams, Classifier, SOM):
    """Trains on rows with a weighted class code appended, and compares only the data afterwards."""

    _label_indices: Ints

    @property
    def prototype_labels_(self) -> Array:
        """(units,): the class of each unit, as in `classes_`."""
        labels: Array = self.classes_[self._label_indices]
        return labels

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        columns = X.shape[1]
        classes = len(self.classes_)
        if isinstance(self.init, str):
            start_prototypes = None
        else:
            start_prototypes = given_start(self.init, columns)
        self.lattice_ = self._lattice(len(X), start_prototypes)
        if classes > self.lattice_.size:
            raise InputError(
                f"There are {classes:,} classes but the map has only {self.lattice_.size:,} units, "
                "and each class needs at least one. Set a larger shape."
            )
        require_memory(4 * len(X) * (columns + classes), "The rows with their class codes")
        X = self._in_training_space(X)
        length = self.code_weight * (np.sqrt(PrincipalAxes(X).total_variance) or 1)
        coded = np.zeros((len(X), columns + classes), dtype=np.float32)
        coded[:, :columns] = X
        coded[np.arange(len(X)), columns + y] = length
        if start_prototypes is not None:
            rows = sample_evenly(len(X), 50_000)
            closest = rows[nearest(start_prototypes, np.nan_to_num(X[rows])).units]
            start_prototypes = np.hstack([start_prototypes, coded[closest, columns:]])
        yield from self._organise(frozen(coded), start_prototypes, columns)

    def _labels(self) -> Ints:
        return self._label_indices

    def _keep(self, prototypes: Floats, columns: int) -> dict[str, Array]:
        self.prototypes_ = np.ascontiguousarray(prototypes[:, :columns])
        self._label_indices = prototypes[:, columns:].argmax(axis=1).astype(np.int32)
        return PrototypeLabels(self._label_indices).arrays()
