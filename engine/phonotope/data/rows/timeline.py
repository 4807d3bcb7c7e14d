"""Where rows lie in time, so that a split can keep neighbouring ones on the same side."""

from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.data.corpus.copies import sounds_of
from phonotope.data.rows.dataset import Dataset

TABLE_GAP_SECONDS = 0.25
"""A table does not say how far its front end reaches. This covers context frames and deltas."""

_MIN_SPACING = 1e6
_MAX_GAP_ROWS = 25
_MIN_FEATURES = 5
_MIN_PAIRS = 30
_MAX_VALUES = 500_000
_MAX_DISTANCE_RATIO = 0.6
"""Of squared distances: between neighbouring rows, and between any two rows of one class."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RowTimes:
    """Where each row of a dataset lies in time. The first four arrays have shape (rows,)."""

    sounds: Ints
    """Rows with the same code lie on one time axis. Copies of a recording share theirs."""
    recordings: Ints
    centres: Floats
    """From the start of the recording, in seconds, or in rows if `by_row_order`."""
    durations: Floats
    recording_lengths: Floats
    """(recordings,)."""
    recording_starts: Floats
    """(recordings,): where each one starts on the axis of its sound."""
    gap: float
    """Two rows this far apart have no sample in common."""
    by_row_order: bool = False
    """The table has no times, but its rows follow one another as frames do."""

    def on_one_axis(self, rows: Ints) -> tuple[Floats, Floats]:
        """The starts and ends of these rows, with all sounds laid end to end and well apart."""
        longest = self.recording_lengths.max() + 2 * np.abs(self.recording_starts).max()
        spacing = max(_MIN_SPACING, 2 * (float(longest + self.durations.max()) + self.gap))
        offsets = spacing * self.sounds[rows] + self.recording_starts[self.recordings[rows]]
        centres = self.centres[rows]
        halves = self.durations[rows] / 2
        return np.maximum(centres - halves, 0) + offsets, centres + halves + offsets


def timeline_of(data: Dataset) -> RowTimes | None:
    """None if the rows are whole recordings, or rows of a table that do not lie in time."""
    if data.corpus is None:
        if data.has_features:
            return _table_timeline(data)
        return None
    if data.within_recordings:
        return _speech_timeline(data)
    return None


def _speech_timeline(data: Dataset) -> RowTimes:
    assert data.corpus is not None and data.features is not None
    assert data.recording is not None and data.time is not None and data.sounds is not None
    hops = np.broadcast_to(data.hop, len(data))
    return RowTimes(
        sounds=data.sounds,
        recordings=data.recording.codes,
        centres=data.time,
        durations=hops if data.duration is None else data.duration,
        recording_lengths=np.array([recording.seconds for recording in data.corpus.recordings]),
        recording_starts=sounds_of(data.corpus).starts,
        gap=2 * data.features.build().reach,
    )


def _table_timeline(data: Dataset) -> RowTimes | None:
    """None if the table has no times, and its rows do not depend on their neighbours.

    Where no column names the recordings, each speaker in each file has a time axis.
    """
    origins, sounds = data.origins, data.sounds
    if sounds is None:
        if data.file is None:
            sounds = np.zeros(len(data), np.int64)
        else:
            sounds = data.file.codes
        if data.speaker is not None:
            sounds = sounds * (len(data.speaker.names) + 1) + data.speaker.codes + 1
    centres: Floats
    durations: Floats
    if origins.starts is not None and origins.ends is not None:
        centres = (origins.starts + origins.ends) / 2
        durations = origins.ends - origins.starts
        gap = TABLE_GAP_SECONDS
        by_row_order = False
    elif _rows_follow_one_another(data):
        centres = np.arange(len(data)) + 0.5
        durations = np.ones(len(data))
        gap = min(_MAX_GAP_ROWS, len(data) // 100)
        by_row_order = True
    else:
        return None
    sounds = np.unique(sounds, return_inverse=True)[1]
    firsts = np.full(sounds.max() + 1, np.inf)
    lasts = np.full(sounds.max() + 1, -np.inf)
    np.minimum.at(firsts, sounds, centres - durations / 2)
    np.maximum.at(lasts, sounds, centres + durations / 2)
    return RowTimes(
        sounds=sounds,
        recordings=sounds,
        centres=centres - firsts[sounds],
        durations=durations,
        recording_lengths=np.maximum(lasts - firsts, 1e-9),
        recording_starts=np.zeros(len(firsts)),
        gap=gap,
        by_row_order=by_row_order,
    )


def _rows_follow_one_another(data: Dataset) -> bool:
    """Whether a row is much nearer to the next one than to other rows of its class.

    A table of few columns is not judged, since sorting it by one of them has the same effect.
    """
    values = data.X if data.unnormalised is None else data.unnormalised
    labels = np.zeros(len(data), np.int32) if data.label is None else data.label.codes
    rows = np.flatnonzero(labels[:-1] == labels[1:])
    if values.shape[1] < _MIN_FEATURES or len(rows) < _MIN_PAIRS:
        return False
    rows = rows[
        sample_evenly(len(rows), min(2000, max(_MIN_PAIRS, _MAX_VALUES // values.shape[1])))
    ]
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    sample = np.nan_to_num(values[rows].astype(np.float64))
    deviations = np.maximum(sample.std(axis=0), 1e-30)
    to_next = np.square((sample - np.nan_to_num(values[rows + 1])) / deviations).sum(axis=1)
    to_any = np.square(np.diff(sample, axis=0) / deviations).sum(axis=1)
    to_any = to_any[np.diff(labels[rows]) == 0]
    return len(to_any) > 0 and bool(np.median(to_next) < _MAX_DISTANCE_RATIO * np.median(to_any))
