"""The fitted mixture: a view of the rows for map and gate, basis functions, and their weights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phonotope.algorithms.network import Mixture, Network, softmax
from phonotope.arrays import Array, Floats, spread_rows
from phonotope_plugins.learners.mlp.stage import blockwise

ASLEEP = 0.005
"""An expert with a basis of its own is not asked about a row when its gate is below this."""


@dataclass(frozen=True, eq=False)
class View:
    """(row - origin) @ directions; with no directions, the rows are only moved."""

    origin: Floats
    directions: Floats

    def __call__(self, rows: Floats) -> Floats:
        moved = rows - self.origin
        return moved @ self.directions if self.directions.size else moved


@dataclass(frozen=True, eq=False)
class Basis:
    """Gaussians exp(-sharpness · distance²) around centres in a view."""

    view: View
    centres: Floats
    sharpness: Floats

    @classmethod
    def around(cls, view: View, centres: Floats, rows: Floats, variance: float | None) -> "Basis":
        """Unless it is given, the variance is a quarter of the rows' median squared distance."""
        seen = view(centres)
        if variance is None:
            gaps = (
                view(rows[spread_rows(len(rows), 256)])[:, None] - seen[spread_rows(len(seen), 32)]
            )
            variance = float(np.median(np.vecdot(gaps, gaps))) / 4 or 1.0
        return cls(view, seen, np.array(0.5 / variance, np.float32))

    def __call__(self, rows: Floats) -> Floats:
        seen = self.view(rows)
        scores: Floats = seen @ (2 * self.sharpness * self.centres.T)
        scores -= self.sharpness * np.vecdot(self.centres, self.centres)
        scores -= self.sharpness * np.vecdot(seen, seen)[:, None]
        # The floor keeps products normal numbers; subnormal ones are a hundred times slower.
        return np.exp(np.clip(scores, -35, 0, out=scores), out=scores)


@dataclass(frozen=True, eq=False)
class Experts:
    view: View
    bases: list[Basis]
    """One for each expert, or one that all share."""
    mixture: Mixture

    @property
    def shared(self) -> bool:
        return len(self.bases) == 1

    @property
    def parameters(self) -> int:
        """The numbers that supervised training sets; centres come from the map."""
        views = [self.view, *(each.view for each in self.bases if not self.shared)]
        return sum(each.size for each in (*self.mixture.arrays, *(v.directions for v in views)))

    def scores(self, expert: int, rows: Floats) -> Floats:
        weights, biases = self.mixture.experts.arrays
        return np.asarray(self.bases[expert](rows) @ weights[expert] + biases[expert])

    def posteriors(self, rows: Floats) -> Floats:
        return blockwise(self._posteriors, rows, 2048)

    def _posteriors(self, rows: Floats) -> Floats:
        gates = self.mixture.gates(self.view(rows))
        if self.shared:
            return self.mixture.posteriors(gates, self.bases[0](rows))
        found = np.zeros((len(rows), self.mixture.experts.arrays[0].shape[2]), np.float32)
        for expert, gate in enumerate(gates.T):
            awake = np.flatnonzero(gate > min(ASLEEP, 0.5 / len(self.bases)))
            found[awake] += gate[awake, None] * softmax(self.scores(expert, rows[awake]))
        found /= found.sum(axis=1, keepdims=True)
        return found

    def named(self) -> dict[str, Array]:
        return {
            "origin": self.view.origin,
            "directions": self.view.directions,
            "basis_origins": np.array([each.view.origin for each in self.bases]),
            "basis_directions": np.array([each.view.directions for each in self.bases]),
            "basis_centres": np.array([each.centres for each in self.bases]),
            "basis_sharpness": np.array([each.sharpness for each in self.bases]),
            **self.mixture.gate.named("gate"),
            **self.mixture.experts.named("experts"),
        }

    @classmethod
    def named_in(cls, arrays: Mapping[str, Array]) -> "Experts":
        parts = (arrays[f"basis_{n}"] for n in ("origins", "directions", "centres", "sharpness"))
        bases = [Basis(View(a, b), c, d) for a, b, c, d in zip(*parts, strict=True)]
        mixture = Mixture(Network.named_in(arrays, "gate"), Network.named_in(arrays, "experts"))
        return cls(View(arrays["origin"], arrays["directions"]), bases, mixture)
