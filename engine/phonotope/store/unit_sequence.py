"""What an exporter of units is given."""

from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Ints
from phonotope.data.corpus.recordings import Recording


@dataclass(frozen=True, eq=False)
class UnitSequence:
    name: str
    codes: Ints
    """(n, codebooks). The first column holds the units; only a multi-stage quantizer has more."""
    durations: Ints
    """(n,): how many frames each row of `codes` lasts."""
    recording: Recording | None
    """None for the rows of a table."""
    codebook_size: int
    """How many prototypes the model has; 0 if it gives units without any."""
    label_rate: float | None
    """Units per second. None unless each frame of speech has its own unit."""

    @classmethod
    def of(
        cls,
        name: str,
        codes: Ints,
        recording: Recording | None,
        *,
        codebook_size: int,
        label_rate: float | None,
        dedupe: bool,
    ) -> "UnitSequence":
        """From a row of codes for each frame. With `dedupe`, a run of equal rows becomes one."""
        begins = np.ones(len(codes), dtype=bool)
        if dedupe:
            begins[1:] = (codes[1:] != codes[:-1]).any(axis=1)
        firsts = np.flatnonzero(begins)
        durations = np.diff(firsts, append=len(codes))
        return cls(name, codes[firsts], durations, recording, codebook_size, label_rate)
