"""What any classifier has to beat."""

from phonotope.plugin import Method, StageKind, param, parameters


@parameters
class NeighboursParams:
    n_neighbors: int = param(
        5, "How many of the nearest training rows vote.", title="Neighbours", low=1, high=500
    )
    max_rows: int = param(
        50_000, "Of more training rows than this, a sample is stored.", title="Stored rows", low=1
    )


@parameters
class CommonestParams:
    """There is nothing to set."""


PLUGINS = (
    Method(
        name="knn",
        title="k nearest neighbours",
        short_title="k-NN",
        group="Classifiers",
        summary="A baseline: the vote of the nearest training rows.",
        target=f"{__name__}.learner:Neighbours",
        declaration=NeighboursParams,
        supervised=True,
        baseline=True,
    ),
    Method(
        name="commonest",
        title="Commonest class",
        short_title="Commonest class",
        group="Classifiers",
        summary="A baseline: always the class with the most training rows.",
        target=f"{__name__}.learner:Commonest",
        declaration=CommonestParams,
        supervised=True,
        baseline=True,
    ),
    StageKind(name="neighbours", target=f"{__name__}.stage:run_neighbours"),
    StageKind(name="constant", target=f"{__name__}.stage:run_constant"),
)
