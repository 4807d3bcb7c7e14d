"""The groups that a split holds out whole, and the gap that it leaves between its two sides."""

from collections.abc import Iterator

import numpy as np

from phonotope.base.arrays import Ints, Mask
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.timeline import RowTimes, timeline_of
from phonotope.results import SplitKind

MIN_STRETCHES, MAX_STRETCHES = 5, 25
"""Into which one recording is cut."""

_STRETCH_IN_GAPS = 4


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
    shared = np.zeros(len(rows), dtype=bool)
    if not len(rows) or not len(others):
        return shared
    timeline = timeline_of(data)
    if timeline is not None:
        shared = _near_in_time(timeline, rows, others)
    elif data.sounds is not None and len(_present(data.sounds)) > 1:
        shared = _share_a_code(data.sounds, rows, others)
    if data.content is not None and (data.corpus is None or timeline is None):
        shared |= _share_a_code(data.content, rows, others)
    return shared


def is_split_by_rows(data: Dataset, rows: Ints) -> bool:
    """Whether single rows may be held out, since nothing shows that some belong together."""
    if data.recording is not None or timeline_of(data) is not None:
        return False
    return data.sounds is None or len(_present(data.sounds[rows])) == 1


def _present(codes: Ints) -> Ints:
    return np.flatnonzero(np.bincount(codes))


def _share_a_code(codes: Ints, rows: Ints, others: Ints) -> Mask:
    shared: Mask = (np.bincount(codes[others], minlength=codes.max() + 1) > 0)[codes[rows]]
    return shared


def _near_in_time(timeline: RowTimes, rows: Ints, others: Ints) -> Mask:
    near = _share_a_code(timeline.sounds, rows, others)
    if not near.any():
        return near
    starts, ends = timeline.on_one_axis(others)
    order = np.argsort(starts)
    latest_end = np.append(-np.inf, np.maximum.accumulate(ends[order]))
    row_starts, row_ends = timeline.on_one_axis(rows[near])
    earlier_count = np.searchsorted(starts[order], row_ends + timeline.gap)
    near[near] = latest_end[earlier_count] > row_starts - timeline.gap
    return near


def _candidates(data: Dataset, rows: Ints, labels: Ints) -> Iterator[tuple[SplitKind, Ints]]:
    if data.speaker is not None:
        yield "speaker", _speakers_without_copies(data, rows)
    if data.sounds is not None:
        yield "recording", data.sounds[rows]
    elif data.recording is not None:
        yield "recording", data.recording.codes[rows]
    timeline = timeline_of(data)
    if timeline is not None:
        yield from (("stretch", groups) for groups in _stretches(timeline, rows, labels))


def _speakers_without_copies(data: Dataset, rows: Ints) -> Ints:
    """A "speaker" most of whose content is another's, as in a copied folder, is that other."""
    assert data.speaker is not None
    speakers = data.speaker.codes[rows]
    if data.origins.sound is None:
        content = data.content
    else:
        content = data.sounds
    if content is None or _has_dialogues(data):
        return speakers
    content = content[rows]
    width = int(speakers.max()) + 2
    changes = np.flatnonzero(np.diff(content, prepend=-1) | np.diff(speakers, prepend=-2))
    pairs = np.unique(content[changes].astype(np.int64) * width + speakers[changes] + 1)
    contents, owners = np.divmod(pairs, width)
    first_owners = owners[np.searchsorted(contents, contents)]
    copied = owners != first_owners
    sizes = np.bincount(owners, minlength=width)
    merged = np.arange(width, dtype=np.int32)
    links, counts = np.unique(first_owners[copied] * width + owners[copied], return_counts=True)
    for first, second, count in zip(*np.divmod(links, width), counts, strict=True):
        if first and 2 * count > min(sizes[first], sizes[second]):
            merged[merged == merged[second]] = merged[first]
    return merged[speakers + 1] - 1


def _has_dialogues(data: Dataset) -> bool:
    """Whether several people speak in one recording, whose sound they then rightly share."""
    if data.corpus is not None:
        return any(recording.speaker_tier for recording in data.corpus.recordings)
    recording, speaker = data.origins.recording, data.speaker
    if data.origins.sound is None or recording is None or speaker is None:
        return False
    return bool(((np.diff(recording.codes) == 0) & (np.diff(speaker.codes) != 0)).any())


def _stretches(timeline: RowTimes, rows: Ints, labels: Ints) -> Iterator[Ints]:
    """Two groupings into stretches of time. Only the first keeps labelled intervals whole."""
    seconds = timeline.recording_lengths
    recordings = timeline.recordings[rows]
    wanted = np.maximum(seconds / MAX_STRETCHES, _STRETCH_IN_GAPS * timeline.gap)
    lengths = np.minimum(wanted, seconds / MIN_STRETCHES)[recordings]
    centres = timeline.centres[rows]
    numbers = np.minimum(centres // lengths, MAX_STRETCHES - 1).astype(np.int32)
    # The rows of a table may have been sorted or shuffled.
    order = np.lexsort((centres, recordings))
    begins = np.diff(labels[order], prepend=-2) != 0
    begins |= np.diff(recordings[order], prepend=-1) != 0
    of_interval = np.empty_like(numbers)
    of_interval[order] = numbers[order][begins][np.cumsum(begins) - 1]
    yield timeline.sounds[rows] * MAX_STRETCHES + of_interval
    yield timeline.sounds[rows] * MAX_STRETCHES + numbers
