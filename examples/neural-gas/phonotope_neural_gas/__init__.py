"""The declarations, which the window reads without loading the learner."""

from phonotope.plugin import Chart, Method, StageKind, param, parameters


@parameters
class Settings:
    n_clusters: int = param(32, "How many prototypes.", title="Prototypes", low=1, high=1024)
    epochs: int = param(20, "Passes over the data.", title="Epochs", low=1)
    reach: float = param(
        8.0, "How many prototypes follow a row at first.", title="Reach", unit="ranks", low=0.1
    )
    random_state: int | None = param(None, "The seed.", title="Seed", low=0, advanced=True)


PLUGINS = (
    Method(
        name="neural-gas",
        title="Neural gas",
        short_title="Neural gas",
        group="Clusters and codebooks",
        summary="Each row pulls every prototype, less with each rank of distance.",
        target="phonotope_neural_gas.learner:NeuralGas",
        declaration=Settings,
    ),
    StageKind(
        name="mahalanobis-codebook",
        target="phonotope_neural_gas.stage:apply",
        hooks={
            "check": "phonotope_neural_gas.stage:check",
            "onnx": "phonotope_neural_gas.stage:to_onnx",
        },
    ),
    Chart(
        name="pull-by-rank",
        title="Pull by rank",
        target="phonotope_neural_gas.chart:pull_by_rank",
        needs=("prototypes", "rank_reach"),
        priority=-1,
    ),
)
