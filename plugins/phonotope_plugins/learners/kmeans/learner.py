"""k-means as an estimator."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from phonotope.algorithms.cluster_count import Choice
from phonotope.algorithms.kmeans_plusplus import plusplus_start
from phonotope.algorithms.lloyd import Lloyd
from phonotope.algorithms.starts import given_start, random_start, require_rows
from phonotope.arrays import Array, Floats, Ints, frozen, spread_rows
from phonotope.plugin.learner import Learner, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope_plugins.learners.kmeans import KMeansParams

_ROWS_FOR_CHOICE = 20_000


class KMeans(KMeansParams, Learner):
    """`within_` (also `inertia_`), `between_` and `total_` are the scatters W, B and T."""

    labels_: Ints
    n_iter_: int
    within_: float
    between_: float
    total_: float

    @property
    def cluster_centers_(self) -> Floats:
        return self.prototypes_

    @property
    def inertia_(self) -> float:
        return self.within_

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        rng = np.random.default_rng(self.random_state)
        shown: dict[str, Array] = {}
        starts: Iterator[Floats]
        if not isinstance(self.init, str):
            count, starts = 1, iter([given_start(self.init, X.shape[1])])
        elif self.n_clusters is None:
            chosen, shown = yield from self._choose(X, rng)
            count, starts = 1, iter([chosen])
        else:
            require_rows(X, self.n_clusters, "clusters")
            draw = plusplus_start if self.init == "k-means++" else random_start
            count, starts = self.n_init, (draw(X, self.n_clusters, rng) for _ in range(self.n_init))
        best: tuple[Lloyd, Snapshot, int] | None = None
        step, floor = 0, 0.8 * bool(shown)
        for turn, start in enumerate(starts):
            lloyd = Lloyd(X, start)
            for snapshot in self._iterate(lloyd):
                progress = floor + (1 - floor) * (turn + snapshot.progress) / count
                last = replace(snapshot, step=step + snapshot.step, progress=progress, arrays=shown)
                if best is None:
                    self._keep(lloyd, last, snapshot.step)
                yield last
            if best is None or last.metrics["within"] < best[1].metrics["within"]:
                best = lloyd, last, snapshot.step
                self._keep(*best)
            step = last.step + 1
        if count > 1 and best is not None:
            kept = {"kept_step": np.array(best[1].step)}
            yield replace(best[1], step=step, progress=1, phase="best start", arrays=kept)

    def _iterate(self, lloyd: Lloyd) -> Iterator[Snapshot]:
        last = Snapshot(
            step=0, progress=0, phase="start", next_phase="assign", prototypes=lloyd.centres
        )
        yield last
        for iteration, phase, following in lloyd.half_steps(self.max_iter, self.tol):
            if phase != "search" and (self.watched or not following):
                within, between = lloyd.scatters()
                last = Snapshot(
                    step=iteration,
                    progress=max(last.progress, self._progress(lloyd, iteration))
                    if following
                    else 1,
                    phase=phase,
                    next_phase=following,
                    prototypes=lloyd.centres,
                    metrics={"within": within, "between": between, "total": lloyd.total},
                )
            if self.watched or not following:
                yield last

    def _progress(self, lloyd: Lloyd, iteration: int) -> float:
        """The centres' squared moves fall about as the inverse square of the iteration."""
        enough = self.tol * lloyd.total / lloyd.X.size
        near = np.sqrt(enough / lloyd.shift) if lloyd.shift > 0 else 1
        return float(min(0.99, max(iteration / self.max_iter, near)))

    def _keep(self, lloyd: Lloyd, snapshot: Snapshot, iterations: int) -> None:
        self.prototypes_, self.labels_, self.n_iter_ = lloyd.centres, lloyd.units, iterations
        self.within_, self.between_, self.total_ = (
            snapshot.metrics.get(name, np.nan) for name in ("within", "between", "total")
        )

    def _choose(
        self, X: Floats, rng: np.random.Generator
    ) -> Generator[Snapshot, None, tuple[Floats, dict[str, Array]]]:
        choice = Choice(frozen(X[spread_rows(len(X), _ROWS_FOR_CHOICE)]), self.penalty)
        most = max(1, min(self.max_clusters, len(X) - 1))
        for count in range(1, most + 1):
            tried = choice.attempt(count, max(3, self.n_init), rng)
            self.prototypes_ = choice.best(self.criterion)
            yield Snapshot(
                step=0,
                progress=0.8 * (count / most) ** 2,
                phase="choose K",
                next_phase=f"try K = {count + 1}" if count < most else "take the best K",
                prototypes=tried.centres,
                arrays=choice.arrays(),
            )
        return self.prototypes_, choice.arrays()
