"""A mixture of radial-basis experts whose centres come from a self-organising map."""

from typing import Literal

from phonotope.plugin import Method, Preset, StageKind
from phonotope.plugin.params import param, parameters
from phonotope_plugins.learners.mlp import DescentParams


@parameters
class MoEParams(DescentParams):
    shape: tuple[int, ...] | None = param(
        None, "Rows x columns of the map. Auto: a unit for every ten rows, up to 64x64.", low=1
    )
    epochs: int = param(8, "Epochs of the batch map.", low=0, high=100_000)
    n_experts: int | None = param(
        None, "Clusters of the map, one for each expert. Auto: by Davies–Bouldin.", low=1, high=256
    )
    gate: Literal["glm", "mlp", "untrained"] = param(
        "glm", "A linear gate, one with a hidden layer, or the clusters' borders as they are."
    )
    basis: Literal["units", "clusters", "rows"] = param(
        "units",
        "Centres: for each expert the units near its cluster, fitted by ridge regression; the "
        "cluster means, shared and fitted by gradients; or random rows in place of the units.",
    )
    n_centres: int | None = param(
        None, "Units to each expert. Auto: 700 to 1,400.", low=1, high=8192, advanced=True
    )
    width: float | None = param(
        None,
        "The variance of the basis functions. Auto: from the distances in the data.",
        low=1e-9,
        advanced=True,
    )
    n_components: int = param(
        50,
        "Discriminant directions in which distances are taken; 0 for none.",
        low=0,
        advanced=True,
    )
    alpha: float = param(0.01, "The ridge penalty.", low=1e-6, advanced=True)


PLUGINS = (
    Method(
        name="moe",
        title="Mixture of experts",
        summary="A map's clusters share the data out among radial-basis experts under a gate.",
        target=f"{__name__}.learner:MoE",
        declaration=MoEParams,
        supervised=True,
        features="mfcc-context",
        presets={
            "paper": Preset(
                "As published: a 10x10 map, 39 experts, unit variance, batch gradient descent.",
                {"optimiser": "batch", "learning_rate": 0.001, "max_iter": 250}
                | {"shape": (10, 10), "epochs": 250, "n_experts": 39}
                | {"basis": "clusters", "width": 1, "n_components": 0},
            )
        },
    ),
    StageKind(
        name="experts", target=f"{__name__}.stage:run", hooks={"onnx": f"{__name__}.stage:onnx"}
    ),
)
