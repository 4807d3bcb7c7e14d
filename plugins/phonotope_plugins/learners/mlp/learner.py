"""The perceptrons as estimators."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from phonotope.plugin import (
    Descent,
    Floats,
    GatedMixture,
    Ints,
    Network,
    NoisyRows,
    ProbabilisticClassifier,
    RandomPool,
    Snapshot,
    Stage,
    Validation,
    VoiceVariation,
    default_epochs,
    default_noise,
    random_gate,
    require_memory,
    training_metrics,
)
from phonotope_plugins.learners.mlp import MixtureParams, MLPParams
from phonotope_plugins.learners.mlp.stage import posteriors


class MLP(MLPParams, ProbabilisticClassifier):
    """One hidden layer of ReLU units, trained on the cross-entropy with dropout and input noise."""

    mixture_: GatedMixture
    n_iter_: int

    def stages(self) -> list[Stage]:
        return [Stage("perceptrons", self.mixture_.to_arrays())]

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        rng = np.random.default_rng(self.random_state)
        labels = y
        self.mixture_ = mixture = self._start(X.shape[1], rng)
        if self.noise is None:
            noise = default_noise(*X.shape)
        else:
            noise = self.noise
        noisy = NoisyRows(X, VoiceVariation(X, y, self.drift).offsets(rng), noise, rng)
        active = rng.random(RandomPool.size_for(X)) >= self.dropout
        masks = RandomPool(active / (1 - self.dropout), rng)

        def gradient(rows: Ints) -> list[Floats]:
            batch = noisy(rows)
            dropout = None
            if self.dropout:
                dropout = masks.take(len(rows), self.hidden)
            return mixture.gradient(batch, batch, labels[rows], dropout)[1]

        measure = partial(training_metrics, partial(posteriors, mixture), X, y)
        arrays = {"parameters": np.array(sum(array.size for array in mixture.arrays))}
        yield Snapshot(step=0, progress=0, phase="start", next_phase="epoch", arrays=arrays)
        epochs = self.max_iter or default_epochs(len(X))
        descent = Descent(self, mixture.arrays, gradient, measure, y, rng, epochs)
        for self.n_iter_, fraction, metrics in descent:
            yield Snapshot(
                step=self.n_iter_,
                progress=fraction,
                phase="epoch",
                next_phase="epoch" if fraction < 1 else "",
                epoch=self.n_iter_,
                epochs=epochs,
                metrics=metrics,
                arrays=arrays,
            )

    def _start(self, columns: int, rng: np.random.Generator) -> GatedMixture:
        return GatedMixture(Network([]), self._experts(1, columns, rng))

    def _experts(self, count: int, columns: int, rng: np.random.Generator) -> Network:
        classes = len(self.classes_)
        # Weights, gradients and Adam's two moments; then the activations of 4,096 rows.
        values = 4 * self.hidden * (columns + classes) + 4096 * (self.hidden + 2 * classes)
        require_memory(4 * count * values, f"A network for {classes:,} classes")
        return Network.random(count, [columns, self.hidden, classes], rng)


class MLPMixture(MixtureParams, MLP):
    """Perceptrons and a gate, trained together on the mixture's likelihood."""

    def _start(self, columns: int, rng: np.random.Generator) -> GatedMixture:
        gate = random_gate(self.gate, columns, self.n_experts, rng)
        return GatedMixture(gate, self._experts(self.n_experts, columns, rng))
