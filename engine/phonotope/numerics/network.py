"""Multilayer perceptrons, a gated mixture of them, and the gradient of its likelihood.

The mixture is that of Jacobs, Jordan, Nowlan and Hinton (1991), with a softmax in each expert.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints

GATE_HIDDEN = 40


def softmax(scores: Floats) -> Floats:
    """Over the last axis."""
    # The floor avoids subnormal numbers, which are a hundred times slower.
    values: Floats = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    values /= values.sum(axis=-1, keepdims=True)
    return values


@dataclass(frozen=True, eq=False)
class Network:
    """`count` networks of one shape on the same input, with ReLU hidden units."""

    arrays: list[Floats]
    """For each layer, (count, inputs, outputs) weights and then (count, 1, outputs) biases."""

    @classmethod
    def random(cls, count: int, sizes: Sequence[int], rng: np.random.Generator) -> "Network":
        """Glorot-style starting weights for layers of these `sizes`, the input first."""
        arrays: list[Floats] = []
        for inputs, outputs in pairwise(sizes):
            weights = rng.standard_normal((count, inputs, outputs), dtype=np.float32)
            arrays += [weights / (inputs + outputs) ** 0.5, np.zeros((count, 1, outputs), "f4")]
        return cls(arrays)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str) -> "Network":
        count = sum(key.startswith(f"{prefix}_") for key in arrays)
        return cls([arrays[f"{prefix}_{index}"] for index in range(count)])

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        """Copies of the arrays, named for a Stage."""
        return {f"{prefix}_{index}": array.copy() for index, array in enumerate(self.arrays)}

    def forward(self, rows: Floats, dropout: Floats | None = None) -> list[Floats]:
        """The input of each layer, then the (count, n, outputs) logits.

        `dropout` is an (n, hidden) mask that multiplies the hidden units.
        """
        values = [rows]
        for index in range(0, len(self.arrays), 2):
            if index:
                np.maximum(values[-1], 0, out=values[-1])
                if dropout is not None:
                    values[-1] *= dropout
            values.append(values[-1] @ self.arrays[index])
            values[-1] += self.arrays[index + 1]
        return values

    def probabilities(self, rows: Floats) -> Floats:
        """(count, n, outputs)."""
        return softmax(self.forward(rows)[-1])

    def backward(
        self, values: list[Floats], errors: Floats, dropout: Floats | None = None
    ) -> list[Floats]:
        """The gradient for each of `arrays`, from `forward`'s values and that for the logits."""
        gradients: list[Floats] = []
        for layer in reversed(range(len(values) - 1)):
            gradients[:0] = values[layer].mT @ errors, errors.sum(axis=1, keepdims=True)
            if layer:
                errors = errors @ self.arrays[2 * layer].mT
                errors *= values[layer] > 0
                if dropout is not None:
                    errors *= dropout
        return gradients

    def input_gradient(self, values: list[Floats], errors: Floats) -> Floats:
        """The (count, n, inputs) gradient for the input, without dropout."""
        for layer in reversed(range(len(values) - 1)):
            errors = errors @ self.arrays[2 * layer].mT
            if layer:
                errors *= values[layer] > 0
        return errors


def random_gate(kind: str, inputs: int, experts: int, rng: np.random.Generator) -> Network:
    """A linear gate, or for the kind "mlp" one with a hidden layer."""
    if kind == "mlp":
        sizes = [inputs, GATE_HIDDEN, experts]
    else:
        sizes = [inputs, experts]
    return Network.random(1, sizes, rng)


def responsibilities(gates: Floats, likelihoods: Floats) -> tuple[Floats, float]:
    """Each expert's posterior probability once a row's class is known, and -Σ log Σ g·p.

    All three arrays are (n, experts).
    """
    joint = gates * likelihoods
    total = joint.sum(axis=1, keepdims=True)
    return joint / total, -float(np.log(total).sum(dtype=np.float64))


@dataclass(frozen=True, eq=False)
class GatedMixture:
    """Gate and experts may have different inputs. A single expert has a gate without arrays."""

    gate: Network
    experts: Network

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "GatedMixture":
        return cls(Network.from_arrays(arrays, "gate"), Network.from_arrays(arrays, "experts"))

    def to_arrays(self) -> dict[str, Array]:
        return self.gate.to_arrays("gate") | self.experts.to_arrays("experts")

    @property
    def arrays(self) -> list[Floats]:
        return [*self.gate.arrays, *self.experts.arrays]

    def gates(self, rows: Floats) -> Floats:
        """(n, experts) weights that sum to 1 in each row."""
        return self.gate.probabilities(rows)[0] if self.gate.arrays else np.ones_like(rows[:, :1])

    def posteriors(self, gates: Floats, inputs: Floats) -> Floats:
        """(n, classes)."""
        return np.asarray(np.einsum("nk,knc->nc", gates, self.experts.probabilities(inputs)))

    def gradient(
        self, gate_inputs: Floats, inputs: Floats, y: Ints, dropout: Floats | None = None
    ) -> tuple[float, list[Floats]]:
        """The negative log-likelihood and its gradient for each of `arrays`, summed over rows."""
        rows = np.arange(len(y))
        values = self.experts.forward(inputs, dropout)
        errors = softmax(values[-1])
        gate_values = self.gate.forward(gate_inputs)
        if self.gate.arrays:
            gates = softmax(gate_values[-1])[0]
        else:
            gates = self.gates(gate_inputs)
        posterior, loss = responsibilities(gates, errors[:, rows, y].T)
        errors[:, rows, y] -= 1
        errors *= np.where(posterior > 1e-9, posterior, 0).T[:, :, None]
        gate_gradient = self.gate.backward(gate_values, (gates - posterior)[None])
        return loss, [*gate_gradient, *self.experts.backward(values, errors, dropout)]
