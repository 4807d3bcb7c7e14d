"""Residual vector quantization."""

from phonotope.plugin import Method, Sizes, Stage, StageKind, param, parameters


@parameters
class ResidualVQParams:
    n_stages: int = param(
        4,
        "Each codebook codes what the earlier ones left.",
        title="Number of codebooks",
        low=1,
        high=64,
    )
    n_clusters: int = param(
        256, "The size of each codebook.", title="Codewords in each", low=1, high=65_536
    )
    max_iter: int = param(
        25,
        "The most k-means iterations for each codebook.",
        title="Iteration limit",
        low=1,
        advanced=True,
    )
    random_state: int | None = param(
        None, "The seed of all random choices.", title="Seed", low=0, advanced=True
    )


def check_residual_codebooks(stage: Stage, sizes: Sizes) -> Sizes:
    _, units, columns = stage.require_floats("codebooks", None, None, sizes.columns)
    stage.require_floats("prototypes", units, columns)
    return Sizes(columns, units, sizes.classes)


PLUGINS = (
    Method(
        name="rvq",
        title="Residual VQ",
        short_title="RVQ",
        group="Clusters and codebooks",
        summary="Codes each row as a sum of codewords, one from each of several codebooks.",
        target=f"{__name__}.learner:ResidualVQ",
        declaration=ResidualVQParams,
    ),
    StageKind(
        name="residual-codebooks",
        target=f"{__name__}.stage:run",
        hooks={"onnx": f"{__name__}.stage:onnx", "check": f"{__name__}:check_residual_codebooks"},
        euclidean=True,
    ),
)
