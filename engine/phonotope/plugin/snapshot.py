"""What a run shows of itself at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from phonotope.algorithms.lattice import Lattice
from phonotope.arrays import Array, Floats


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """Plain arrays and numbers, never changed once yielded and never one value per row of data.

    Views are chosen by what a snapshot holds; docs/plugins.md lists the names they know.
    """

    step: int
    """The place on the curves' axis: an epoch, an iteration or a count of samples."""
    progress: float
    """The share of the run's time that is past, as far as can be told."""
    phase: str
    """What was just done."""
    next_phase: str = ""
    """What Step would do."""
    prototypes: Floats | None = None
    """(units, d), in the space of the rows that the learner was given."""
    lattice: Lattice | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)
