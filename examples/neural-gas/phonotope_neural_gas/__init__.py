"""The declaration, which the window reads without loading the learner."""

from phonotope.plugin import Method, param, parameters


@parameters
class Settings:
    n_clusters: int = param(32, "The number of prototypes.", low=1, high=1024)
    epochs: int = param(20, "Passes over the data.", low=1)
    reach: float = param(8.0, "How many ranks of prototypes follow a row at first.", low=0.1)
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


PLUGINS = (
    Method(
        name="neural-gas",
        title="Neural gas",
        summary="Each row pulls every prototype, less with each rank of distance.",
        target="phonotope_neural_gas.learner:NeuralGas",
        declaration=Settings,
    ),
)
