"""Cuts a stream of samples into overlapping windows for an encoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Floats, in_parallel, single_blas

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
