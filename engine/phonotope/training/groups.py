"""The groups that a split holds out whole, and the gap that it leaves between its two sides."""

from collections.abc import Iterator

import numpy as np

from phonotope.base.arrays import Floats, Ints, Mask
from phonotope.data.rows.dataset import Dataset
from phonotope.results import SplitKind

MIN_STRETCHES, MAX_STRETCHES = 5, 25
"""Into which one recording is cut."""

_STRETCH_IN_GAPS = 4
_SECONDS_APART = 1e6
"""Recordings are laid on one time axis, further apart than any of them is long."""


def groupings(data: Dataset, rows: Ints, labels: Ints) -> Iterator[tuple[SplitKind, Ints]]:
    """The ways to group `rows`, best first, each as a group number from 0 for every row."""
    for kind, codes in _candidates(data, rows, labels):
        if (groups := renumbered(codes)).any():
            yield kind, groups


def renumbered(codes: Ints) -> Ints:
    """From 0 without gaps, in the same order; -1 is a value like any other."""
    dense: Ints = (np.cumsum(np.bincount(codes + 1) > 0, dtype=np.int32) - 1)[codes + 1]
    return dense


def touching(data: Dataset, rows: Ints, others: Ints) -> Mask:
    """Which of `rows` are copies of `others`, or share sound with them through the front end."""
    content = data.content
    if content is None or not len(rows) or not len(others):
        return np.zeros(len(rows), dtype=bool)
    shared: Mask = (np.bincount(content[others], minlength=content.max() + 1) > 0)[content[rows]]
    if not data.within_recordings or not shared.any():
        return shared
    starts, ends = _on_one_axis(data, content, others)
    order = np.argsort(starts)
    latest_end = np.append(-np.inf, np.maximum.accumulate(ends[order]))
    row_starts, row_ends = _on_one_axis(data, content, rows[shared])
    gap = gap_seconds(data)
    earlier_count = np.searchsorted(starts[order], row_ends + gap)
    shared[shared] = latest_end[earlier_count] > row_starts - gap
    return shared


def gap_seconds(data: Dataset) -> float:
    """Two frames this far apart have no sample in common."""
    assert data.features is not None
    return 2 * data.features.build().reach


def _on_one_axis(data: Dataset, content: Ints, rows: Ints) -> tuple[Floats, Floats]:
    starts, ends = data.intervals(rows)
    assert data.corpus is not None and data.recording is not None
    trimmed = np.array([each.sound_start for each in data.corpus.recordings])
    offsets = _SECONDS_APART * content[rows] + trimmed[data.recording.codes[rows]]
    return starts + offsets, ends + offsets


def _candidates(data: Dataset, rows: Ints, labels: Ints) -> Iterator[tuple[SplitKind, Ints]]:
    content = None if data.content is None else data.content[rows]
    if data.speaker is not None:
        speakers = data.speaker.codes[rows]
        yield "speaker", speakers if content is None else _without_copies(speakers, content, data)
    if data.recording is not None:
        recordings = data.recording.codes[rows] if content is None else content
        yield "recording", recordings
        if data.within_recordings:
            yield from (("stretch", each) for each in _stretches(data, rows, recordings, labels))


def _without_copies(speakers: Ints, content: Ints, data: Dataset) -> Ints:
    """A "speaker" most of whose content is another's, as in a copied folder, is that other."""
    if data.corpus is not None and any(each.speaker_tier for each in data.corpus.recordings):
        return speakers
    width = int(speakers.max()) + 2
    changes = np.flatnonzero(np.diff(content, prepend=-1) | np.diff(speakers, prepend=-2))
    pairs = np.unique(content[changes].astype(np.int64) * width + speakers[changes] + 1)
    contents, owners = np.divmod(pairs, width)
    first_owners = owners[np.searchsorted(contents, contents)]
    copied = owners != first_owners
    sizes, merged = np.bincount(owners, minlength=width), np.arange(width, dtype=np.int32)
    links, counts = np.unique(first_owners[copied] * width + owners[copied], return_counts=True)
    for first, second, count in zip(*np.divmod(links, width), counts, strict=True):
        if first and 2 * count > min(sizes[first], sizes[second]):
            merged[merged == merged[second]] = merged[first]
    return merged[speakers + 1] - 1


def _stretches(data: Dataset, rows: Ints, sounds: Ints, labels: Ints) -> Iterator[Ints]:
    """Two groupings into stretches of time: one that keeps labelled intervals whole, one that does
    not.
    """
    assert data.corpus is not None and data.recording is not None and data.time is not None
    seconds = np.array([each.seconds for each in data.corpus.recordings])
    wanted = np.maximum(seconds / MAX_STRETCHES, _STRETCH_IN_GAPS * gap_seconds(data))
    recordings = data.recording.codes[rows]
    lengths = np.minimum(wanted, seconds / MIN_STRETCHES)[recordings]
    numbers = np.minimum(data.time[rows] // lengths, MAX_STRETCHES - 1).astype(np.int32)
    begins = (np.diff(labels, prepend=-2) != 0) | (np.diff(recordings, prepend=-1) != 0)
    yield sounds * MAX_STRETCHES + numbers[begins][np.cumsum(begins) - 1]
    yield sounds * MAX_STRETCHES + numbers
