"""Learning vector quantization."""

from collections.abc import Mapping
from typing import Any, Literal

from phonotope.plugin import Array, Chart, Floats, Method, StageKind, param, parameters

Rule = Literal["lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "glvq"]


@parameters
class LVQParams:
    n_prototypes: int | None = param(
        None,
        "Prototypes of all classes together. Auto: by the number of rows and classes.",
        title="Number of prototypes",
        low=1,
        high=65_536,
    )
    prototypes_per_class: tuple[int, ...] | None = param(
        None,
        "One number for all classes, or one for each in sorted order, such as 3,5,2. "
        "Auto: the prototypes are divided among the classes.",
        title="Prototypes for each class",
        low=1,
        high=65_536,
        advanced=True,
    )
    rule: Rule = param("glvq", "How a training sample moves the prototypes.", title="Update rule")
    metric: Literal["euclidean", "relevance", "matrix"] | None = param(
        None,
        "With the rule glvq, also learn a weight for each feature (GRLVQ) or a matrix (GMLVQ). "
        "Auto: a matrix for speech, and Euclidean distance otherwise.",
        title="Distance",
    )
    rank: int | None = param(
        None,
        "The rank of the learned matrix; at 2 the whole model can be drawn. Auto: up to 50.",
        title="Rank of the matrix",
        low=1,
        high=4096,
        advanced=True,
    )
    n_steps: int | None = param(
        None,
        "Training samples after any warm-up. Auto: by rule, rows and prototypes.",
        title="Training length",
        unit="samples",
        low=0,
        high=10**10,
        advanced=True,
    )
    learning_rate: float | None = param(
        None,
        "The first rate α(0), which falls to zero. Auto: by rule.",
        title="Learning rate",
        low=0,
        high=1,
        advanced=True,
    )
    warm_up: int | None = param(
        None,
        "OLVQ1 before the chosen rule. Auto: 40 before LVQ2, LVQ2.1, LVQ3 and Euclidean GLVQ, "
        "unless the start is given.",
        title="OLVQ1 warm-up",
        unit="samples per prototype",
        low=0,
        high=100_000,
        advanced=True,
    )
    early_stopping: bool | None = param(
        None,
        "Keep the codebook that does best on validation rows. Auto: unless a metric is learned.",
        title="Early stopping",
        advanced=True,
    )
    patience: int = param(
        20,
        "Stop after this many of the 40 validation checks fall short of the best.",
        title="Patience",
        unit="checks",
        low=1,
        advanced=True,
    )
    window: float = param(
        0.3,
        "The relative width w of the window of LVQ2, LVQ2.1 and LVQ3.",
        title="Window width",
        low=0,
        high=1,
        advanced=True,
        only_if={"rule": ("lvq2", "lvq2.1", "lvq3")},
    )
    epsilon: float = param(
        0.1,
        "The fraction of the rate that LVQ3 uses when both nearest prototypes are right. "
        "Half of it is Euclidean GLVQ's constant attraction.",
        title="Epsilon",
        low=0,
        high=1,
        advanced=True,
    )
    steepness: float = param(
        10.0,
        "The slope of GLVQ's sigmoid. The higher it is, the more only samples near a border count.",
        title="Sigmoid slope",
        low=0,
        high=100,
        advanced=True,
        only_if={"rule": ("glvq",)},
    )
    noise: float | None = param(
        None,
        "Gaussian noise added to the inputs while a metric is learned. Auto: by rows and columns.",
        title="Input noise",
        unit="SD",
        low=0,
        high=10,
        advanced=True,
    )
    drift: float | None = param(
        None,
        "Shifts rows as other voices would, while a metric is learned. Auto: up to 1.4.",
        title="Voice variation",
        unit="SD",
        low=0,
        high=10,
        advanced=True,
    )
    speed_copies: int | None = param(
        None,
        "Copies of the training speech, played slower and faster as if by other speakers. "
        "Auto: 2 with few speakers, if a metric is learned.",
        title="Copies at other speeds",
        low=0,
        high=8,
        advanced=True,
    )
    runner_up_only: bool = param(
        False,
        "LVQ1 and OLVQ1 repel the winner only for a sample of the runner-up class.",
        title="Repel only for the runner-up",
        advanced=True,
    )
    init: Literal["knn", "random"] | Floats = param(
        "knn",
        "Start on rows that pass a k-NN test, or on any rows of each class.",
        title="Start",
        advanced=True,
    )
    init_labels: Array | None = param(
        None,
        "The class of each given prototype. Auto: that of the rows near it.",
        title="Classes of the start",
        advanced=True,
    )
    n_neighbors: int = param(
        5, "The k of the start's k-NN test.", title="Neighbours", low=1, high=100, advanced=True
    )
    balance: bool = param(
        True,
        "Give more prototypes to classes whose prototypes lie far apart.",
        title="Balance the classes",
        advanced=True,
    )
    shuffle: bool = param(
        True, "Take the rows in a new random order in each pass.", title="Shuffle", advanced=True
    )
    report_every: int | None = param(
        None,
        "Samples between snapshots; 1 shows what each sample does.",
        title="Step size",
        unit="samples",
        low=1,
        advanced=True,
    )
    only_updates: bool = param(
        False,
        "With a step size of 1, pass over the samples that move nothing.",
        title="Step to the next update",
        advanced=True,
    )
    random_state: int | None = param(
        None, "Seeds the random choices.", title="Seed", low=0, advanced=True
    )


def _version_1_params(spec: Mapping[str, Any]) -> dict[str, Any]:
    """It knew only the Euclidean distance, and ran the warm-up before every rule."""
    params = spec["params"]
    unset = params.get("warm_up") in (None, "auto") and not spec["start"]
    if unset and params.get("rule") in ("lvq1", "olvq1"):
        warm_up = {"warm_up": 40}
    else:
        warm_up = {}
    return {"metric": "euclidean", **warm_up}


PLUGINS = (
    Method(
        name="lvq",
        title="Learning vector quantization",
        short_title="LVQ",
        group="Classifiers",
        summary="Draws labelled prototypes towards their own class, and away from the others.",
        target=f"{__name__}.learner:LVQ",
        declaration=LVQParams,
        supervised=True,
        validated=True,
        version_1_params=_version_1_params,
    ),
    StageKind(
        name="metric-codebook",
        target=f"{__name__}.stage:run",
        hooks={"check": f"{__name__}.stage:check", "onnx": f"{__name__}.stage:onnx"},
    ),
    Chart(
        name="relevances",
        title="Relevances",
        summary="How much each feature counts in the learned distance.",
        target=f"{__name__}.charts:relevances",
        needs=("relevances",),
    ),
    Chart(
        name="learned-plane",
        title="Learned plane",
        summary="Rows and prototypes along the two strongest directions of the learned distance.",
        target=f"{__name__}.charts:learned_plane",
        needs=("relevances", "prototypes", "prototype_labels"),
        priority=50,
    ),
)
