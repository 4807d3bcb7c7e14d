"""The gate, which starts as a soft assignment to clusters and is trained by maximum likelihood."""

from collections.abc import Iterator

import numpy as np

from phonotope.plugin import (
    Adam,
    Floats,
    Ints,
    Network,
    nearest,
    random_gate,
    responsibilities,
    single_blas,
    softmax,
)

_STEEPNESS = 3.0
_EPOCHS = 4
_STEPS_PER_EPOCH = 10
_RATE = 0.003


def border_gate(rows: Floats, centres: Floats, kind: str, rng: np.random.Generator) -> Network:
    """A softmax of minus the squared distances to the centres, which is linear in the row.

    The (n, components) `rows` set its scale.
    """
    slope = _STEEPNESS / (float(nearest(rows, centres).distances.mean()) or 1.0)
    weights = 2 * slope * centres.T[None]
    biases = -slope * np.vecdot(centres, centres)[None, None]
    if kind != "mlp":
        return Network([weights.copy(), biases])
    # Hidden units that stay positive pass the linear gate on; the random ones start with no effect.
    hidden = random_gate(kind, rows.shape[1], len(centres), rng).arrays
    lift = np.float32(np.abs(rows @ weights + biases).max())
    layers = [
        np.concatenate([weights, hidden[0] / (rows.std() or 1)], axis=2),
        np.concatenate([biases + lift, hidden[1]], axis=2),
        np.concatenate([np.eye(len(centres), dtype="f4")[None], np.zeros_like(hidden[2])], axis=1),
        hidden[3],
    ]
    return Network([np.ascontiguousarray(layer) for layer in layers])


def best_logit_scale(gates: Floats, outputs: Floats, y: Ints) -> float:
    """The factor on (experts, n, classes) outputs under which the true classes are likeliest."""

    def loss(factor: float) -> float:
        return responsibilities(gates, likelihoods(factor * outputs, y))[1]

    return float(min((3, 5, 7, 9, 11, 14, 18), key=loss))


def likelihoods(logits: Floats, y: Ints) -> Floats:
    """(n, experts): each expert's probability of the row's class, from (experts, n, classes)."""
    return softmax(logits)[:, np.arange(len(y)), y].T


def train_gate(gate: Network, rows: Floats, expert_likelihoods: Floats) -> Iterator[float]:
    """With the experts fixed. Yields the mean negative log-likelihood of `rows` in each epoch."""
    adam = Adam(gate.arrays, _EPOCHS * _STEPS_PER_EPOCH, _RATE)
    for _ in range(_EPOCHS):
        with single_blas():
            for _ in range(_STEPS_PER_EPOCH):
                values = gate.forward(rows)
                gates = softmax(values[-1])[0]
                posterior, loss = responsibilities(gates, expert_likelihoods)
                adam.step(gate.backward(values, (gates - posterior)[None]))
        yield loss / len(rows)
