"""Chooses K, for rows or for the units of a trained map.

The criteria are those of Davies and Bouldin (IEEE PAMI 1, 1979) and of Schwarz (Annals of
Statistics 6, 1978). Clustering a map follows Vesanto and Alhoniemi (IEEE TNN 11, 2000).
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from phonotope.base.arrays import Array, Floats
from phonotope.errors import InputError
from phonotope.numerics import metrics
from phonotope.numerics.kmeans_plusplus import plusplus_start
from phonotope.numerics.lloyd import Lloyd
from phonotope.numerics.search.nearest import nearest


@dataclass
class ClusterCountSearch:
    """The centres and both criteria of each K tried so far on (n, d) rows."""

    X: Floats
    criterion: str = "davies-bouldin"
    penalty: float = 1.0
    spherical: bool = False
    centres: list[Floats] = field(default_factory=list)
    criteria: dict[str, list[float]] = field(
        default_factory=lambda: {"davies-bouldin": [], "schwarz": []}
    )

    def attempt(self, count: int, starts: int, rng: np.random.Generator) -> Lloyd:
        """The best of `starts` runs of k-means with `count` clusters."""
        runs = (
            Lloyd(self.X, plusplus_start(self.X, count, rng), spherical=self.spherical).run(100)
            for _ in range(starts)
        )
        best = min(runs, key=lambda run: run.scatters()[0])
        winners = nearest(self.X, best.centres)
        index = metrics.davies_bouldin(best.centres, winners.units, winners.distances)
        # λ·d is the penalty times the variance summed over the columns.
        cost = self.penalty * best.total / len(self.X) * count * np.log(len(self.X))
        self.centres.append(best.centres)
        self.criteria["davies-bouldin"].append(index)
        self.criteria["schwarz"].append(best.scatters()[0] + cost)
        return best

    def best(self) -> Floats:
        """The (K, d) centres with the lowest criterion."""
        return self.centres[int(np.nan_to_num(self.criteria[self.criterion], nan=np.inf).argmin())]

    def arrays(self) -> dict[str, Array]:
        """The fields of the snapshot part ClusterCountChoice."""
        return {
            "choice_k": np.array([len(centre) for centre in self.centres]),
            "choice_davies_bouldin": np.array(self.criteria["davies-bouldin"]),
            "choice_schwarz": np.array(self.criteria["schwarz"]),
            "choice_criterion": np.array(self.criterion),
        }


def cluster_units(
    prototypes: Floats, ks: Iterable[int], rng: np.random.Generator | None = None
) -> dict[str, Array]:
    """Two-stage clustering: `unit_clusters` for the K with the lowest Davies–Bouldin index.

    `cluster_centres`, and each K's criteria under `choice_...`, come with it.
    """
    search = ClusterCountSearch(prototypes)
    rng = rng or np.random.default_rng(0)
    for count in ks:
        if count < max(len(prototypes), 2):
            search.attempt(count, 3, rng)
    if not search.centres:
        raise InputError(f"A map of {len(prototypes)} units is too small for that many clusters.")
    centres = search.best()
    arrays = {"unit_clusters": nearest(prototypes, centres).units, "cluster_centres": centres}
    return arrays | search.arrays()
