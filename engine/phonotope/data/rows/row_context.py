"""The order and the speakers of feature rows, for methods that use more than the features."""

from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Ints, Mask
from phonotope.data.rows.dataset import Dataset


@dataclass(frozen=True, eq=False)
class RowContext:
    """Each array has one value for each row."""

    follows: Mask
    """The row is the frame straight after the row before it."""
    speakers: Ints
    """Numbered from 0."""
    hop: float = 0.0
    """Seconds between frames."""

    @classmethod
    def of(cls, data: Dataset, rows: Ints) -> "RowContext":
        follows = np.zeros(len(rows), dtype=bool)
        if data.per == "frame" and data.recording is not None:
            follows[1:] = (np.diff(rows) == 1) & (np.diff(data.recording.codes[rows]) == 0)
        if data.speaker is None:
            speakers = np.zeros(len(rows), int)
        else:
            speakers = data.speaker.codes[rows] + 1
        return cls(follows, speakers, data.hop)

    @classmethod
    def unknown(cls, count: int) -> "RowContext":
        return cls(np.zeros(count, dtype=bool), np.zeros(count, dtype=int))
