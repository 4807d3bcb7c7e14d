"""Fuzzy k-means."""

from typing import Literal

from phonotope.arrays import Floats
from phonotope.plugin import Method, StageKind
from phonotope.plugin.params import param, parameters


@parameters
class FuzzyParams:
    n_clusters: int = param(8, "How many clusters.", low=1, high=4096)
    m: float | None = param(
        None,
        "Fuzziness: near 1 is k-means. Auto: 2, or less where that would merge the centres.",
        low=1.001,
        high=6,
    )
    init: Literal["k-means++", "random"] | Floats = param(
        "k-means++", "Start on rows drawn far apart, or at random."
    )
    max_iter: int = param(300, "The most iterations.", low=1)
    tol: float = param(
        1e-5,
        "Stop when the centres' squared moves add up to this share of a column's variance.",
        low=0,
        advanced=True,
    )
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


PLUGINS = (
    Method(
        name="fuzzy-kmeans",
        title="Fuzzy k-means",
        summary="Shares each row among all centres, by how near they are.",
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
