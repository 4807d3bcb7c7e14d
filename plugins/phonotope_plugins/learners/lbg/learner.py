"""LBG as an estimator."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from phonotope.algorithms.starts import given_start, require_rows
from phonotope.arrays import Floats, Ints
from phonotope.data.dataset import Scaling
from phonotope.plugin.learner import Learner, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope_plugins.learners.lbg import LBGParams, itakura
from phonotope_plugins.learners.lbg.cells import Cells, SquaredCells, split


class LBG(LBGParams, Learner):
    """`distortions_` holds the mean distortion of each finished size in `sizes_`."""

    sizes_: Ints
    distortions_: Floats
    n_iter_: int

    def default_scaling(self) -> Scaling | None:
        return None if self.distortion == "squared" else "none"

    def working_bytes(self, rows: int, columns: int) -> int:
        return rows * (32 if self.distortion == "squared" else 32 + 16 * columns)

    def stages(self) -> list[Stage]:
        if self.distortion == "squared":
            return super().stages()
        return [Stage("itakura-saito", {"prototypes": self.prototypes_})]

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        require_rows(X, self.n_clusters, "codewords")
        cells: Cells = SquaredCells(X) if self.distortion == "squared" else itakura.Cells(X)
        if isinstance(self.init, str):
            self.prototypes_ = cells.centroids(np.zeros((1, X.shape[1]), np.float32))
        else:
            self.prototypes_ = given_start(self.init, X.shape[1])
        rng = np.random.default_rng(self.random_state)
        self.sizes_, self.distortions_, self.n_iter_ = np.empty(0, int), np.empty(0), 0
        last = Snapshot(
            step=0,
            progress=0,
            phase="start",
            next_phase="assign",
            prototypes=self.prototypes_,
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
        size, before = len(self.prototypes_), np.inf
        # A stage takes time in proportion to its size, plus a part that does not grow.
        floor, ceiling = last.progress, min(1, (size / self.n_clusters) ** 0.6)
        for turn in range(self.max_iter + 1):
            for _ in cells.assigning(self.prototypes_):
                yield last
            distortion = float(cells.distances.mean(dtype=np.float64))
            progress = floor + (ceiling - floor) * turn / (turn + 5)
            last = replace(
                last, progress=progress, phase="assign", metrics={"distortion": distortion}
            )
            if distortion >= (1 - self.tol) * before or turn == self.max_iter or size == 1:
                break
            yield (last := replace(last, next_phase="recentre"))
            before, self.prototypes_ = distortion, cells.centroids(self.prototypes_)
            yield (last := self._moved(last, "recentre"))
        self.sizes_ = np.append(self.sizes_, size)
        self.distortions_ = np.append(self.distortions_, distortion)
        stages = {"bits": np.log2(self.sizes_), "distortions": self.distortions_}
        following = "split" if size < self.n_clusters else ""
        yield (last := replace(last, progress=ceiling, next_phase=following, arrays=stages))
        return last

    def _moved(self, last: Snapshot, phase: str) -> Snapshot:
        self.n_iter_ += 1
        shown = replace(last, step=self.n_iter_, prototypes=self.prototypes_, metrics={})
        return replace(shown, phase=phase, next_phase="assign")
