"""Cuts a stream of samples into overlapping windows for an encoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Floats, Graph, in_parallel, single_blas

LIVE_HISTORY, LIVE_STEP, LIVE_LOOK_AHEAD = 65, 5, 5
"""In frames of 20 ms. A live window has this much context, then new frames, then more context."""


@dataclass(frozen=True)
class WindowLayout:
    """Where the windows lie. It depends only on positions in the stream, never on block sizes."""

    step: int
    """Samples from one frame to the next."""
    length: int
    """Samples that give one frame."""
    size: int
    """Frames that are kept from one window."""
    margin: int
    """Frames of context on either side of those. At an end of the sound they move inward."""
    min_span: int
    """The fewest frames in the last window, which is lengthened backwards to have them."""

    @property
    def span(self) -> int:
        """Frames in a whole window."""
        return self.size + 2 * self.margin

    def window(self, first: int, total: int) -> range:
        """The frames to encode in order to keep those from `first` on, of `total` so far."""
        if total <= self.span:
            return range(total)
        start = max(0, min(first - self.margin, total - self.min_span))
        return range(start, min(total, start + self.span))

    def to_onnx(self, graph: Graph, body: Graph, samples: str, encode: Callable[[str], str]) -> str:
        """The frames that a `WindowStream` gives for `samples`, which must hold at least one.

        `encode` adds to `body` the nodes from a window's samples to its frames.
        """
        total = graph.frame_count(samples, self.length, self.step)
        size = graph.op("Where", graph.op("Greater", total, self.span), self.size, total)
        latest_start = graph.op("Sub", total, self.min_span)
        start = body.op("Min", body.op("Sub", body.first_row, self.margin), latest_start)
        start = body.op("Max", start, 0)
        stop = body.op("Add", start, self.span)
        # The last window also takes the samples after its last frame.
        end_of_frames = body.op("Add", body.op("Mul", stop, self.step), self.length - self.step)
        end = body.op("Where", body.op("Less", stop, total), end_of_frames, graph.length(samples))
        frames = encode(body.slice(samples, body.op("Mul", start, self.step), end))
        kept = body.op("Add", body.op("Sub", body.first_row, start), graph.op("Range", 0, size, 1))
        return graph.in_blocks(body, [body.rows_at(frames, kept)], total, size)[0]


class WindowStream:
    """A FrameStream. `encode` turns a window's samples into (frames, `columns`)."""

    def __init__(
        self, layout: WindowLayout, columns: int, encode: Callable[[Floats], Floats]
    ) -> None:
        self._layout, self._encode = layout, encode
        self._none = np.empty((0, columns), dtype=np.float32)
        self._samples: Floats = np.empty(0, dtype=np.float32)
        self._first_buffered = self._next_frame = 0

    def push(self, samples: Floats) -> Floats:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        return self._frames(ended=False)

    def finish(self) -> Floats:
        return self._frames(ended=True)

    def _frames(self, *, ended: bool) -> Floats:
        layout, offset = self._layout, self._first_buffered
        total = offset + max(0, (len(self._samples) - layout.length) // layout.step + 1)
        kept = [
            range(first, min(total, first + layout.size))
            for first in range(self._next_frame, total, layout.size)
            if ended or max(0, first - layout.margin) + layout.span < total
        ]
        if not kept:
            return self._none

        def encode(start: int, stop: int) -> Floats:
            samples = self._samples[(start - offset) * layout.step :]
            if stop < total:
                samples = samples[: (stop - start - 1) * layout.step + layout.length]
            return self._encode(samples)

        windows = [layout.window(frames.start, total) for frames in kept]
        distinct = list(dict.fromkeys(windows))
        with single_blas():
            encoded = dict(zip(distinct, in_parallel(encode, distinct), strict=True))
        self._next_frame = kept[-1].stop
        self._first_buffered = max(offset, self._next_frame - layout.span)
        self._samples = self._samples[(self._first_buffered - offset) * layout.step :]
        return np.concatenate(
            [
                encoded[window][frames.start - window.start : frames.stop - window.start]
                for frames, window in zip(kept, windows, strict=True)
            ]
        )


class SlidingStream:
    """A FrameStream for the microphone, whose frames are at most 0.2 s late.

    It encodes the last 1.5 s whenever 0.1 s of frames have their look-ahead. If more sound has
    arrived, one longer window takes it all. A slow processor therefore answers less often, and does
    not fall behind.
    """

    def __init__(
        self, layout: WindowLayout, columns: int, encode: Callable[[Floats], Floats]
    ) -> None:
        self._layout, self._encode = layout, encode
        self._no_frames = np.empty((0, columns), dtype=np.float32)
        self._samples: Floats = np.empty(0, dtype=np.float32)
        self._answered = 0
        """How many frames at the start of `_samples` were returned, and are now only context."""

    def push(self, samples: Floats) -> Floats:
        step, length = self._layout.step, self._layout.length
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        blocks = [self._no_frames]
        while True:
            available = (len(self._samples) - length) // step + 1
            stop = min(available - LIVE_LOOK_AHEAD, self._answered + self._layout.size)
            if stop - self._answered < LIVE_STEP:
                return np.concatenate(blocks)
            window = self._samples[: (stop + LIVE_LOOK_AHEAD - 1) * step + length]
            with single_blas():
                blocks.append(self._encode(window)[self._answered : stop])
            self._answered = min(stop, LIVE_HISTORY)
            self._samples = self._samples[(stop - self._answered) * step :]

    def finish(self) -> Floats:
        """Nothing: a frame without its look-ahead would be a poor guess, and a costly one."""
        return self._no_frames
