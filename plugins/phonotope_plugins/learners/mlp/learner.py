"""The perceptrons as estimators."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from phonotope.algorithms.descent import Descent, check
from phonotope.algorithms.drift import drifts
from phonotope.algorithms.network import Mixture, Network, drawn_gate
from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.plugin.learner import ProbabilisticClassifier, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope_plugins.learners.mlp import MixtureParams, MLPParams
from phonotope_plugins.learners.mlp.stage import posteriors

_POOL = 1 << 20


class _Pool:
    """Random stretches of one long draw; drawing afresh would cost more than the products."""

    def __init__(self, values: Floats, rng: np.random.Generator) -> None:
        self._values, self._rng = values.astype(np.float32), rng

    def take(self, *shape: int) -> Floats:
        size = int(np.prod(shape))
        if 2 * size > len(self._values):
            self._values = self._rng.permutation(np.resize(self._values, 2 * size))
        start = self._rng.integers(len(self._values) - size)
        return self._values[start : start + size].reshape(shape)


class MLP(MLPParams, ProbabilisticClassifier):
    mixture_: Mixture
    n_iter_: int

    def stages(self) -> list[Stage]:
        arrays = self.mixture_.gate.named("gate") | self.mixture_.experts.named("experts")
        return [Stage("perceptrons", arrays)]

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        rng, labels = np.random.default_rng(self.random_state), y
        self.mixture_ = mixture = self._drawn(X.shape[1], rng)
        size = min(_POOL, 16 * X.size)
        noise = _Pool(rng.standard_normal(size), rng)
        masks = _Pool((rng.random(size) >= self.dropout) / (1 - self.dropout), rng)
        deviations = X[spread_rows(len(X), 4000)].std(axis=0) * self._noise(*X.shape)

        offsets = drifts(X, y, self.drift, rng)

        def gradient(rows: Ints) -> list[Floats]:
            block = noise.take(len(rows), X.shape[1]) * deviations
            block += X[rows] + offsets[rng.integers(len(offsets), size=len(rows))]
            kept = masks.take(len(rows), self.hidden) if self.dropout else None
            return mixture.gradient(block, block, labels[rows], kept)[1]

        measure = partial(check, partial(posteriors, mixture), X, y)
        counted = {"parameters": np.array(sum(each.size for each in mixture.arrays))}
        yield Snapshot(step=0, progress=0, phase="start", next_phase="epoch", arrays=counted)
        descent = Descent(self, mixture.arrays, gradient, measure, len(X), rng)
        for self.n_iter_, done, found in descent:
            yield Snapshot(
                step=self.n_iter_,
                progress=done,
                phase="epoch",
                next_phase="epoch" if done < 1 else "",
                metrics=found,
                arrays=counted,
            )

    def _noise(self, rows: int, columns: int) -> float:
        """Few rows of many columns need the most; a narrow table would only be blurred."""
        usual = min(1.0, (20_000 / rows) ** 0.25) * min(1.0, columns / 351) ** 0.6
        return usual if self.noise is None else self.noise

    def _drawn(self, columns: int, rng: np.random.Generator) -> Mixture:
        sizes = [columns, self.hidden, len(self.classes_)]
        return Mixture(Network([]), Network.drawn(1, sizes, rng))


class MLPMixture(MixtureParams, MLP):
    def _drawn(self, columns: int, rng: np.random.Generator) -> Mixture:
        sizes = [columns, self.hidden, len(self.classes_)]
        gate = drawn_gate(self.gate, columns, self.n_experts, rng)
        return Mixture(gate, Network.drawn(self.n_experts, sizes, rng))
