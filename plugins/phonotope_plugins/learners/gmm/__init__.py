"""Gaussian mixtures."""

from typing import Literal

from phonotope.arrays import Floats
from phonotope.plugin import Method, StageKind
from phonotope.plugin.params import param, parameters


@parameters
class GMMParams:
    n_components: int = param(8, "How many Gaussians.", low=1, high=4096)
    covariance_type: Literal["full", "diag", "spherical"] = param(
        "full", "Tilted ellipses, upright ones, or circles."
    )
    init: Literal["kmeans", "random"] | Floats = param(
        "kmeans", "Start on the cells of k-means, or on those of random rows."
    )
    n_init: int = param(1, "Starts to try; the likeliest is kept.", low=1, high=1000)
    max_iter: int = param(100, "The most iterations of one start.", low=1)
    tol: float = param(
        1e-3, "Stop when the mean log-likelihood gains less than this.", low=0, advanced=True
    )
    reg_covar: float = param(1e-6, "Added to every variance.", low=0, advanced=True)
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


PLUGINS = (
    Method(
        name="gmm",
        title="Gaussian mixture",
        summary="Fits overlapping Gaussians by expectation and maximisation.",
        target=f"{__name__}.learner:GMM",
        declaration=GMMParams,
    ),
    StageKind(
        name="gaussians", target=f"{__name__}.stage:run", hooks={"onnx": f"{__name__}.stage:onnx"}
    ),
)
