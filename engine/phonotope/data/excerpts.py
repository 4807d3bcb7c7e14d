"""From rows of a dataset back to their sound."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from phonotope.arrays import Floats, Ints
from phonotope.audio.files import open_audio, read_audio
from phonotope.data.corpus import Recording, Tier
from phonotope.data.dataset import Dataset

EXAMPLE_RATE = 16_000
GAP_SECONDS = 0.18

_MAX_EXAMPLES = 6
_MAX_ROWS_TRIED = 2000
_CONTEXT_SECONDS = 0.07
_LONGEST_SECONDS = 1.0
_FADE_SECONDS = 0.025


@dataclass(frozen=True)
class Excerpt:
    recording: Recording
    start: float
    end: float


def rows_of(data: Dataset, recording: Recording) -> range:
    """The rows of one recording; none if the dataset lacks it."""
    recordings = data.corpus.recordings if data.corpus else ()
    place = next((at for at, each in enumerate(recordings) if each.path == recording.path), None)
    if place is None or data.recording is None:
        return range(0)
    rows = np.flatnonzero(data.recording.codes == place)
    return range(rows[0], rows[-1] + 1) if len(rows) else range(0)


def spans_of(data: Dataset, rows: Ints, within: range) -> Tier:
    """The stretches of time that `rows` cover in the recording whose rows are `within`."""
    assert data.time is not None and data.features is not None
    codes = np.full(len(within), -1)
    codes[rows[(rows >= within.start) & (rows < within.stop)] - within.start] = 0
    times = data.time[within.start : within.stop]
    return Tier.of_frames(codes, [""], times, data.features.build().hop)


def examples(data: Dataset, rows: Ints) -> list[Excerpt]:
    """A few separate stretches around `rows`, with some context.

    Rows given best first are taken in that order. Of sorted rows, the longest stretches are.
    """
    if data.corpus is None or data.recording is None or data.time is None or not len(rows):
        return []
    ordered = np.sort(rows)
    codes = data.recording.codes[ordered]
    firsts = np.flatnonzero((np.diff(ordered, prepend=-2) > 1) | (np.diff(codes, prepend=-1) != 0))
    lasts = np.append(firsts[1:], len(ordered)) - 1
    if np.array_equal(ordered, rows):
        runs = np.argsort(firsts - lasts, kind="stable")[:_MAX_ROWS_TRIED]
        anchors = ordered[(firsts[runs] + lasts[runs]) // 2]
    else:
        anchors = rows[:_MAX_ROWS_TRIED]
        runs = np.searchsorted(ordered[firsts], anchors, side="right") - 1
    chosen: list[Excerpt] = []
    for run, anchor in zip(runs, data.time[anchors].tolist(), strict=True):
        recording = data.corpus.recordings[codes[firsts[run]]]
        first, last = data.time[ordered[[firsts[run], lasts[run]]]].tolist()
        start = max(0.0, max(first, anchor - _LONGEST_SECONDS / 2) - _CONTEXT_SECONDS)
        end = min(recording.seconds, min(last, anchor + _LONGEST_SECONDS / 2) + _CONTEXT_SECONDS)
        if not any(e.recording is recording and e.start < end and start < e.end for e in chosen):
            chosen.append(Excerpt(recording, start, end))
        if len(chosen) == _MAX_EXAMPLES:
            break
    return chosen


def example_blocks(excerpts: Iterable[Excerpt]) -> Iterator[Floats]:
    """Each excerpt at EXAMPLE_RATE, faded in and out, with a gap after it."""
    for each in excerpts:
        samples = read_audio(each.recording.path, EXAMPLE_RATE, each.start, each.end)
        to_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
        fade = np.sin(np.pi / 2 * np.minimum(to_edge / (_FADE_SECONDS * EXAMPLE_RATE), 1)) ** 2
        yield (samples * fade).astype(np.float32)
        yield np.zeros(round(GAP_SECONDS * EXAMPLE_RATE), np.float32)


def excerpt_blocks(excerpt: Excerpt) -> Iterator[Floats]:
    """A stretch of any length as it is, at its recording's rate."""
    with open_audio(excerpt.recording.path) as audio:
        last = min(audio.frames, round(excerpt.end * audio.rate))
        for start in range(round(excerpt.start * audio.rate), last, audio.rate):
            yield audio.read(start, min(last, start + audio.rate))
