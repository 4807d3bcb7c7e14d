"""What batch and online training report to the learner."""

from typing import NamedTuple

from phonotope.plugin import Floats, Neighbourhood


class MapUpdate(NamedTuple):
    """A map's prototypes after a step of training, or part of the way through one."""

    prototypes: Floats
    """(units, d)."""
    step: int
    """Epochs or samples finished."""
    progress: float
    neighbourhood: Neighbourhood | None = None
    """The numbers of the step just finished; None for a pause within one."""
    sample: Floats | None = None
    """(d,), where the step was one sample."""
