"""Principal components."""

from typing import Literal

from phonotope.plugin import Method, param, parameters


@parameters
class PCAParams:
    n_components: int | None = param(
        None,
        "How many components. Auto: all, or 50 with the iterative solver.",
        title="Number of components",
        low=1,
    )
    svd_solver: Literal["auto", "full", "iterative"] = param(
        "auto", "Auto iterates for a few components of over 1,000 rows and columns.", title="Solver"
    )
    max_iter: int = param(
        100, "The most iterations.", title="Iteration limit", low=1, advanced=True
    )
    tol: float = param(
        1e-4,
        "Stop iterating when each residual is this fraction of its component's variance.",
        title="Tolerance",
        low=0,
        advanced=True,
    )
    random_state: int | None = param(
        0, "The seed of the iterative start.", title="Seed", low=0, advanced=True
    )


PLUGINS = (
    Method(
        name="pca",
        title="Principal components",
        short_title="PCA",
        group="Other methods",
        summary="Finds the orthogonal directions along which the data varies most.",
        target="phonotope_plugins.learners.pca.learner:PCA",
        declaration=PCAParams,
        reduces=True,
    ),
)
