"""Learning vector quantization."""

from typing import Literal

from phonotope.arrays import Array, Floats
from phonotope.plugin import Method
from phonotope.plugin.params import param, parameters

Rule = Literal["lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "glvq"]


@parameters
class LVQParams:
    n_prototypes: int | None = param(
        None, "Prototypes of all classes together. Auto: by rows and classes.", low=1, high=65_536
    )
    rule: Rule = param("glvq", "The rule that fine-tunes the codebook after the warm-up.")
    n_steps: int | None = param(
        None, "Samples of fine-tuning. Auto: by rule, rows and prototypes.", low=0, high=10**10
    )
    learning_rate: float | None = param(
        None, "The rule's first rate, which falls to zero. Auto: by rule.", low=0, high=1
    )
    warm_up: int | None = param(
        None,
        "Samples of OLVQ1 per prototype, before fine-tuning. Auto: 40, or none from a given start.",
        low=0,
        high=100_000,
    )
    early_stopping: bool = param(True, "Keep the codebook that does best on validation rows.")
    patience: int = param(
        20, "Stop after this many of the 40 checks fall short of the best.", low=1, advanced=True
    )
    window: float = param(
        0.3, "Width of the window of LVQ2, LVQ2.1 and LVQ3.", low=0, high=1, advanced=True
    )
    epsilon: float = param(
        0.1,
        "Share of the rate: in LVQ3 when both nearest are right; half of it is GLVQ's steady pull.",
        low=0,
        high=1,
        advanced=True,
    )
    steepness: float = param(
        10.0, "GLVQ: higher attends only to samples near a border.", low=0, high=100, advanced=True
    )
    runner_up_only: bool = param(
        False, "LVQ1, OLVQ1: repel only for a sample of the runner-up class.", advanced=True
    )
    init: Literal["knn", "random"] | Floats = param(
        "knn", "Start on rows that pass a k-NN test, or on any rows of each class.", advanced=True
    )
    init_labels: Array | None = param(
        None, "The class of each given prototype. Auto: that of the rows near it.", advanced=True
    )
    n_neighbors: int = param(5, "k of the start's k-NN test.", low=1, high=100, advanced=True)
    balance: bool = param(
        True, "Give more prototypes to classes whose prototypes lie far apart.", advanced=True
    )
    shuffle: bool = param(True, "Take the rows in a new random order each pass.", advanced=True)
    report_every: int | None = param(
        None, "Samples between snapshots; 1 shows each sample's step.", low=1, advanced=True
    )
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


PLUGINS = (
    Method(
        name="lvq",
        title="Learning vector quantization",
        summary="Draws labelled prototypes towards their own class, and away from the others.",
        target="phonotope_plugins.learners.lvq.learner:LVQ",
        declaration=LVQParams,
        supervised=True,
        validated=True,
    ),
)
