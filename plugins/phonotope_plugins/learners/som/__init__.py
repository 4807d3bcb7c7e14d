"""The self-organising map, and its supervised form."""

from typing import Literal

from phonotope.arrays import Floats
from phonotope.plugin import Method
from phonotope.plugin.params import param, parameters


@parameters
class SOMParams:
    shape: tuple[int, ...] | None = param(
        None, "Rows x columns; one size gives a line, three a cube. Auto: up to 20x20.", low=1
    )
    lattice: Literal["hex", "rect"] = param("hex", "How the units of a sheet are packed.")
    toroid: bool = param(False, "Join opposite edges.")
    mode: Literal["batch", "online"] = param("batch", "Update once an epoch, or after each row.")
    epochs: int = param(20, "Passes over the data.", low=0, high=1_000_000)
    neighbourhood: Literal["gaussian", "bubble"] = param(
        "gaussian", "How the pull on a unit falls with its distance from the winner."
    )
    init: Literal["pca", "random"] | Floats = param(
        "pca", "Start on the plane of the largest components, or on random rows."
    )
    radius: float | None = param(
        None, "The first radius, in units. Auto: from the map's size.", low=0.01, advanced=True
    )
    final_radius: float | None = param(
        None,
        "The last radius. Smaller fits closer but folds the map. Auto: from the data.",
        low=0.01,
        advanced=True,
    )
    learning_rate: float = param(
        0.1, "Online: the first rate, which falls to zero.", low=0, high=1, advanced=True
    )
    n_steps: int | None = param(
        None, "Online: rows to present. Auto: epochs times rows.", low=0, advanced=True
    )
    subsample: bool = param(
        True, "Batch: use only as many rows as an epoch's radius needs.", advanced=True
    )
    max_clusters: int = param(
        0,
        "Cluster the trained map into the best number of groups up to this; 0 for none.",
        low=0,
        high=256,
    )
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


@parameters
class SupervisedSOMParams(SOMParams):
    code_weight: float = param(
        0.5, "The length of the class code, as a share of the data's spread.", low=0.001
    )


PLUGINS = (
    Method(
        name="som",
        title="Self-organising map",
        summary="Orders prototypes on a line, sheet or cube, so that neighbours sound alike.",
        target="phonotope_plugins.learners.som.learner:SOM",
        declaration=SOMParams,
    ),
    Method(
        name="supervised-som",
        title="Supervised map",
        summary="A map trained on rows with their class appended, which then classifies.",
        target="phonotope_plugins.learners.som.learner:SupervisedSOM",
        declaration=SupervisedSOMParams,
        supervised=True,
    ),
)
