"""Stacks of perceptrons, a gate over them, and the gradient of the mixture's likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phonotope.arrays import Array, Floats, Ints
from phonotope.plugin.onnx_graph import Graph

GATE_HIDDEN = 40


def softmax(scores: Floats) -> Floats:
    # The floor keeps the shares normal numbers; subnormal ones are a hundred times slower.
    shares: Floats = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True, eq=False)
class Network:
    """`count` networks of one shape on the same input, with rectified hidden units."""

    arrays: list[Floats]
    """For each layer, (count, inputs, outputs) weights and then (count, 1, outputs) biases."""

    @classmethod
    def drawn(cls, count: int, sizes: Sequence[int], rng: np.random.Generator) -> "Network":
        arrays: list[Floats] = []
        for inputs, outputs in pairwise(sizes):
            weights = rng.standard_normal((count, inputs, outputs), dtype=np.float32)
            arrays += [weights / (inputs + outputs) ** 0.5, np.zeros((count, 1, outputs), "f4")]
        return cls(arrays)

    @classmethod
    def named_in(cls, arrays: Mapping[str, Array], name: str) -> "Network":
        count = sum(key.startswith(f"{name}_") for key in arrays)
        return cls([arrays[f"{name}_{place}"] for place in range(count)])

    def named(self, name: str) -> dict[str, Array]:
        return {f"{name}_{place}": array.copy() for place, array in enumerate(self.arrays)}

    def layers(self, rows: Floats, kept: Floats | None = None) -> list[Floats]:
        """The input of each layer, then the (count, rows, outputs) scores. `kept` is dropout's."""
        values = [rows]
        for place in range(0, len(self.arrays), 2):
            if place:
                np.maximum(values[-1], 0, out=values[-1])
                if kept is not None:
                    values[-1] *= kept
            values.append(values[-1] @ self.arrays[place])
            values[-1] += self.arrays[place + 1]
        return values

    def shares(self, rows: Floats) -> Floats:
        return softmax(self.layers(rows)[-1])

    def gradient(
        self, values: list[Floats], errors: Floats, kept: Floats | None = None
    ) -> list[Floats]:
        """Of a loss whose gradient in the scores is `errors`, in the order of `arrays`."""
        found: list[Floats] = []
        for layer in reversed(range(len(values) - 1)):
            found[:0] = values[layer].mT @ errors, errors.sum(axis=1, keepdims=True)
            if layer:
                errors = errors @ self.arrays[2 * layer].mT
                errors *= (values[layer] > 0) if kept is None else (values[layer] > 0) * kept
        return found

    def onnx(self, graph: Graph, rows: str) -> str:
        """`shares`, as nodes."""
        for place in range(0, len(self.arrays), 2):
            rows = graph.op("MatMul", graph.op("Relu", rows) if place else rows, self.arrays[place])
            rows = graph.op("Add", rows, self.arrays[place + 1])
        return graph.op("Softmax", rows, axis=2)


def drawn_gate(kind: str, inputs: int, experts: int, rng: np.random.Generator) -> Network:
    return Network.drawn(1, [inputs, *[GATE_HIDDEN] * (kind == "mlp"), experts], rng)


def responsibilities(gates: Floats, likelihoods: Floats) -> tuple[Floats, float]:
    """Each expert's share of each row once its class is known, and -Σ log Σ g·p."""
    joint = gates * likelihoods
    whole = joint.sum(axis=1, keepdims=True)
    return joint / whole, -float(np.log(whole).sum(dtype=np.float64))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gate and experts may see different inputs. A sole expert has a gate without arrays."""

    gate: Network
    experts: Network

    @property
    def arrays(self) -> list[Floats]:
        return [*self.gate.arrays, *self.experts.arrays]

    def gates(self, rows: Floats) -> Floats:
        return self.gate.shares(rows)[0] if self.gate.arrays else np.ones_like(rows[:, :1])

    def posteriors(self, gates: Floats, inputs: Floats) -> Floats:
        return np.asarray(np.einsum("nk,knc->nc", gates, self.experts.shares(inputs)))

    def gradient(
        self, rows: Floats, inputs: Floats, y: Ints, kept: Floats | None = None
    ) -> tuple[float, list[Floats]]:
        """The loss and its gradient, both summed over the rows."""
        each, values = np.arange(len(y)), self.experts.layers(inputs, kept)
        errors, gated = softmax(values[-1]), self.gate.layers(rows)
        gates = softmax(gated[-1])[0] if self.gate.arrays else np.ones_like(rows[:, :1])
        shares, loss = responsibilities(gates, errors[:, each, y].T)
        errors[:, each, y] -= 1
        errors *= np.where(shares > 1e-9, shares, 0).T[:, :, None]
        of_gate = self.gate.gradient(gated, (gates - shares)[None])
        return loss, [*of_gate, *self.experts.gradient(values, errors, kept)]


def onnx_mixed(graph: Graph, gates: str | None, outputs: str) -> None:
    """Set the posteriors from (rows, experts) gates and (experts, rows, classes) outputs."""
    if gates is not None:
        outputs = graph.op("Mul", outputs, graph.op("Unsqueeze", graph.op("Transpose", gates), [2]))
    posteriors = graph.outputs["posteriors"] = graph.op("ReduceSum", outputs, [0], keepdims=0)
    graph.outputs["labels"] = graph.op("ArgMax", posteriors, axis=1, keepdims=0)
