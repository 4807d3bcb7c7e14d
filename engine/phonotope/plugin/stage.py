"""A step of a model, and the results that pass from step to step."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from phonotope.arrays import Array, Floats, Ints
from phonotope.data.corpus import Tier
from phonotope.errors import InputError
from phonotope.plugin import registry
from phonotope.plugin.descriptors import StageKind

Answer = Literal["rows", "units", "labels", "segments", "verdict"]
"""What `predict` returns: a field of the Analysis; for "segments", the last tier's labels."""


UNSURE = "unsure"
"""The verdict of a model that names no class."""


@dataclass
class Analysis:
    """All that a model says of some rows. Each stage reads what it needs and adds its own."""

    rows: Floats
    classes: tuple[str, ...] = ()
    times: Floats | None = None
    """The centre of each frame in seconds, when the rows are one recording."""
    hop: float = 0.0
    units: Ints | None = None
    distances: Floats | None = None
    """Squared, from each row to its unit."""
    runner_up: Ints | None = None
    wants_runner_up: bool = False
    labels: Ints | None = None
    """Places in `classes`; -1 for none."""
    posteriors: Floats | None = None
    """(rows, classes)."""
    memberships: Floats | None = None
    """(rows, units), from methods that share a row among units; only where wanted."""
    wants_memberships: bool = False
    tiers: dict[str, Tier] = field(default_factory=dict)
    verdict: str | None = None
    """One answer for the whole recording."""
    extra: dict[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Warnings for the user."""

    def set_posteriors(self, posteriors: Floats) -> None:
        self.posteriors, self.labels = posteriors, posteriors.argmax(axis=1).astype(np.int32)

    def label_names(self) -> Array:
        """`labels` as text; empty where there is none."""
        assert self.labels is not None
        names: Array = np.array([*self.classes, ""])[self.labels]
        return names


@dataclass(frozen=True)
class Stage:
    """Arrays and JSON settings. `kind` names a registered function, never code to import."""

    kind: str
    arrays: Mapping[str, Array] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def run(self, analysis: Analysis) -> None:
        function = registry.find(StageKind, self.kind).load()
        try:
            function(self, analysis)
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            cause = f"its stage {self.kind} does not fit its input ({error})"
            raise InputError(f"The model is damaged: {cause}.") from error


def run_stages(stages: Iterable[Stage], analysis: Analysis) -> Analysis:
    for stage in stages:
        stage.run(analysis)
    return analysis
