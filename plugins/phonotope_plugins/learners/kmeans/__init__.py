"""k-means, with a choice of K."""

from typing import Literal

from phonotope.plugin import Floats, Method, param, parameters


@parameters
class KMeansParams:
    n_clusters: int | None = param(
        8,
        "How many clusters. Auto: the best by the criterion.",
        title="Number of clusters",
        low=1,
        high=65_536,
        length_of="init",
    )
    metric: Literal["euclidean", "cosine"] = param(
        "euclidean",
        "Cosine compares only the rows' directions (spherical k-means).",
        title="Distance",
    )
    init: Literal["k-means++", "random"] | Floats = param(
        "k-means++", "Start on rows drawn far apart, or at random.", title="Start", advanced=True
    )
    n_init: int | None = param(
        1,
        "Starts to try; the lowest W is kept. Auto: 10 random ones, or 1 by k-means++.",
        title="Number of starts",
        low=1,
        high=1000,
        advanced=True,
    )
    max_iter: int = param(
        300, "The most iterations of one start.", title="Iteration limit", low=1, advanced=True
    )
    tol: float = param(
        1e-4,
        "Stop when the centres' squared moves add up to this fraction of a column's variance.",
        title="Tolerance",
        low=0,
        advanced=True,
    )
    criterion: Literal["davies-bouldin", "schwarz"] = param(
        "davies-bouldin",
        "What chooses K when the number of clusters is Auto.",
        title="Criterion for K",
        only_if={"n_clusters": (None,)},
    )
    max_clusters: int = param(
        12,
        "The largest K tried when the number of clusters is Auto.",
        title="Largest K",
        low=2,
        high=1024,
        only_if={"n_clusters": (None,)},
    )
    penalty: float = param(
        1.0,
        "λ of the Schwarz criterion W + λ·d·K·log N, in mean column variances.",
        title="Schwarz penalty",
        low=0,
        advanced=True,
        only_if={"n_clusters": (None,), "criterion": ("schwarz",)},
    )
    random_state: int | None = param(
        None, "The seed of all random choices.", title="Seed", low=0, advanced=True
    )


PLUGINS = (
    Method(
        name="kmeans",
        title="k-means",
        short_title="k-means",
        group="Clusters and codebooks",
        summary="Assigns each row to its nearest centre, then moves each centre to its rows' mean.",
        target="phonotope_plugins.learners.kmeans.learner:KMeans",
        declaration=KMeansParams,
    ),
)
