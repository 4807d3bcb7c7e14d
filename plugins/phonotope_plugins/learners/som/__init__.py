"""The self-organising map, and its supervised form."""

from typing import Literal

from phonotope.plugin import MAX_UNITS, Floats, Method, StageKind, param, parameters


@parameters
class SOMParams:
    shape: tuple[int, ...] | None = param(
        None,
        "Rows x columns; one size gives a line, three a cube. Auto: up to 20x20.",
        title="Map size",
        low=1,
        max_product=MAX_UNITS,
    )
    lattice: Literal["hex", "rect"] = param(
        "hex", "How the units of a sheet are packed.", title="Lattice"
    )
    toroid: bool = param(False, "Join opposite edges.", title="Toroid", advanced=True)
    metric: Literal["euclidean", "cosine"] = param(
        "euclidean", "Cosine compares only the rows' directions.", title="Distance", advanced=True
    )
    mode: Literal["batch", "online"] = param(
        "batch", "Update once an epoch, or after each row.", title="Training", advanced=True
    )
    epochs: int = param(20, "Passes over the data.", title="Epochs", low=0, high=1_000_000)
    neighbourhood: Literal["gaussian", "bubble"] = param(
        "gaussian",
        "How the pull on a unit falls with its distance from the winner.",
        title="Neighbourhood",
        advanced=True,
    )
    init: Literal["pca", "random"] | Floats = param(
        "pca",
        "Start on the plane of the largest components, or on random rows.",
        title="Start",
        advanced=True,
    )
    radius: float | None = param(
        None,
        "The neighbourhood's first radius. Auto: from the map's size.",
        title="First radius",
        unit="units",
        low=0.01,
        high=1e6,
        advanced=True,
    )
    final_radius: float | None = param(
        None,
        "Smaller fits closer but folds the map. Auto: from the data.",
        title="Last radius",
        unit="units",
        low=0.01,
        high=1e6,
        advanced=True,
    )
    learning_rate: float = param(
        0.1,
        "Online: the first rate, which falls to zero.",
        title="Learning rate",
        low=0,
        high=1,
        advanced=True,
        only_if={"mode": ("online",)},
    )
    n_steps: int | None = param(
        None,
        "Online: rows to present. Auto: epochs times rows.",
        title="Training length",
        unit="samples",
        low=0,
        advanced=True,
        only_if={"mode": ("online",)},
    )
    subsample: bool = param(
        True,
        "Batch: use only as many rows as an epoch's radius needs.",
        title="Sample early epochs",
        advanced=True,
        only_if={"mode": ("batch",)},
    )
    max_clusters: int = param(
        0,
        "Cluster the trained map into the best number of groups up to this; 0 for none.",
        title="Clusters of units",
        low=0,
        high=256,
        advanced=True,
    )
    report_every: int | None = param(
        None,
        "Online: samples between snapshots. 1 shows each sample, or in batch each half epoch.",
        title="Show every",
        unit="samples",
        low=1,
        advanced=True,
    )
    random_state: int | None = param(
        None, "The seed of all random choices.", title="Seed", low=0, advanced=True
    )


@parameters
class SupervisedSOMParams(SOMParams):
    code_weight: float = param(
        0.5,
        "The length of the class code, as a fraction of the data's spread.",
        title="Weight of the class",
        low=0.001,
        high=1e6,
    )


PLUGINS = (
    Method(
        name="som",
        title="Self-organising map",
        short_title="SOM",
        group="Maps",
        summary="Orders prototypes on a line, sheet or cube, so that neighbours sound alike.",
        target="phonotope_plugins.learners.som.learner:SOM",
        declaration=SOMParams,
    ),
    Method(
        name="supervised-som",
        title="Supervised map",
        short_title="Supervised SOM",
        group="Maps",
        summary="A map trained on rows with their class appended, which then classifies.",
        target="phonotope_plugins.learners.som.learner:SupervisedSOM",
        declaration=SupervisedSOMParams,
        supervised=True,
    ),
    StageKind(
        name="posterior-space",
        target=f"{__name__}.posterior_space:run",
        hooks={name: f"{__name__}.posterior_space:{name}" for name in ("invert", "check", "onnx")},
    ),
)
