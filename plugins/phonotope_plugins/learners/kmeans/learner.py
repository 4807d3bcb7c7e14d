"""k-means as an estimator."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    Array,
    Assignment,
    ClusterCountSearch,
    CodebookLearner,
    Floats,
    Ints,
    KeptStep,
    Lloyd,
    Snapshot,
    Stage,
    Validation,
    cell_sums,
    frozen,
    given_start,
    nearest,
    pairwise_distances,
    plusplus_start,
    random_start,
    require_rows,
    sample_evenly,
    stages,
    unit_length,
)
from phonotope_plugins.learners.kmeans import KMeansParams
from phonotope_plugins.learners.kmeans.weights import checked_weights, unweighted_sample

_ROWS_FOR_CHOICE = 20_000


class KMeans(KMeansParams, CodebookLearner):
    """`within_` (also `inertia_`), `between_` and `total_` are the scatters W, B and T.

    With the cosine metric they are those of the rows scaled to unit length.
    """

    labels_: Ints
    n_iter_: int
    within_: float
    between_: float
    total_: float
    _sample_weight: ArrayLike | None = None

    @property
    def cluster_centers_(self) -> Floats:
        return self.prototypes_

    @property
    def inertia_(self) -> float:
        return self.within_

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """A row with the `sample_weight` 2 counts as two rows."""
        self._sample_weight = sample_weight
        try:
            return super().fit(X, y, validation=validation)
        finally:
            del self._sample_weight

    def stages(self) -> list[Stage]:
        return [stages.codebook(self.prototypes_, metric=self.metric)]

    def prototype_distances(self, rows: Floats) -> Floats:
        return pairwise_distances(rows, self.prototypes_, self.metric)

    def is_translation_invariant(self) -> bool:
        return not self._spherical

    def working_bytes(self, rows: int, columns: int) -> int:
        unit_rows = 4 * rows * columns if self._spherical else 0
        return unit_rows + cell_sums.working_bytes(rows, columns)

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        X = frozen(unit_length(X)) if self._spherical else X
        weights = checked_weights(self._sample_weight, len(X))
        if weights is None or weights.all():
            yield from self._cluster(X, weights)
        else:
            yield from self._cluster(frozen(X[weights > 0]), weights[weights > 0])
            self.labels_ = nearest(X, self.prototypes_).units

    @property
    def _spherical(self) -> bool:
        return self.metric == "cosine"

    def _cluster(self, X: Floats, weights: Floats | None) -> Iterator[Snapshot]:
        rng = self.random_generator()
        clusters = self.setting("n_clusters")
        choice: dict[str, Array] = {}
        starts: Iterator[Floats]
        if not isinstance(self.init, str):
            start = given_start(self.init, X.shape[1])
            count = 1
            starts = iter([unit_length(start) if self._spherical else start])
        elif clusters is None:
            start, choice = yield from self._choose_k(unweighted_sample(X, weights), rng)
            count, starts = 1, iter([start])
        else:
            rows = unweighted_sample(X, weights)
            require_rows(rows, clusters, "clusters")
            draw = plusplus_start if self.init == "k-means++" else random_start
            count = self.setting("n_init") or (10 if self.init == "random" else 1)
            starts = (draw(rows, clusters, rng) for _ in range(count))
        best: tuple[float, Snapshot] | None = None
        step, floor = 0, 0.8 if choice else 0.0
        for attempt, start in enumerate(starts):
            lloyd = Lloyd(X, start, weights=weights, spherical=self._spherical)
            for snapshot in self._iterate(lloyd):
                progress = floor + (1 - floor) * (attempt + snapshot.progress) / count
                arrays = {**snapshot.arrays, **choice}
                last = replace(
                    snapshot, step=step + snapshot.step, progress=progress, arrays=arrays
                )
                if best is None:
                    self._keep(lloyd, snapshot)
                yield last
            if best is None or last.metrics["within"] < best[0]:
                best = last.metrics["within"], last
                self._keep(lloyd, snapshot)
            step = last.step + 1
        if count > 1 and best is not None:
            kept = best[1].with_parts(KeptStep(best[1].step))
            yield replace(kept, step=step, progress=1, phase="best start")

    def _iterate(self, lloyd: Lloyd) -> Iterator[Snapshot]:
        last = self._snapshot(lloyd.centres, 0, "start", "assign").with_parts(Assignment.none())
        yield last
        for iteration, phase, following in lloyd.half_steps(self.max_iter, self.tol):
            if not self.watched and following:
                continue
            if phase != "search":
                within, between = lloyd.scatters()
                assert last.prototypes is not None
                last = replace(
                    last,
                    step=iteration,
                    progress=max(last.progress, self._progress(lloyd, iteration))
                    if following
                    else 1,
                    phase=phase,
                    next_phase=following,
                    prototypes=lloyd.centres,
                    metrics={"within": within, "between": between, "total": lloyd.total},
                    arrays=Assignment(last.prototypes).arrays() if phase == "recentre" else {},
                )
            yield last

    def _snapshot(self, centres: Floats, progress: float, phase: str, following: str) -> Snapshot:
        return Snapshot(
            step=0,
            progress=progress,
            phase=phase,
            next_phase=following,
            prototypes=centres,
            stage_kind=stages.CODEBOOK_KINDS[self.metric],
        )

    def _progress(self, lloyd: Lloyd, iteration: int) -> float:
        """The centres' squared moves fall about as the inverse square of the iteration."""
        shift = lloyd.centre_shift
        estimate = 1
        if shift > 0:
            estimate = np.sqrt(self.tol * lloyd.variance / shift)
        return float(min(0.99, max(iteration / self.max_iter, estimate)))

    def _keep(self, lloyd: Lloyd, snapshot: Snapshot) -> None:
        self.prototypes_ = lloyd.centres
        self.labels_ = lloyd.units
        self.n_iter_ = snapshot.step
        self.within_, self.between_, self.total_ = (
            snapshot.metrics.get(name, np.nan) for name in ("within", "between", "total")
        )

    def _choose_k(
        self, X: Floats, rng: np.random.Generator
    ) -> Generator[Snapshot, None, tuple[Floats, dict[str, Array]]]:
        """Returns the centres of the best K, and the criteria of every K."""
        rows = frozen(X[sample_evenly(len(X), _ROWS_FOR_CHOICE)])
        search = ClusterCountSearch(rows, self.criterion, self.penalty, self._spherical)
        largest = max(1, min(self.max_clusters, len(X) - 1))
        for count in range(1, largest + 1):
            tried = search.attempt(count, max(3, self.setting("n_init") or 1), rng)
            self.prototypes_ = search.best()
            following = "take the best K"
            if count < largest:
                following = f"try K = {count + 1}"
            snapshot = self._snapshot(
                tried.centres, 0.8 * (count / largest) ** 2, "choose K", following
            )
            yield replace(snapshot, arrays=search.arrays())
        return self.prototypes_, search.arrays()
