"""What batch and online training report to the learner."""

from typing import NamedTuple

from phonotope.plugin import Floats, Neighbourhood


class Update(NamedTuple):
    prototypes: Floats
    """(units, d)."""
    step: int
    """Epochs or samples finished."""
    progress: float
    neighbourhood: Neighbourhood | None = None
    """The numbers of the step just finished; None for a pause within one."""
    sample: Floats | None = None
    """(d,), where the step was one sample."""
