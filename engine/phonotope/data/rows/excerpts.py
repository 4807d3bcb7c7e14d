"""From rows of a dataset back to their sound."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from phonotope.audio.files import open_audio, read_audio
from phonotope.base.arrays import Floats, Ints
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.keys import runs_of
from phonotope.data.rows.table_audio import TableAudio

EXAMPLE_RATE = 16_000
GAP_SECONDS = 0.18

_MAX_EXAMPLES = 6
_MAX_ROWS_TRIED = 2000
_CONTEXT_SECONDS = {"frame": 0.07, "segment": 0.025, "recording": 0.0}
"""Added on each side: a few frames alone cannot be recognised, and a fade must not eat a token."""
_MAX_FRAME_RUN_SECONDS = 1.0
_MAX_TOKEN_SECONDS = 4.0
_FADE_SECONDS = 0.025


@dataclass(frozen=True)
class Excerpt:
    """A span of a recording, in seconds."""

    recording: Recording
    start: float
    end: float

    def widened(self, margin: float) -> "Excerpt":
        """With `margin` more seconds on each side, as far as the recording goes."""
        end = min(self.recording.seconds, self.end + margin)
        return Excerpt(self.recording, max(0.0, self.start - margin), end)


def rows_of_recording(data: Dataset, recording: Recording) -> range:
    """The rows of one recording; none if the dataset lacks it."""
    recordings = data.corpus.recordings if data.corpus else ()
    for index, candidate in enumerate(recordings):
        if (candidate.path, candidate.channel) == (recording.path, recording.channel):
            return range(*data.first_rows[index : index + 2].tolist())
    return range(0)


def spans_of(data: Dataset, rows: Ints, within: range) -> Tier:
    """The spans that `rows` cover in the recording whose rows are `within`."""
    firsts = lasts = np.unique(rows[(rows >= within.start) & (rows < within.stop)])
    if data.per == "frame":
        firsts, lasts = runs_of(firsts)
    return Tier(data.intervals(firsts)[0], data.intervals(lasts)[1], ("",) * len(firsts))


def examples(data: Dataset, rows: Ints) -> list[Excerpt]:
    """A few excerpts that stand for `rows`, in the order of the rows.

    A segment or a recording is an excerpt of its own. A frame comes with its neighbours among
    `rows`. If the frames are sorted, so that none is marked as best, the longest runs come first.
    """
    if data.audio is not None:
        candidates = (table_excerpt(data.audio, row) for row in rows[: 4 * _MAX_EXAMPLES].tolist())
        return list(islice(filter(None, candidates), _MAX_EXAMPLES))
    if data.corpus is None or data.recording is None or not len(rows):
        return []
    rows, starts, ends = (_frame_spans if data.per == "frame" else _token_spans)(data, rows)
    context = _CONTEXT_SECONDS[data.per]
    chosen = list[Excerpt]()
    for code, start, end in zip(data.recording.codes[rows], starts, ends, strict=True):
        recording = data.corpus.recordings[code]
        start = max(0.0, start - context)
        end = min(recording.seconds, end + context)
        repeats = (e.recording is recording and e.start < end and start < e.end for e in chosen)
        if data.per != "frame" or not any(repeats):
            chosen.append(Excerpt(recording, float(start), float(end)))
        if len(chosen) == _MAX_EXAMPLES:
            break
    return chosen


def _token_spans(data: Dataset, rows: Ints) -> tuple[Ints, Floats, Floats]:
    """The first rows, with their starts and ends."""
    starts, ends = data.intervals(rows := rows[:_MAX_EXAMPLES])
    return rows, starts, np.minimum(ends, starts + _MAX_TOKEN_SECONDS)


def table_excerpt(audio: TableAudio, row: int) -> Excerpt | None:
    """The sound of a table's row; None if it has none that opens."""
    span = audio.span(row)
    if span is None:
        return None
    recording, start, end = span
    context = _CONTEXT_SECONDS["segment"]
    end = min(end, start + _MAX_TOKEN_SECONDS)
    return Excerpt(recording, max(0.0, start - context), min(recording.seconds, end + context))


def _frame_spans(data: Dataset, rows: Ints) -> tuple[Ints, Floats, Floats]:
    """The best rows, with the start and end of the run of chosen frames around each."""
    assert data.recording is not None and data.time is not None
    ordered = np.sort(rows)
    firsts, lasts = runs_of(ordered, data.recording.codes[ordered])
    if np.array_equal(ordered, rows):
        runs = np.argsort(firsts - lasts, kind="stable")[:_MAX_ROWS_TRIED]
        anchors = (firsts[runs] + lasts[runs]) // 2
    else:
        anchors = rows[:_MAX_ROWS_TRIED]
        runs = np.searchsorted(firsts, anchors, side="right") - 1
    centres = data.time[anchors]
    reach = _MAX_FRAME_RUN_SECONDS / 2
    starts = np.maximum(data.time[firsts[runs]], centres - reach)
    return anchors, starts, np.minimum(data.time[lasts[runs]], centres + reach)


def example_blocks(excerpts: Iterable[Excerpt]) -> Iterator[Floats]:
    """Each excerpt at EXAMPLE_RATE, faded in and out, with a gap after it."""
    for excerpt in excerpts:
        recording = excerpt.recording
        samples = read_audio(
            recording.path, EXAMPLE_RATE, excerpt.start, excerpt.end, recording.channel
        )
        to_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
        fade = np.sin(np.pi / 2 * np.minimum(to_edge / (_FADE_SECONDS * EXAMPLE_RATE), 1)) ** 2
        yield (samples * fade).astype(np.float32)
        yield np.zeros(round(GAP_SECONDS * EXAMPLE_RATE), np.float32)


def excerpt_blocks(excerpt: Excerpt) -> Iterator[Floats]:
    """An excerpt of any length, unchanged and at its recording's rate."""
    with open_audio(excerpt.recording.path, excerpt.recording.channel) as audio:
        last = min(audio.frames, round(excerpt.end * audio.rate))
        for start in range(round(excerpt.start * audio.rate), last, audio.rate):
            yield audio.read(start, min(last, start + audio.rate))
