"""The one path from samples to feature rows: resampling, the front end, and pooling.

A file, an array and the microphone all go through a `RowStream`, and the rows do not depend on the
sizes of the blocks that it is given. Frames from the cache join the path after the front end.
"""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phonotope.audio.channels import clearest_channel
from phonotope.audio.files import AudioFile, Resampler
from phonotope.base.arrays import Floats, Mask
from phonotope.base.memory import require_memory
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import FrontEnd
from phonotope.data.rows.pooling import Pooling

_BLOCK_VALUES = 1 << 22
_MAX_BLOCK_ROWS = 1 << 17


@dataclass(frozen=True, eq=False)
class Rows:
    """A block of feature rows, with what is known of their sound. Models analyse these."""

    values: Floats
    """(n, features), unscaled."""
    times: Floats | None = None
    """(n,): the centre of each row in seconds, if the rows come from one recording."""
    durations: Floats | None = None
    """(n,): the length of each row in seconds, if the rows are segments or whole recordings."""
    hop: float = 0.0
    """Seconds between the front end's frames."""
    band: float = np.inf
    """The frequency in Hz up to which the sound reaches, if it has been measured."""
    notes: tuple[str, ...] = ()
    """What the user should know about how these rows were made."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: slice | Mask) -> "Rows":
        """Some of the rows, with their times and durations."""
        times, durations = self.times, self.durations
        if times is not None:
            times = times[chosen]
        if durations is not None:
            durations = durations[chosen]
        return replace(self, values=self.values[chosen], times=times, durations=durations)


def joined_rows(blocks: Sequence[Rows]) -> Rows:
    """One or more consecutive blocks of the same stream, as a single block."""
    if len(blocks) == 1:
        return blocks[0]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(block, name) for block in blocks])
        for name in ("values", "times", "durations")
        if getattr(blocks[0], name) is not None
    }
    return replace(blocks[-1], **arrays)


def block_rows(columns: int) -> int:
    """How many rows of that width to work on at once."""
    return min(_MAX_BLOCK_ROWS, max(1, _BLOCK_VALUES // max(1, columns)))


def in_large_blocks(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """Joins small blocks up to the size of `block_rows`, since each block has a fixed cost."""
    waiting: list[Rows] = []
    count = 0
    for block in blocks:
        if count and count + len(block) > block_rows(block.values.shape[1]):
            yield joined_rows(waiting)
            waiting, count = [], 0
        waiting.append(block)
        count += len(block)
    yield joined_rows(waiting)


@dataclass(frozen=True, eq=False)
class Segments:
    """Which stretches of sound become one row each, and how their frames are pooled."""

    intervals: Tier | float
    """The intervals; or a length in seconds, for a segment that ends at every frame."""
    pooling: Pooling
    with_duration: bool = False
    """Whether a segment's duration in seconds is added as its last feature."""


