"""The choices that turn frames into rows."""

from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import FrontEnd
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.stream import Segments

Normalise = Literal["speaker", "nearey", "semitones", "none"]

DEFAULT_POOLING = {"segment": "midpoint", "recording": "parts:3"}


class RowSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How frames become rows. A model keeps these, and treats new speech in the same way."""

    per: Literal["frame", "segment", "recording"] = "frame"
    tier: str | None = None
    """Whose intervals are the segments."""
    pool: str | None = None
    """How an interval is measured; see `Pooling.parse`."""
    sequence: bool = False
    """The method reads a row as frames side by side, so no other feature may be added."""
    normalise: Normalise = "none"
    normalise_over: dict[str, tuple[str, ...]] = {}
    """A speaker's statistics come from the rows with these values, such as the vowels."""
    normalise_points_together: bool = False
    """Whether all points of a formant share a speaker's statistics. Earlier models' did not."""
    expects_all_classes: bool = False
    """Whether a speaker with only a few of a classifier's classes counts as the average speaker."""
    average_speaker: list[list[float]] | None = None
    """The means and variances that stand in for a speaker with little speech."""
    adaptation_rows: int | None = None
    """How many of a speaker's rows replace the average speaker entirely, if not the usual few."""
    word_seconds: float | None = None
    """Of the usual training recording, if those were words. A longer file is cut into words."""
    max_word_seconds: float | None = None
    """A longer sound is none of the words."""

    @property
    def pooling(self) -> Pooling:
        return Pooling.parse(self.pool or DEFAULT_POOLING[self.per])

    @property
    def average(self) -> Floats | None:
        if self.average_speaker is None:
            return None
        return np.array(self.average_speaker)

    @property
    def are_frames(self) -> bool:
        """Whether the rows are the front end's frames as they are, and so need no labels."""
        return self.per == "frame" and self.normalise == "none"

    @property
    def segment_tier(self) -> str | None:
        """`tier`, if the rows are segments."""
        if self.per == "segment":
            return self.tier
        return None

    def segments(self, intervals: Tier | float, front_end: FrontEnd) -> Segments:
        """How to pool over these intervals. Beside pitch and formants, duration is a feature."""
        names = front_end.names
        with_duration = self.per == "segment" and not self.sequence and "f0" in names
        deltas = tuple(column for column, name in enumerate(names) if name.startswith("Δ"))
        pooling = replace(self.pooling, deltas=deltas)
        return Segments(intervals, pooling, with_duration and len(names) > 1)
