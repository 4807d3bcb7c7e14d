"""The Linde–Buzo–Gray codebook."""

from typing import Literal

from phonotope.plugin import Floats, Method, Preset, Scaling, StageKind, param, parameters


@parameters
class LBGParams:
    n_clusters: int = param(
        64,
        "Codewords in the end; any number will do.",
        title="Number of codewords",
        low=1,
        high=65_536,
    )
    distortion: Literal["squared", "itakura-saito"] = param(
        "squared",
        "Squared error, or Itakura–Saito–Chaffee, which needs the front end lpc.",
        title="Distortion",
    )
    init: Literal["mean"] | Floats = param(
        "mean", "Start from the centroid of all rows.", title="Start", advanced=True
    )
    max_iter: int = param(
        30, "The most iterations after each split.", title="Iteration limit", low=1, advanced=True
    )
    tol: float = param(
        1e-3,
        "Split again when the distortion falls by less than this fraction.",
        title="Tolerance",
        low=0,
        advanced=True,
    )
    random_state: int | None = param(
        0, "The seed of all random choices.", title="Seed", low=0, advanced=True
    )

    def default_scaling(self) -> Scaling | None:
        if self.distortion == "squared":
            return None
        return "none"


PLUGINS = (
    Method(
        name="lbg",
        title="LBG codebook",
        short_title="LBG",
        group="Clusters and codebooks",
        summary="Grows a codebook from one centroid, by splitting and refining in turn.",
        target=f"{__name__}.learner:LBG",
        declaration=LBGParams,
        presets={
            "itakura-saito": Preset(
                "Predictor coefficients under the Itakura–Saito–Chaffee distortion.",
                {"distortion": "itakura-saito"},
                features="lpc",
            )
        },
    ),
    StageKind(
        name="itakura-saito",
        target=f"{__name__}.itakura:run",
        hooks={"check": "phonotope.model.stages:check_codebook"},
    ),
)
