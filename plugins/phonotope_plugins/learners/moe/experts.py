"""The fitted mixture: a projection for map and gate, basis functions, and their weights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phonotope.plugin import (
    Array,
    Floats,
    GatedMixture,
    Projection,
    blockwise,
    sample_evenly,
    softmax,
)

_MIN_GATE = 0.005


@dataclass(frozen=True, eq=False)
class Basis:
    """Gaussians exp(-gamma · distance²) around (centres, components) points after a projection."""

    projection: Projection
    centres: Floats
    gamma: Floats

    @classmethod
    def around(
        cls, projection: Projection, centres: Floats, rows: Floats, variance: float | None
    ) -> "Basis":
        """Unless it is given, the variance is a quarter of the rows' median squared distance."""
        projected = projection(centres)
        if variance is None:
            sample = projection(rows[sample_evenly(len(rows), 256)])
            gaps = sample[:, None] - projected[sample_evenly(len(projected), 32)]
            variance = float(np.median(np.vecdot(gaps, gaps))) / 4 or 1.0
        return cls(projection, projected, np.array(0.5 / variance, np.float32))

    def __call__(self, rows: Floats) -> Floats:
        """(n, centres) activations for (n, d) rows."""
        return self.activations(self.projection(rows))

    def activations(self, projected: Floats) -> Floats:
        """The same for rows that are already projected."""
        scores: Floats = projected @ (2 * self.gamma * self.centres.T)
        scores -= self.gamma * np.vecdot(self.centres, self.centres)
        scores -= self.gamma * np.vecdot(projected, projected)[:, None]
        # The floor avoids subnormal products, which are a hundred times slower.
        return np.exp(np.clip(scores, -35, 0, out=scores), out=scores)


@dataclass(frozen=True, eq=False)
class Experts:
    projection: Projection
    """Into the space of the map and the gate."""
    bases: list[Basis]
    """One for each expert, or one that all share."""
    mixture: GatedMixture

    @property
    def shared(self) -> bool:
        return len(self.bases) == 1

    @property
    def min_gate(self) -> float:
        """An expert with a basis of its own is skipped for a row whose gate is below this."""
        return min(_MIN_GATE, 0.5 / len(self.bases))

    @property
    def parameters(self) -> int:
        """How many numbers supervised training sets, apart from the centres."""
        if self.shared:
            per_expert = []
        else:
            per_expert = [basis.projection for basis in self.bases]
        directions = [projection.directions for projection in (self.projection, *per_expert)]
        return sum(array.size for array in (*self.mixture.arrays, *directions))

    def gates(self, rows: Floats) -> Floats:
        """(n, experts) weights for (n, d) rows."""
        return self.mixture.gates(self.projection(rows))

    def logits(self, expert: int, rows: Floats) -> Floats:
        """(n, classes), of an expert with a basis of its own."""
        weights, biases = self.mixture.experts.arrays
        return np.asarray(self.bases[expert](rows) @ weights[expert] + biases[expert])

    def posteriors(self, rows: Floats) -> Floats:
        """(n, classes)."""
        return blockwise(self._posteriors, rows, 2048)

    def _posteriors(self, rows: Floats) -> Floats:
        gates = self.gates(rows)
        if self.shared:
            return self.mixture.posteriors(gates, self.bases[0](rows))
        total = np.zeros((len(rows), self.mixture.experts.arrays[0].shape[2]), np.float32)
        for expert, gate in enumerate(gates.T):
            active = np.flatnonzero(gate > self.min_gate)
            total[active] += gate[active, None] * softmax(self.logits(expert, rows[active]))
        total /= total.sum(axis=1, keepdims=True)
        return total

    def gate_arrays(self) -> dict[str, Array]:
        """Copies of the arrays that `gates` uses."""
        origin = self.projection.origin
        directions = self.projection.directions.copy()
        return {"origin": origin, "directions": directions, **self.mixture.gate.to_arrays("gate")}

    def to_arrays(self) -> dict[str, Array]:
        return {
            **self.gate_arrays(),
            "basis_origins": np.array([basis.projection.origin for basis in self.bases]),
            "basis_directions": np.array([basis.projection.directions for basis in self.bases]),
            "basis_centres": np.array([basis.centres for basis in self.bases]),
            "basis_sharpness": np.array([basis.gamma for basis in self.bases]),
            **self.mixture.experts.to_arrays("experts"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Experts":
        parts = (arrays[f"basis_{n}"] for n in ("origins", "directions", "centres", "sharpness"))
        bases = [
            Basis(Projection(origin, directions), centres, gamma)
            for origin, directions, centres, gamma in zip(*parts, strict=True)
        ]
        projection = Projection(arrays["origin"], arrays["directions"])
        return cls(projection, bases, GatedMixture.from_arrays(arrays))
