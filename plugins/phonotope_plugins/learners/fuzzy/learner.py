"""Fuzzy k-means (Bezdek, Pattern Recognition with Fuzzy Objective Function Algorithms, 1981)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    Assignment,
    CodebookLearner,
    Floats,
    Fuzziness,
    Ints,
    PrincipalAxes,
    Snapshot,
    Stage,
    Validation,
    given_start,
    plusplus_start,
    random_start,
    require_rows,
    sample_evenly,
    slabs,
)
from phonotope_plugins.learners.fuzzy import FuzzyParams
from phonotope_plugins.learners.fuzzy.memberships import weighted_sums


def safe_fuzziness(X: Floats) -> float:
    """An exponent m well below 1 / (1 - 2λ), above which all centres are drawn to the data's mean.

    λ is the largest variance of the rows' directions from that mean.
    """
    rows = X[sample_evenly(len(X), 4000)]
    rows = rows - rows.mean(axis=0)
    directions = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)
    largest = float(PrincipalAxes(directions).variances[0])
    merging = 1 / (1 - 2 * largest) if largest < 0.5 else np.inf
    return round(float(np.clip(1 + 0.4 * (merging - 1), 1.01, 2)), 3)


class FuzzyKMeans(FuzzyParams, CodebookLearner):
    """`m_` is the fuzziness used, and `objective_` the last Σ uᵐ d²."""

    m_: float
    n_iter_: int
    objective_: float

    def stages(self) -> list[Stage]:
        return [Stage("fuzzy-codebook", {"prototypes": self.prototypes_}, {"m": self.m_})]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n, clusters) memberships, which add up to 1 in each row."""
        return np.asarray(self.analyse(X, memberships=True).memberships)

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        self.prototypes_ = self._start(X)
        self.m_ = float(self.setting("m") or safe_fuzziness(X))
        threshold = self.tol * float(X[sample_evenly(len(X), 4000)].var(axis=0).mean())
        fuzziness = Fuzziness(self.m_).arrays()
        last = Snapshot(
            step=0,
            progress=0,
            phase="start",
            next_phase="assign",
            prototypes=self.prototypes_,
            arrays=fuzziness | Assignment.none().arrays(),
        )
        yield last
        for iteration in range(1, self.max_iter + 1):
            self.n_iter_ = iteration
            old = self.prototypes_
            origin = self.prototypes_.mean(axis=0)
            parts = []
            for slab in slabs(len(X), 4 * old.size):
                if slab.start:
                    yield last
                parts.append(weighted_sums(X[slab], origin, old, self.m_))
            sums, weights, self.objective_ = (
                sum(by_piece) for by_piece in zip(*parts, strict=True)
            )
            metrics = {"objective": self.objective_}
            yield replace(
                last, phase="assign", next_phase="recentre", metrics=metrics, arrays=fuzziness
            )
            means = origin + sums / np.maximum(weights, 1e-300)
            self.prototypes_ = np.where(weights > 0, means, old).astype(np.float32)
            shift = float(np.square(self.prototypes_ - old).sum())
            estimate = max(
                last.progress, iteration / self.max_iter, (threshold / (shift or 1)) ** 0.5
            )
            last = replace(
                last,
                step=iteration,
                progress=min(0.99, estimate),
                phase="recentre",
                prototypes=self.prototypes_,
                arrays=fuzziness | Assignment(old).arrays(),
            )
            yield last
            if shift <= threshold:
                break
        # The memberships follow from the centres, so showing the last ones needs no pass.
        yield replace(last, progress=1, phase="assign", next_phase="", arrays=fuzziness)

    def _start(self, X: Floats) -> Floats:
        if not isinstance(self.init, str):
            return given_start(self.init, X.shape[1])
        require_rows(X, self.n_clusters, "clusters")
        draw = plusplus_start if self.init == "k-means++" else random_start
        return draw(X, self.n_clusters, self.random_generator())
