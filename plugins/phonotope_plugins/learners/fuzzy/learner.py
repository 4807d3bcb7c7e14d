"""Fuzzy k-means as an estimator."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phonotope.algorithms.kmeans_plusplus import plusplus_start
from phonotope.algorithms.starts import given_start, random_start, require_rows
from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.kernels.threads import slabs
from phonotope.plugin.learner import Learner, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope_plugins.learners.fuzzy import FuzzyParams
from phonotope_plugins.learners.fuzzy.shares import weighted_sums
from phonotope_plugins.learners.som.start import Spread


def safe_fuzziness(X: Floats) -> float:
    """Well below 1 / (1 - 2λ), above which all centres are drawn to the data's mean.

    λ is the largest variance of the rows' directions from that mean.
    """
    rows = X[spread_rows(len(X), 4000)]
    rows = rows - rows.mean(axis=0)
    directions = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)
    largest = float(Spread(directions).variances[0])
    merging = 1 / (1 - 2 * largest) if largest < 0.5 else np.inf
    return round(float(np.clip(1 + 0.4 * (merging - 1), 1.01, 2)), 3)


class FuzzyKMeans(FuzzyParams, Learner):
    """`m_` is the fuzziness used, and `objective_` the last Σ uᵐ d²."""

    m_: float
    n_iter_: int
    objective_: float

    def stages(self) -> list[Stage]:
        return [Stage("fuzzy-codebook", {"prototypes": self.prototypes_}, {"m": self.m_})]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each row's memberships."""
        return np.asarray(self.analyse(X, memberships=True).memberships)

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        self.prototypes_, self.m_ = self._start(X), float(self.m or safe_fuzziness(X))
        enough = self.tol * float(X[spread_rows(len(X), 4000)].var(axis=0).mean())
        last = Snapshot(
            step=0,
            progress=0,
            phase="start",
            next_phase="share",
            prototypes=self.prototypes_,
            arrays={"fuzziness": np.array(self.m_)},
        )
        yield last
        for iteration in range(1, self.max_iter + 1):
            self.n_iter_ = iteration
            old, origin, parts = self.prototypes_, self.prototypes_.mean(axis=0), []
            for slab in slabs(len(X), 4 * old.size):
                if slab.start:
                    yield last
                parts.append(weighted_sums(X[slab], origin, old, self.m_))
            sums, weights, self.objective_ = (sum(each) for each in zip(*parts, strict=True))
            shown = {"objective": self.objective_}
            yield (last := replace(last, phase="share", next_phase="recentre", metrics=shown))
            means = origin + sums / np.maximum(weights, 1e-300)
            self.prototypes_ = np.where(weights > 0, means, old).astype(np.float32)
            shift = float(np.square(self.prototypes_ - old).sum())
            done = shift <= enough or self.n_iter_ == self.max_iter
            near = max(last.progress, self.n_iter_ / self.max_iter, (enough / (shift or 1)) ** 0.5)
            last = replace(
                last,
                step=self.n_iter_,
                progress=1 if done else min(0.99, near),
                phase="recentre",
                next_phase="" if done else "share",
                prototypes=self.prototypes_,
                metrics={},
            )
            yield last
            if done:
                return

    def _start(self, X: Floats) -> Floats:
        if not isinstance(self.init, str):
            return given_start(self.init, X.shape[1])
        require_rows(X, self.n_clusters, "clusters")
        draw = plusplus_start if self.init == "k-means++" else random_start
        return draw(X, self.n_clusters, np.random.default_rng(self.random_state))
