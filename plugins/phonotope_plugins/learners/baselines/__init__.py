"""What any classifier has to beat."""

from phonotope.plugin import Method, StageKind
from phonotope.plugin.params import param, parameters


@parameters
class NeighboursParams:
    n_neighbors: int = param(5, "How many of the nearest training rows vote.", low=1, high=500)
    max_rows: int = param(50_000, "The most training rows kept; beyond, a sample.", low=1)


@parameters
class CommonestParams:
    """There is nothing to set."""


PLUGINS = (
    Method(
        name="knn",
        title="k nearest neighbours",
        summary="A baseline: the vote of the nearest training rows.",
        target=f"{__name__}.learner:Neighbours",
        declaration=NeighboursParams,
        supervised=True,
        baseline=True,
    ),
    Method(
        name="commonest",
        title="Commonest class",
        summary="A baseline: always the class with the most training rows.",
        target=f"{__name__}.learner:Commonest",
        declaration=CommonestParams,
        supervised=True,
        baseline=True,
    ),
    StageKind(name="neighbours", target=f"{__name__}.stage:run_neighbours"),
    StageKind(name="constant", target=f"{__name__}.stage:run_constant"),
)
