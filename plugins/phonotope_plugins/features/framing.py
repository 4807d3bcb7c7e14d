"""Cuts a stream of samples into frames, and gives frames their neighbours."""

from collections.abc import Callable

import numpy as np

from phonotope.arrays import Floats
from phonotope.data.frontend import FrameStream, FrontEnd
from phonotope_plugins.features import FrameParams

RATE = 16_000


class ShortTime(FrameParams, FrontEnd):
    """Whole frames from the first sample on: no padding, so a shorter clip has none."""

    rate = RATE

    @property
    def length(self) -> int:
        """Samples in a frame."""
        return round(self.frame_ms * RATE / 1000)

    @property
    def step(self) -> int:
        """Samples in a hop."""
        return round(self.hop_ms * RATE / 1000)

    @property
    def hop(self) -> float:
        return self.step / RATE

    @property
    def first_centre(self) -> float:
        return self.length / 2 / RATE

    @property
    def latency(self) -> float:
        return self.first_centre

    def emphasis_db(self, hertz: Floats) -> Floats:
        """What pre-emphasis added at each frequency."""
        gain = np.abs(1 - self.preemphasis * np.exp(-2j * np.pi * hertz / RATE))
        return 20 * np.log10(np.maximum(gain, 1e-2))


class Framer:
    """`analyse(samples, count)` gives the rows of the first `count` frames of `samples`."""

    def __init__(
        self, length: int, step: int, columns: int, analyse: Callable[[Floats, int], Floats]
    ) -> None:
        self._length, self._step, self._analyse = length, step, analyse
        self._none = np.empty((0, columns), dtype=np.float32)
        self._kept: Floats = np.empty(0, dtype=np.float32)
        self._skip = 0  # A hop longer than a frame jumps over samples that are yet to come.

    def push(self, samples: Floats) -> Floats:
        samples, self._skip = samples[self._skip :], max(0, self._skip - len(samples))
        if len(self._kept):
            samples = np.concatenate([self._kept, samples], dtype=np.float32)
        count = max(0, (len(samples) - self._length) // self._step + 1)
        self._kept = samples[count * self._step :].astype(np.float32)
        self._skip += max(0, count * self._step - len(samples))
        return self._analyse(samples, count) if count else self._none

    def finish(self) -> Floats:
        return self._none


class Neighbours:
    """`combine` turns n + 2 * reach rows into n. The first and last rows are repeated."""

    def __init__(
        self, source: FrameStream, reach: int, columns: int, combine: Callable[[Floats], Floats]
    ) -> None:
        self._source, self._reach, self._combine = source, reach, combine
        self._none = np.empty((0, columns), dtype=np.float32)
        self._kept: Floats | None = None

    def push(self, samples: Floats) -> Floats:
        return self._take(self._source.push(samples), 0)

    def finish(self) -> Floats:
        return self._take(self._source.finish(), self._reach)

    def _take(self, rows: Floats, repeats: int) -> Floats:
        if self._kept is None:
            if not len(rows):
                return self._none
            self._kept = rows[:1].repeat(self._reach, axis=0)
        parts = [self._kept, rows]
        if repeats:
            parts.append((rows if len(rows) else self._kept)[-1:].repeat(repeats, axis=0))
        rows = np.concatenate(parts)
        self._kept = rows[-2 * self._reach :]
        return self._combine(rows) if len(rows) > 2 * self._reach else self._none
