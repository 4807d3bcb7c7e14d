"""The state of a learner at one step of training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from phonotope.base.arrays import Array, Floats
from phonotope.model.parts import Assignment, Fuzziness, Mixture, Part
from phonotope.model.stage import Stage
from phonotope.numerics.lattice import Lattice

P = TypeVar("P", bound=Part)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """What a learner yields after each step, from which charts are drawn.

    It holds plain arrays and numbers, which must not change once they are yielded. It is sent
    between processes and saved, so it never holds a value for each row of the data. The parts that
    it holds, which `model.parts` defines, decide which charts apply.
    """

    step: int
    """The position on the curves' axis: an epoch, an iteration or a count of samples."""
    progress: float
    """The estimated fraction of the run's time that has passed."""
    phase: str
    """What was just done."""
    next_phase: str = ""
    """What the next step will do."""
    epoch: int = 0
    epochs: int = 0
    """In the phase "epoch": how many are complete, and the most that there will be."""
    prototypes: Floats | None = None
    """(units, d), in the space of the rows that the learner was given."""
    lattice: Lattice | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)
    stage_kind: str = ""
    """The StageKind that picks a row's winner, given `prototypes` and `arrays` as its arrays.
    If empty, it follows from the parts, and is usually the Euclidean codebook."""
    stage_settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def caption(self) -> str:
        """The phase for a line of progress, such as "epoch 9 of 20" or "assign"."""
        if self.epochs and self.phase.endswith("epoch"):
            return f"{self.phase} {max(1, self.epoch):,} of {self.epochs:,}"
        if self.phase in ("sample", "samples"):
            return f"sample {self.step:,}"
        return self.phase

    def part(self, kind: type[P]) -> P | None:
        """That part, if the snapshot holds it."""
        return kind.read(self.arrays)

    def with_parts(self, *parts: Part) -> Self:
        """A copy that also holds these parts."""
        added = {name: array for part in parts for name, array in part.arrays().items()}
        return replace(self, arrays={**self.arrays, **added})

    def stage(self) -> Stage | None:
        """The model at this moment: its `assign` gives winners, distances and memberships."""
        if self.prototypes is None:
            return None
        arrays = {**self.arrays, "prototypes": self.prototypes}
        if self.stage_kind:
            return Stage(self.stage_kind, arrays, self.stage_settings)
        fuzzy = self.part(Fuzziness)
        if fuzzy is not None:
            return Stage("fuzzy-codebook", arrays, {"m": fuzzy.fuzziness})
        if self.part(Mixture) is not None:
            return Stage("gaussians", arrays)
        return Stage("codebook", {"prototypes": self.prototypes})

    def assigning_stage(self) -> Stage | None:
        """The model that made the current assignment of rows, or None before the first.

        It lags behind `stage` after a step that only moves prototypes, such as the M step of EM.
        """
        stage, assignment = self.stage(), self.part(Assignment)
        if stage is None or assignment is None:
            return stage
        if not len(assignment.assigned_prototypes):
            return None
        earlier = {k.removeprefix("assigned_"): v for k, v in assignment.arrays().items()}
        return replace(stage, arrays={**stage.arrays, **earlier})
