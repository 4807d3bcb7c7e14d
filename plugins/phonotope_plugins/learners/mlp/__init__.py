"""The paper's baselines: a multilayer perceptron, and a gated mixture of them."""

from typing import Literal

from phonotope.plugin import DescentParams, Method, Preset, StageKind, param, parameters


@parameters
class MLPParams(DescentParams):
    hidden: int = param(
        200, "The size of the hidden layer.", title="Hidden units", low=1, high=8192
    )
    dropout: float = param(
        0.2,
        "The fraction of hidden units left out of each training step.",
        title="Dropout",
        low=0,
        high=0.9,
        advanced=True,
    )


@parameters
class MixtureParams(MLPParams):
    hidden: int = param(
        40, "The size of each expert's hidden layer.", title="Hidden units", low=1, high=8192
    )
    n_experts: int = param(
        39, "How many perceptrons the gate mixes.", title="Number of experts", low=1, high=256
    )
    gate: Literal["glm", "mlp"] = param(
        "glm", "A linear gate, or one with a hidden layer.", title="Gate"
    )


_PLAIN = {"dropout": 0, "weight_decay": 0, "noise": 0, "drift": 0}
_PLAIN_SUMMARY = "As the paper's baseline: no dropout, weight decay or augmentation."

PLUGINS = (
    Method(
        name="mlp",
        title="Multilayer perceptron",
        short_title="MLP",
        group="Classifiers",
        summary="The paper's baseline: one hidden layer.",
        target=f"{__name__}.learner:MLP",
        declaration=MLPParams,
        presets={"paper": Preset(_PLAIN_SUMMARY, _PLAIN)},
        supervised=True,
        features="mfcc-context",
    ),
    Method(
        name="mlp-mixture",
        title="Mixture of perceptrons",
        short_title="MLP mixture",
        group="Classifiers",
        summary="The paper's baseline: small perceptrons under a gate.",
        target=f"{__name__}.learner:MLPMixture",
        declaration=MixtureParams,
        presets={"paper": Preset(_PLAIN_SUMMARY, _PLAIN | {"gate": "mlp"})},
        supervised=True,
        features="mfcc-context",
    ),
    StageKind(
        name="perceptrons", target=f"{__name__}.stage:run", hooks={"onnx": f"{__name__}.stage:onnx"}
    ),
)
