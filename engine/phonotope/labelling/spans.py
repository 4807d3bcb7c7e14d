"""The spans that the user may be asked to name."""

from dataclasses import dataclass

import numpy as np

from phonotope.alignment.segmenter import SILENCE, segment_recordings
from phonotope.base.arrays import Floats, Ints, Mask, Report, sample_evenly, unreported
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.keys import Interval
from phonotope.errors import InputError
from phonotope.labelling.space import mean_directions

_SHORTEST, _LONGEST = 0.045, 0.4
"""Seconds. A shorter span is hard to name, and of a longer one the middle is enough."""
_LONGEST_CLOSURE = 0.12
_PAUSE_SHARE, _CLOSURE_SHARE, _SHORT_SHARE = 0.04, 0.15, 0.12
"""A few silent and short spans are kept, or silence and brief sounds would never be learned."""


@dataclass(frozen=True, eq=False)
class Spans:
    intervals: list[Interval]
    firsts: Ints
    """Each span's first row in the dataset."""
    stops: Ints
    directions: Floats
    """(spans, components): the direction of the mean of each span's frames."""

    @classmethod
    def of(cls, data: Dataset, frames: Floats, report: Report = unreported) -> "Spans":
        """The segmenter's spans in a dataset of frames. `frames` are those of its FrameSpace."""
        if data.corpus is None or data.time is None:
            raise InputError("Spans to name need recordings, and a table has none.")
        with_rows = np.flatnonzero(np.diff(data.first_rows)).tolist()
        recordings = [data.corpus.recordings[index] for index in with_rows]
        tiers = segment_recordings(recordings, report)
        intervals: list[Interval] = []
        rows, silent = [], []
        for index, recording, tier in zip(with_rows, recordings, tiers, strict=True):
            excess = np.maximum(tier.ends - tier.starts - _LONGEST, 0) / 2
            times = np.stack([tier.starts + excess, tier.ends - excess]).round(3)
            first, stop = data.first_rows[index : index + 2]
            bounds = first + np.searchsorted(data.time[first:stop].round(6), times)
            has_frames = bounds[1] > bounds[0]
            intervals += [
                (recording.name, start, end) for start, end in times.T[has_frames].tolist()
            ]
            rows.append(bounds[:, has_frames])
            silent.append(np.array(tier.labels, str)[has_frames] == SILENCE)
        seconds = np.array([end - start for _, start, end in intervals]).round(3)
        kept = _worth_asking(np.concatenate(silent), seconds)
        firsts, stops = np.concatenate(rows, axis=1)[:, kept]
        directions = mean_directions(frames, firsts, stops)
        return cls([intervals[index] for index in kept.tolist()], firsts, stops, directions)

    def __len__(self) -> int:
        return len(self.intervals)

    @property
    def lengths(self) -> Ints:
        """In frames."""
        return self.stops - self.firsts


def _worth_asking(silent: Mask, seconds: Floats) -> Ints:
    is_short = seconds <= _SHORTEST
    # A brief silence within speech is mostly the closure of a stop.
    is_closure = silent & ~np.roll(silent, 1) & ~np.roll(silent, -1) & (seconds <= _LONGEST_CLOSURE)
    kept = [np.flatnonzero(~silent & ~is_short)]
    for group, share in (
        (silent & ~is_closure & ~is_short, _PAUSE_SHARE),
        (is_closure & ~is_short, _CLOSURE_SHARE),
        (~silent & is_short, _SHORT_SHARE),
    ):
        members = np.flatnonzero(group)
        kept.append(members[sample_evenly(len(members), max(1, round(share * len(kept[0]))))])
    return np.sort(np.concatenate(kept))
