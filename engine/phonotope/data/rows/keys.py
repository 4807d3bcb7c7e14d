"""Rows of speech by their keys, (recording, start, end), which outlast a change of front end."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from phonotope.base.arrays import Ints, Mask
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError

Interval = tuple[str, float, float]
"""A recording's name, and a start and an end in seconds."""

_DECIMALS = 6


def runs_of(rows: Ints, breaks: Ints | None = None) -> tuple[Ints, Ints]:
    """The first and the last row of each run of consecutive numbers among the sorted `rows`.

    A run also ends where `breaks`, which has a code for each of `rows`, changes.
    """
    begins = np.diff(rows, prepend=-2) > 1
    if breaks is not None:
        begins[1:] |= np.diff(breaks) != 0
    return rows[begins], rows[np.roll(begins, -1)]


def intervals_of(data: Dataset, rows: Ints) -> tuple[Interval, ...]:
    """The sound of these rows. Neighbouring frames are merged into one interval."""
    assert data.recording is not None
    firsts = lasts = rows = np.unique(rows)
    if data.per == "frame":
        firsts, lasts = runs_of(rows, data.recording.codes[rows])
    names = data.recording.take(firsts).texts().tolist()
    starts = data.intervals(firsts)[0]
    ends = data.intervals(lasts)[1]
    times = (times.round(_DECIMALS).tolist() for times in (starts, ends))
    return tuple(zip(names, *times, strict=True))


def rows_in(data: Dataset, intervals: Iterable[Interval]) -> Mask:
    """The rows whose centres lie in any of the intervals."""
    if data.recording is None or data.time is None:
        raise InputError("Intervals of sound cannot select rows of a table.")
    by_recording = defaultdict(list)
    for name, start, end in intervals:
        by_recording[name].append((start, end))
    unknown = by_recording.keys() - set(data.recording.names)
    if unknown:
        raise InputError(f"The selection is in a recording that the data lacks: {min(unknown)}.")
    depth = np.zeros(len(data) + 1, dtype=np.int32)
    for index, name in enumerate(data.recording.names):
        if name in by_recording:
            first, stop = data.first_rows[index : index + 2]
            centres = data.time[first:stop].round(_DECIMALS)
            edges = first + np.searchsorted(centres, by_recording[name])
            np.add.at(depth, edges[:, 0], 1)
            np.add.at(depth, edges[:, 1], -1)
    return np.cumsum(depth[:-1]) > 0


def selection_of(data: Dataset, rows: Ints) -> dict[str, tuple[object, ...]]:
    """The field of a RunSpec that restricts a run to these rows."""
    if data.features is not None:
        return {"intervals": intervals_of(data, rows)}
    firsts, lasts = runs_of(np.unique(rows))
    return {"spans": tuple(zip(firsts.tolist(), (lasts + 1).tolist(), strict=True))}
