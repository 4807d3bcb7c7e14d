"""Gaussian mixtures."""

from typing import Literal

from phonotope.plugin import Floats, Method, Sizes, Stage, StageKind, param, parameters


@parameters
class GMMParams:
    n_components: int = param(
        8, "How many Gaussians.", title="Number of Gaussians", low=1, high=4096, length_of="init"
    )
    covariance_type: Literal["full", "diag", "spherical"] = param(
        "full", "Tilted ellipses, upright ones, or circles.", title="Covariance"
    )
    init: Literal["kmeans", "random"] | Floats = param(
        "kmeans",
        "Start on the cells of k-means, or on those of random rows.",
        title="Start",
        advanced=True,
    )
    n_init: int | None = param(
        1,
        "Starts to try; the likeliest is kept. Auto: 10 random ones, or 1 by k-means.",
        title="Number of starts",
        low=1,
        high=1000,
        advanced=True,
    )
    max_iter: int = param(
        100, "The most iterations of one start.", title="Iteration limit", low=1, advanced=True
    )
    tol: float = param(
        1e-3,
        "Stop when the mean log-likelihood gains less than this.",
        title="Tolerance",
        unit="nats",
        low=0,
        advanced=True,
    )
    reg_covar: float = param(
        1e-6, "Added to every variance.", title="Variance floor", low=0, high=1e30, advanced=True
    )
    random_state: int | None = param(
        None, "The seed of all random choices.", title="Seed", low=0, advanced=True
    )


def check_gaussians(stage: Stage, sizes: Sizes) -> Sizes:
    units, columns = stage.require_floats("prototypes", None, sizes.columns)
    stage.require_floats("weights", units)
    axes = max(1, stage.arrays["covariances"].ndim)
    stage.require_floats("covariances", *(units, columns, columns)[:axes])
    return Sizes(columns, units, sizes.classes)


PLUGINS = (
    Method(
        name="gmm",
        title="Gaussian mixture",
        short_title="GMM",
        group="Clusters and codebooks",
        summary="Fits overlapping Gaussians by expectation and maximisation.",
        target=f"{__name__}.learner:GMM",
        declaration=GMMParams,
    ),
    StageKind(
        name="gaussians",
        target=f"{__name__}.stage:run",
        hooks={"onnx": f"{__name__}.stage:onnx", "check": f"{__name__}:check_gaussians"},
    ),
)
