"""Batch neural gas."""

import numpy as np

from phonotope.plugin import Learner, Snapshot
from phonotope_neural_gas import Settings


class NeuralGas(Settings, Learner):
    def train(self, X, y, validation):
        count, random = self.n_clusters, np.random.default_rng(self.random_state)
        centre = X.mean(axis=0)  # Distances are taken around it, or float32 would cancel.
        self.prototypes_ = X[random.choice(len(X), count, replace=len(X) < count)]
        for epoch, reach in enumerate(np.geomspace(self.reach, 0.05, self.epochs), 1):
            points = self.prototypes_ - centre
            sums, weights = np.zeros(points.shape), np.zeros((count, 1))
            for start in range(0, len(X), 4096):
                rows = X[start : start + 4096] - centre
                distances = (points**2).sum(axis=1) - 2 * rows @ points.T
                pulls = np.exp(-distances.argsort().argsort() / reach)
                sums += pulls.T @ rows
                weights += pulls.sum(axis=0)[:, None]
            # A new array each time: a snapshot must not change once it is yielded.
            moved = np.divide(sums, weights, out=points.astype(float), where=weights > 1e-200)
            self.prototypes_ = (moved + centre).astype(np.float32)
            yield Snapshot(
                step=epoch,
                progress=epoch / self.epochs,
                phase="Epoch",
                prototypes=self.prototypes_,
                metrics={"quantization_error": -self.score(X)},
            )
