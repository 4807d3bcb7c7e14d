"""The paper's baselines: a multilayer perceptron, and a gated mixture of them."""

from typing import Literal

from phonotope.plugin import Method, StageKind
from phonotope.plugin.params import param, parameters


@parameters
class DescentParams:
    optimiser: Literal["adam", "batch"] = param(
        "adam", "AdamW on mini-batches, or the paper's batch gradient descent.", advanced=True
    )
    max_iter: int | None = param(
        None, "Epochs of gradient training. Auto: by the number of rows.", low=1, advanced=True
    )
    learning_rate: float = param(
        0.003, "Adam's first rate, which falls to zero; or the batch rate.", low=0, advanced=True
    )
    momentum: float = param(
        0.002, "Batch: the share of the last update that is added.", low=0, high=1, advanced=True
    )
    tol: float = param(1e-4, "Batch: stop when the MSE changes by less.", low=0, advanced=True)
    weight_decay: float = param(0.1, "Adam: the decay of the weights.", low=0, advanced=True)
    drift: float | None = param(
        None,
        "Move training rows as other voices would, by this many deviations. Auto: up to 1.4.",
        low=0,
        high=10,
        advanced=True,
    )
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


@parameters
class MLPParams(DescentParams):
    hidden: int = param(200, "Hidden units.", low=1, high=8192)
    noise: float | None = param(
        None,
        "Noise added to the inputs, in their standard deviations. Auto: by rows and columns.",
        low=0,
        high=10,
    )
    dropout: float = param(0.2, "The share of hidden units left out of a step.", low=0, high=0.9)


@parameters
class MixtureParams(MLPParams):
    hidden: int = param(40, "Hidden units of each expert.", low=1, high=8192)
    n_experts: int = param(39, "How many experts.", low=1, high=256)
    gate: Literal["glm", "mlp"] = param("glm", "A linear gate, or one with a hidden layer.")


PLUGINS = (
    Method(
        name="mlp",
        title="Multilayer perceptron",
        summary="The paper's baseline: one hidden layer.",
        target=f"{__name__}.learner:MLP",
        declaration=MLPParams,
        supervised=True,
        features="mfcc-context",
    ),
    Method(
        name="mlp-mixture",
        title="Mixture of perceptrons",
        summary="The paper's baseline: small perceptrons under a gate.",
        target=f"{__name__}.learner:MLPMixture",
        declaration=MixtureParams,
        supervised=True,
        features="mfcc-context",
    ),
    StageKind(
        name="perceptrons", target=f"{__name__}.stage:run", hooks={"onnx": f"{__name__}.stage:onnx"}
    ),
)
