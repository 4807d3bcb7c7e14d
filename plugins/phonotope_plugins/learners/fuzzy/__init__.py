"""Fuzzy k-means."""

from typing import Literal

from phonotope.plugin import Floats, Method, StageKind, param, parameters


@parameters
class FuzzyParams:
    n_clusters: int = param(
        8, "How many clusters.", title="Number of clusters", low=1, high=4096, length_of="init"
    )
    m: float | None = param(
        None,
        "Near 1 is k-means. Auto: 2, or less where that would merge the centres.",
        title="Fuzziness",
        low=1.001,
        high=6,
    )
    init: Literal["k-means++", "random"] | Floats = param(
        "k-means++", "Start on rows drawn far apart, or at random.", title="Start", advanced=True
    )
    max_iter: int = param(
        300, "The most iterations.", title="Iteration limit", low=1, advanced=True
    )
    tol: float = param(
        1e-5,
        "Stop when the centres' squared moves add up to this fraction of a column's variance.",
        title="Tolerance",
        low=0,
        advanced=True,
    )
    random_state: int | None = param(
        None, "The seed of all random choices.", title="Seed", low=0, advanced=True
    )


PLUGINS = (
    Method(
        name="fuzzy-kmeans",
        title="Fuzzy k-means",
        short_title="Fuzzy k-means",
        group="Clusters and codebooks",
        summary="Gives each row a membership in every cluster, by how near its centre is.",
        target=f"{__name__}.learner:FuzzyKMeans",
        declaration=FuzzyParams,
    ),
    StageKind(
        name="fuzzy-codebook",
        target=f"{__name__}.stage:run",
        hooks={"onnx": f"{__name__}.stage:onnx", "check": "phonotope.model.stages:check_codebook"},
        euclidean=True,
    ),
)
