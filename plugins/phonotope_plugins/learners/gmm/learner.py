"""The Gaussian mixture, fitted by EM (Dempster, Laird and Rubin, JRSS B 39, 1977)."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    Assignment,
    Floats,
    Ints,
    KeptStep,
    Learner,
    Lloyd,
    Mixture,
    Points,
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
from phonotope_plugins.learners.gmm import GMMParams
from phonotope_plugins.learners.gmm.em import Gaussians, Moments, sum_moments
from phonotope_plugins.learners.gmm.stage import gaussians_stage

_ROWS_FOR_START = 50_000


class GMM(GMMParams, Learner):
    """`lower_bound_` is the mean log-likelihood at the last E step."""

    weights_: Floats
    means_ = Points()
    covariances_: Floats
    lower_bound_: float
    n_iter_: int
    converged_: bool

    def stages(self) -> list[Stage]:
        return [gaussians_stage(Gaussians(self.weights_, self.means_, self.covariances_))]

    def working_bytes(self, rows: int, columns: int) -> int:
        if self.covariance_type == "full":
            covariance_size = columns**2
        else:
            covariance_size = columns
        return 16 * rows + 128 * self.n_components * covariance_size

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n, components) responsibilities."""
        return np.asarray(self.analyse(X, memberships=True).memberships)

    def score_samples(self, X: ArrayLike) -> Floats:
        """(n,) log-likelihoods, in nats."""
        return self.analyse(X).extra["log_likelihood"]

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The mean log-likelihood."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion; lower is better."""
        log_likelihoods = self.score_samples(X)
        return self._bic(float(log_likelihoods.sum(dtype=np.float64)), len(log_likelihoods))

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        rng = self.random_generator()
        count = 1
        step = 0
        ends = []
        if isinstance(self.init, str):
            count = self.setting("n_init") or (10 if self.init == "random" else 1)
        for attempt in range(count):
            for snapshot in self._iterate(X, self._start(X, rng)):
                progress = (attempt + snapshot.progress) / count
                yield (last := replace(snapshot, step=step + snapshot.step, progress=progress))
            ends.append((self.lower_bound_, last, dict(vars(self))))
            step = last.step + 1
        if count > 1:
            _, best, state = max(ends, key=lambda end: end[0])
            vars(self).update(state)
            kept = best.with_parts(KeptStep(best.step))
            yield replace(kept, step=step, progress=1, phase="best start")

    def _start(self, X: Floats, rng: np.random.Generator) -> Gaussians:
        """Weights and covariances are those of the first means' cells."""
        rows = X[sample_evenly(len(X), max(_ROWS_FOR_START, 40 * self.n_components))]
        if not isinstance(self.init, str):
            means = given_start(self.init, X.shape[1])
        else:
            require_rows(X, self.n_components, "Gaussians")
            if self.init == "random":
                means = random_start(X, self.n_components, rng)
            else:
                means = Lloyd(rows, plusplus_start(rows, self.n_components, rng)).run(30).centres
        spread = float(rows.var(axis=0).mean()) or 1.0
        even = np.ones(len(means))
        narrow = Gaussians(even / len(means), means.astype(np.float64), 1e-8 * spread * even)
        moments = narrow.expect(rows, full=self.covariance_type == "full")
        cells = narrow.maximise(moments, self.covariance_type, self.reg_covar)
        # A cell with no rows has no spread of its own, and could never gain a row.
        empty = moments.counts < 0.5
        cells.covariances[empty] = np.average(cells.covariances, 0, cells.weights)
        weights = np.maximum(moments.counts, 1)
        return Gaussians(weights / weights.sum(), narrow.means, cells.covariances)

    def _iterate(self, X: Floats, mixture: Gaussians) -> Iterator[Snapshot]:
        self.lower_bound_ = -np.inf
        self.n_iter_ = 0
        self.converged_ = False
        current = self._keep(mixture, 0, "start")
        yield (last := current.with_parts(Assignment.none()))
        while not self.converged_ and self.n_iter_ < self.max_iter:
            moments = yield from self._expect(X, mixture, last)
            gain = abs(moments.log_likelihood / len(X) - self.lower_bound_)
            self.lower_bound_, self.converged_ = moments.log_likelihood / len(X), gain < self.tol
            bic = self._bic(moments.log_likelihood, len(X))
            metrics = {"log_likelihood": self.lower_bound_, "bic": bic}
            yield replace(current, phase="E", next_phase="M", metrics=metrics)
            assignment = Assignment(self.prototypes_, mixture.weights, mixture.covariances)
            mixture = mixture.maximise(moments, self.covariance_type, self.reg_covar)
            self.n_iter_ += 1
            estimate = max(
                last.progress, self.n_iter_ / self.max_iter, (self.tol / (gain or 1)) ** 0.5
            )
            current = self._keep(mixture, min(0.99, estimate), "M")
            yield (last := current.with_parts(assignment))
        # The responsibilities follow from the model, so showing the last ones needs no pass.
        yield replace(current, progress=1, phase="E", next_phase="")

    def _expect(
        self, X: Floats, mixture: Gaussians, last: Snapshot
    ) -> Generator[Snapshot, None, Moments]:
        parts: list[Moments] = []
        for slab in slabs(len(X), mixture.cost):
            if slab.start:
                yield last
            parts = [
                sum_moments([*parts, mixture.expect(X[slab], full=self.covariance_type == "full")])
            ]
        return parts[0]

    def _keep(self, mixture: Gaussians, progress: float, phase: str) -> Snapshot:
        self.weights_, self.means_ = mixture.weights, mixture.means
        self.covariances_ = mixture.covariances
        self.prototypes_ = mixture.means.astype(np.float32)
        return Snapshot(
            step=self.n_iter_,
            progress=progress,
            phase=phase,
            next_phase="E",
            prototypes=self.prototypes_,
            arrays=Mixture(mixture.weights, mixture.covariances).arrays(),
        )

    def _bic(self, log_likelihood: float, rows: int) -> float:
        count, d = self.means_.shape
        spread = {"full": d * (d + 1) // 2, "diag": d, "spherical": 1}[self.covariance_type]
        return float((count * (spread + d + 1) - 1) * np.log(rows) - 2 * log_likelihood)