class RowStream:
    """Turns mono samples at `rate` Hz into rows: frames, or with `segments` pooled frames.

    The rows are not yet normalised by speaker. That needs the speaker's statistics, which come
    from a first pass for a recording, and from the latest speech for the microphone.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        rate: int,
        segments: Segments | None = None,
        *,
        live: bool = False,
    ) -> None:
        """With `live`, a slow front end gives its frames sooner, though less exactly."""
        self._resampler = Resampler(rate, front_end.rate)
        if live:
            self._frames = front_end.live_stream()
        else:
            self._frames = front_end.stream()
        self._pooler = _Pooler(front_end, segments)

    def push(self, samples: Floats) -> Rows:
        """Take (n,) samples, and return the rows that they complete."""
        return self._pooler.push(self._frames.push(self._resampler.push(samples)))

    def finish(self) -> Rows:
        """End the sound, and return the rows that were waiting for more of it."""
        last_samples = self._resampler.finish()
        frames = []
        if len(last_samples):
            frames.append(self._frames.push(last_samples))
        frames.append(self._frames.finish())
        return self._pooler.push(np.concatenate(frames), ended=True)

    def preview(self) -> Rows:
        """The waiting rows as they would be if the sound ended now. The stream is unchanged."""
        return copy.copy(self._pooler).push(copy.deepcopy(self._frames).finish(), ended=True)


def rows_of_audio(
    audio: AudioFile, front_end: FrontEnd, segments: Segments | None = None
) -> Iterator[Rows]:
    """The rows of a whole file or array, in blocks. There is at least one, which may be empty."""
    if front_end.prefers_one_channel:
        audio.channel = clearest_channel(audio)
    stream = RowStream(front_end, audio.rate, segments)
    for samples in audio.blocks():
        yield stream.push(samples)
    yield stream.finish()


def rows_of_frames(
    blocks: Sequence[Floats], front_end: FrontEnd, segments: Segments | None = None
) -> Iterator[Rows]:
    """As `rows_of_audio`, from one or more (n, columns) blocks that hold all of the frames."""
    pooler = _Pooler(front_end, segments)
    for number, frames in enumerate(blocks, 1):
        yield pooler.push(np.asarray(frames), ended=number == len(blocks))


class _Pooler:
    """Gives frames their times, and pools them. It holds only the frames of unfinished segments.

    Its state is replaced and never changed in place, so a shallow copy is independent.
    """

    def __init__(self, front_end: FrontEnd, segments: Segments | None) -> None:
        self._first_centre = front_end.first_centre
        self._hop = front_end.hop
        self._segments = segments
        self._frame_count, self._row_count = 0, 0
        self._held: tuple[Floats, ...] = ()
        if segments is not None and isinstance(segments.intervals, Tier):
            # Rows come in the tier's order, so a segment waits for any earlier one that ends later.
            self._latest_ends = np.maximum.accumulate(segments.intervals.ends)

    def push(self, frames: Floats, *, ended: bool = False) -> Rows:
        """The rows that these (n, columns) frames complete. `ended` means that no more follow."""
        self._frame_count += len(frames)
        if self._segments is None:
            return Rows(frames, self._latest_times(len(frames)), hop=self._hop)
        self._held += (frames,)
        intervals = self._segments.intervals
        if isinstance(intervals, Tier):
            starts, ends, next_start = self._finished_intervals(intervals, ended)
        else:
            starts, ends, next_start = self._sliding_intervals(intervals, len(frames))
        self._row_count += len(starts)
        return self._pooled(self._segments, starts, ends, next_start)

    def _latest_times(self, count: int) -> Floats:
        """The centres of the last `count` frames."""
        numbers = np.arange(self._frame_count - count, self._frame_count)
        return self._first_centre + self._hop * numbers

    def _finished_intervals(self, tier: Tier, ended: bool) -> tuple[Floats, Floats, float]:
        """The starts and ends of the intervals that are now complete, and the next one's start."""
        stop = len(tier)
        if not ended:
            stop = int(self._latest_ends.searchsorted(self._latest_times(1)[0]))
            if not self._frame_count:
                stop = 0
        next_start = np.inf
        if stop < len(tier):
            next_start = tier.starts[stop]
        return tier.starts[self._row_count : stop], tier.ends[self._row_count : stop], next_start

    def _sliding_intervals(self, seconds: float, new_frames: int) -> tuple[Floats, Floats, float]:
        """As `_finished_intervals`, for segments of `seconds` that end at each new frame.

        There are none until the sound has lasted that long.
        """
        count = min(new_frames, max(0, self._frame_count - round(seconds / self._hop)))
        ends = self._latest_times(count)
        return ends - seconds, ends, self._latest_times(1)[0] - seconds

    def _pooled(self, segments: Segments, starts: Floats, ends: Floats, next_start: float) -> Rows:
        """Pool these intervals, and then drop the frames that no later interval needs."""
        count = sum(map(len, self._held))
        frames = self._held[-1]
        times = self._latest_times(0)
        if len(self._held) > 1:
            require_memory(2 * 4 * count * frames.shape[1], "Measuring the intervals")
        first_time = self._first_centre + self._hop * (self._frame_count - count)
        # The frames of a long segment are joined once, when it ends, and not at every block.
        if len(starts) or first_time + self._hop < next_start:
            if len(self._held) > 1:
                frames = np.concatenate(self._held)
            times = self._latest_times(count)
            # The frame before a segment's start may be the nearest to a point in it.
            self._held = (frames[max(0, times.searchsorted(next_start) - 1) :],)
        values = segments.pooling.pool(frames, times, starts, ends)
        if segments.with_duration:
            values = np.column_stack([values, ends - starts]).astype(np.float32)
        return Rows(values, (starts + ends) / 2, ends - starts, self._hop)
