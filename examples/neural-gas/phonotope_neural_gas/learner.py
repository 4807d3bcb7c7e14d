"""Batch neural gas (Cottrell et al., Neural Networks 19, 2006), by Mahalanobis distance."""

import numpy as np

from phonotope.plugin import Learner, Snapshot, Stage
from phonotope_neural_gas import Settings
from phonotope_neural_gas.chart import Reach
from phonotope_neural_gas.stage import BLOCK, squared_distances


class NeuralGas(Settings, Learner):
    def stages(self):
        arrays = {"prototypes": self.prototypes_, "whitening": self.whitening_}
        return [Stage("mahalanobis-codebook", arrays | Reach(self.reach_).arrays())]

    def train(self, X, y, validation):
        count, random = self.n_clusters, self.random_generator()
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(X.T, ddof=0)))
        self.whitening_ = axes / np.sqrt(np.maximum(variances, 1e-6 * variances.max() or 1))
        self.prototypes_ = X[random.choice(len(X), count, replace=len(X) < count)]
        for epoch, reach in enumerate(np.geomspace(self.reach, 0.05, self.epochs), 1):
            sums, weights = np.zeros(self.prototypes_.shape), np.zeros((count, 1))
            for start in range(0, len(X), BLOCK):
                rows = X[start : start + BLOCK]
                distances = squared_distances(rows, self.prototypes_, self.whitening_)
                pulls = np.exp(-distances.argsort().argsort() / reach)
                sums += pulls.T @ rows
                weights += pulls.sum(axis=0)[:, None]
            # A new array each time: a snapshot must not change once it is yielded.
            moved = self.prototypes_.astype(float)
            np.divide(sums, weights, out=moved, where=weights > 1e-200)
            self.prototypes_, self.reach_ = moved.astype(np.float32), reach
            yield Snapshot(
                step=epoch,
                progress=epoch / self.epochs,
                phase="Epoch",
                prototypes=self.prototypes_,
                metrics={"quantization_error": -self.score(X)},
                # With these two, charts find each row's winner by our distance during training.
                stage_kind="mahalanobis-codebook",
                arrays={"whitening": self.whitening_} | Reach(reach).arrays(),
            )
