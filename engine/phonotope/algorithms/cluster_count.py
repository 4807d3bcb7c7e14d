"""Chooses K, for rows or for the units of a trained map."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from phonotope.algorithms import metrics
from phonotope.algorithms.kmeans_plusplus import plusplus_start
from phonotope.algorithms.lloyd import Lloyd
from phonotope.arrays import Array, Floats
from phonotope.errors import InputError
from phonotope.kernels.search import nearest


@dataclass
class Choice:
    """The criteria of each K tried so far."""

    X: Floats
    penalty: float = 1.0
    centres: list[Floats] = field(default_factory=list)
    criteria: dict[str, list[float]] = field(
        default_factory=lambda: {"davies-bouldin": [], "schwarz": []}
    )

    def attempt(self, count: int, starts: int, rng: np.random.Generator) -> Lloyd:
        runs = (Lloyd(self.X, plusplus_start(self.X, count, rng)).run(100) for _ in range(starts))
        best = min(runs, key=lambda run: run.scatters()[0])
        found = nearest(self.X, best.centres)
        index = metrics.davies_bouldin(best.centres, found.units, found.distances)
        # λ·d is the penalty times the variance summed over the columns.
        cost = self.penalty * best.total / len(self.X) * count * np.log(len(self.X))
        self.centres.append(best.centres)
        self.criteria["davies-bouldin"].append(index)
        self.criteria["schwarz"].append(best.scatters()[0] + cost)
        return best

    def best(self, criterion: str) -> Floats:
        return self.centres[int(np.nan_to_num(self.criteria[criterion], nan=np.inf).argmin())]

    def arrays(self) -> dict[str, Array]:
        named = {
            f"choice_{name.replace('-', '_')}": np.array(v) for name, v in self.criteria.items()
        }
        return {"choice_k": np.array([len(each) for each in self.centres]), **named}


def cluster_units(
    prototypes: Floats, ks: Iterable[int], rng: np.random.Generator | None = None
) -> dict[str, Array]:
    """Two-stage clustering: `unit_clusters` for the K with the lowest Davies–Bouldin index.

    `cluster_centres`, and each K's criteria under `choice_...`, come with it.
    """
    choice, rng = Choice(prototypes), rng or np.random.default_rng(0)
    for count in ks:
        if count < max(len(prototypes), 2):
            choice.attempt(count, 3, rng)
    if not choice.centres:
        raise InputError(f"A map of {len(prototypes)} units is too small for that many clusters.")
    centres = choice.best("davies-bouldin")
    found = {"unit_clusters": nearest(prototypes, centres).units, "cluster_centres": centres}
    return found | choice.arrays()
