"""The gate: first the clusters' soft borders, then trained on the mixture's likelihood."""

from collections.abc import Iterator

import numpy as np

from phonotope.algorithms.descent import Adam
from phonotope.algorithms.network import (
    Network,
    drawn_gate,
    responsibilities,
    softmax,
)
from phonotope.arrays import Floats, Ints
from phonotope.kernels.search import nearest
from phonotope.kernels.threads import single_blas

_STEEPNESS = 3.0
_EPOCHS, _STEPS_PER_EPOCH, _RATE = 4, 10, 0.003


def border_gate(seen: Floats, centres: Floats, kind: str, rng: np.random.Generator) -> Network:
    """A softmax of minus the squared distances to the centres, which is linear in the row."""
    steep = _STEEPNESS / (float(nearest(seen, centres).distances.mean()) or 1.0)
    weights, biases = 2 * steep * centres.T[None], -steep * np.vecdot(centres, centres)[None, None]
    if kind != "mlp":
        return Network([weights.copy(), biases])
    # Hidden units that never fall to zero pass the linear gate on; the drawn ones start silent.
    hidden = drawn_gate(kind, seen.shape[1], len(centres), rng).arrays
    lift = np.float32(np.abs(seen @ weights + biases).max())
    return Network(
        [
            np.concatenate([weights, hidden[0] / (seen.std() or 1)], axis=2),
            np.concatenate([biases + lift, hidden[1]], axis=2),
            np.concatenate([np.eye(len(centres), dtype="f4")[None], 0 * hidden[2]], axis=1),
            hidden[3],
        ]
    )


def best_sharpness(gates: Floats, scores: Floats, y: Ints) -> float:
    """The factor on (experts, rows, classes) scores under which the true classes are likeliest."""

    def loss(factor: float) -> float:
        return responsibilities(gates, true_shares(factor * scores, y))[1]

    return float(min((3, 5, 7, 9, 11, 14, 18), key=loss))


def true_shares(scores: Floats, y: Ints) -> Floats:
    """(rows, experts): each expert's probability of the row's class."""
    return softmax(scores)[:, np.arange(len(y)), y].T


def train_gate(gate: Network, seen: Floats, likelihoods: Floats) -> Iterator[float]:
    """With the experts fixed; yields the mean loss after each epoch."""
    adam = Adam(gate.arrays, _EPOCHS * _STEPS_PER_EPOCH, _RATE, 0)
    for _ in range(_EPOCHS):
        with single_blas():
            for _ in range(_STEPS_PER_EPOCH):
                values = gate.layers(seen)
                gates = softmax(values[-1])[0]
                shares, loss = responsibilities(gates, likelihoods)
                adam.step(gate.gradient(values, (gates - shares)[None]))
        yield loss / len(seen)
