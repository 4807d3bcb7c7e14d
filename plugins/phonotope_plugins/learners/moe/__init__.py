"""A mixture of radial-basis experts whose centres come from a self-organising map.

After Meenakshisundaram, Dlay and Woo, "Embedded classification kernel using SOM clustering and
mixture of experts".
"""

from typing import Literal

from phonotope.plugin import (
    Chart,
    DescentParams,
    Experiment,
    Method,
    Preset,
    StageKind,
    param,
    parameters,
)
from phonotope_plugins.learners.moe.lessons import LESSONS


@parameters
class MoEParams(DescentParams):
    shape: tuple[int, ...] | None = param(
        None,
        "Rows x columns of the map. Auto: a unit for every ten rows, up to 64x64.",
        title="Map size",
        low=1,
    )
    epochs: int = param(
        8,
        "Passes of the batch map.",
        title="Map training",
        unit="epochs",
        low=0,
        high=100_000,
        advanced=True,
    )
    n_experts: int | None = param(
        None,
        "Clusters of the map, one for each expert. Auto: by the Davies–Bouldin index.",
        title="Number of experts",
        low=1,
        high=256,
    )
    gate: Literal["glm", "mlp", "untrained"] = param(
        "glm",
        "A linear gate, one with a hidden layer, or the clusters' borders as they are.",
        title="Gate",
        advanced=True,
    )
    basis: Literal["units", "clusters", "rows"] = param(
        "units",
        "For each expert the units near its cluster, fitted by ridge regression; the cluster "
        "means, shared and fitted by gradients; or random rows instead of the units.",
        title="Centres",
        advanced=True,
    )
    fine_tune: int = param(
        0,
        "After the ridge regression, train gate, projections, centres and weights together on "
        "the mixture's likelihood.",
        title="Joint fine-tuning",
        unit="epochs",
        low=0,
        high=10_000,
        advanced=True,
    )
    n_centres: int | None = param(
        None,
        "Basis functions in each expert. Auto: 700 to 1,400.",
        title="Centres for each expert",
        low=1,
        high=8192,
        advanced=True,
    )
    width: float | None = param(
        None,
        "The variance of the basis functions. Auto: from the distances in the data.",
        title="Basis variance",
        low=1e-9,
        advanced=True,
    )
    n_components: int = param(
        50,
        "Distances are measured after a projection on this many discriminants; 0 for none.",
        title="Discriminant directions",
        low=0,
        advanced=True,
    )
    alpha: float = param(
        0.01, "Shrinks the experts' weights.", title="Ridge penalty", low=1e-6, advanced=True
    )


PLUGINS = (
    Method(
        name="moe",
        title="Mixture of experts",
        short_title="MoE",
        group="Classifiers",
        summary="A map's clusters divide the data among radial-basis experts under a gate.",
        target=f"{__name__}.learner:MoE",
        declaration=MoEParams,
        supervised=True,
        features="mfcc-context",
        presets={
            "paper": Preset(
                "As published: a 10x10 map, 39 experts, unit variance, batch gradient descent.",
                {"optimiser": "batch", "learning_rate": 0.001, "max_iter": 250}
                | {"shape": (10, 10), "epochs": 250, "n_experts": 39}
                | {"basis": "clusters", "width": 1, "n_components": 0, "speed_copies": 0},
            )
        },
    ),
    StageKind(
        name="experts", target=f"{__name__}.stage:run", hooks={"onnx": f"{__name__}.stage:onnx"}
    ),
    Experiment(
        name="moe",
        title="The paper's experiment",
        summary="Compares the published mixture of experts with an MLP, as the paper does.",
        target=f"{__name__}.experiment.report:run",
    ),
    Chart(
        name="gate",
        title="Gate weights",
        summary="Which experts the gate chooses for each class.",
        target=f"{__name__}.charts:gate_weights",
        tab="Map",
        needs=("origin", "directions", "gate_0", "data", "classes"),
    ),
    *LESSONS,
)
