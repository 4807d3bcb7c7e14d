"""The splitting algorithm of Linde, Buzo and Gray (IEEE Trans. Communications 28, 1980)."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    Array,
    Assignment,
    CodebookLearner,
    Floats,
    InputError,
    Ints,
    RateDistortion,
    Snapshot,
    Stage,
    Validation,
    given_start,
    require_rows,
)
from phonotope_plugins.learners.lbg import LBGParams, itakura
from phonotope_plugins.learners.lbg.cells import Cells, SquaredCells, split


class LBG(LBGParams, CodebookLearner):
    """`distortions_` holds the mean distortion of each finished size in `sizes_`."""

    sizes_: Ints
    distortions_: Floats
    n_iter_: int

    def is_translation_invariant(self) -> bool:
        return self.distortion == "squared"

    def prototype_distances(self, rows: Floats) -> Floats:
        if self.distortion == "squared":
            return super().prototype_distances(rows)
        return itakura.pairwise_distances(rows, self.prototypes_)

    def working_bytes(self, rows: int, columns: int) -> int:
        return rows * (32 if self.distortion == "squared" else 32 + 16 * columns)

    def stages(self) -> list[Stage]:
        if self.distortion == "squared":
            return super().stages()
        return [Stage("itakura-saito", {"prototypes": self.prototypes_})]

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        require_rows(X, self.n_clusters, "codewords")
        cells: Cells = SquaredCells(X) if self.distortion == "squared" else itakura.ItakuraCells(X)
        if isinstance(self.init, str):
            self.prototypes_ = cells.centroids(np.zeros((1, X.shape[1]), np.float32))
        else:
            self.prototypes_ = given_start(self.init, X.shape[1])
        if len(self.prototypes_) > self.n_clusters != LBGParams.n_clusters:
            raise InputError(
                f"n_clusters is {self.n_clusters:,}, but the given start (init) already has "
                f"{len(self.prototypes_):,} codewords, and LBG can only add to them."
            )
        rng = self.random_generator()
        self.sizes_ = np.empty(0, int)
        self.distortions_ = np.empty(0)
        self.n_iter_ = 0
        last = Snapshot(
            step=0,
            progress=0,
            phase="start",
            next_phase="assign",
            prototypes=self.prototypes_,
            arrays=Assignment.none().arrays(),
            stage_kind=self.stages()[0].kind,
        )
        while True:
            yield last
            last = yield from self._refine(cells, last)
            if not last.next_phase:
                return
            size = min(self.n_clusters, 2 * len(self.prototypes_))
            self.prototypes_ = split(X, cells, self.prototypes_, size, rng)
            last = self._moved(last, "split")

    def _refine(self, cells: Cells, last: Snapshot) -> Generator[Snapshot, None, Snapshot]:
        size = len(self.prototypes_)
        previous = np.inf
        # A size takes time in proportion to itself, plus a part that does not grow.
        floor = last.progress
        ceiling = min(1, (size / self.n_clusters) ** 0.6)
        for iteration in range(self.max_iter + 1):
            for _ in cells.assigning(self.prototypes_):
                yield last
            distortion = float(cells.distances.mean(dtype=np.float64))
            progress = floor + (ceiling - floor) * iteration / (iteration + 5)
            last = replace(
                last,
                progress=progress,
                phase="assign",
                metrics={"distortion": distortion},
                arrays=self._finished_sizes(),
            )
            if distortion >= (1 - self.tol) * previous or iteration == self.max_iter or size == 1:
                break
            yield (last := replace(last, next_phase="recentre"))
            previous = distortion
            self.prototypes_ = cells.centroids(self.prototypes_)
            yield (last := self._moved(last, "recentre"))
        self.sizes_ = np.append(self.sizes_, size)
        self.distortions_ = np.append(self.distortions_, distortion)
        following = "split" if size < self.n_clusters else ""
        yield (
            last := replace(
                last, progress=ceiling, next_phase=following, arrays=self._finished_sizes()
            )
        )
        return last

    def _finished_sizes(self) -> dict[str, Array]:
        if not len(self.sizes_):
            return {}
        return RateDistortion(np.log2(self.sizes_), self.distortions_).arrays()

    def _moved(self, last: Snapshot, phase: str) -> Snapshot:
        """After a step that changed the codewords and left the rows in their cells."""
        assert last.prototypes is not None
        self.n_iter_ += 1
        moved = replace(last, step=self.n_iter_, prototypes=self.prototypes_, metrics={})
        return replace(moved, phase=phase, next_phase="assign").with_parts(
            Assignment(last.prototypes)
        )
