"""k-means, with a choice of K."""

from typing import Literal

from phonotope.arrays import Floats
from phonotope.plugin import Method
from phonotope.plugin.params import param, parameters


@parameters
class KMeansParams:
    n_clusters: int | None = param(
        8, "How many clusters. Auto: the best by the criterion.", low=1, high=65_536
    )
    init: Literal["k-means++", "random"] | Floats = param(
        "k-means++", "Start on rows drawn far apart, or at random."
    )
    n_init: int = param(1, "Starts to try; the lowest W is kept.", low=1, high=1000)
    max_iter: int = param(300, "The most iterations of one start.", low=1)
    tol: float = param(
        1e-4,
        "Stop when the centres' squared moves add up to this share of a column's variance.",
        low=0,
        advanced=True,
    )
    criterion: Literal["davies-bouldin", "schwarz"] = param(
        "davies-bouldin", "What chooses K when n_clusters is auto."
    )
    max_clusters: int = param(12, "The largest K tried when n_clusters is auto.", low=2, high=1024)
    penalty: float = param(
        1.0,
        "λ of the Schwarz criterion W + λ·d·K·log N, in mean column variances.",
        low=0,
        advanced=True,
    )
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


PLUGINS = (
    Method(
        name="kmeans",
        title="k-means",
        summary="Assigns each row to its nearest centre, then moves each centre to its rows' mean.",
        target="phonotope_plugins.learners.kmeans.learner:KMeans",
        declaration=KMeansParams,
    ),
)
