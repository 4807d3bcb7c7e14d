"""Cuts a stream of samples into frames, and combines frames with their neighbours."""

from collections.abc import Callable
from functools import cache

import numpy as np

from phonotope.plugin import Floats, FrameStream, FrontEnd, Graph, frozen
from phonotope_plugins.features import FrameParams

RATE = 16_000


class ShortTime(FrameParams, FrontEnd):
    """Whole frames from the first sample on, without padding: a clip shorter than one has none."""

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

    def framer(self, columns: int, analyse: Callable[[Floats, Floats], Floats]) -> FrameStream:
        """A stream on `analyse(samples, gains)`, which gives one row for each gain.

        The gains multiply each frame's power. Without level normalisation they are all 1.
        """
        # Imported late: the window builds front ends and must not load numba.
        from phonotope.plugin import LevelTracker, frame_powers

        length, step, tracker = self.length, self.step, LevelTracker(self.hop)

        def rows(samples: Floats, count: int) -> Floats:
            samples = frozen(samples)
            if not self.normalise_level:
                return analyse(samples, np.ones(count, dtype=np.float32))
            return analyse(samples, tracker.gains(frame_powers(samples, count, length, step)))

        return Framer(length, step, columns, rows)

    def onnx_gains(self, graph: Graph, variances: str) -> str:
        """The (frames, 1) gains of `framer`, from the frames' (frames,) variances."""
        from phonotope.plugin import LevelTracker

        if not self.normalise_level:
            return graph.constant(1.0)
        return graph.op("Unsqueeze", LevelTracker(self.hop).to_onnx(graph, variances), [1])

    def masking_lags(self) -> tuple[float, float]:
        """The autocorrelation, at lags 0 and 1, of the noise that level normalisation adds.

        It is that of white noise after pre-emphasis and the window, so later lags are zero.
        """
        from phonotope.plugin import MASKING_POWER

        if not self.normalise_level:
            return 0.0, 0.0
        at_lag_0, at_lag_1 = _window_autocorrelation(self.length)
        return (
            MASKING_POWER * (1 + self.preemphasis**2) * at_lag_0,
            -MASKING_POWER * self.preemphasis * at_lag_1,
        )

    def emphasis_db(self, hertz: Floats) -> Floats:
        """The gain of the pre-emphasis filter at each frequency, in decibels."""
        gain = np.abs(1 - self.preemphasis * np.exp(-2j * np.pi * hertz / RATE))
        return 20 * np.log10(np.maximum(gain, 1e-2))


@cache
def _window_autocorrelation(length: int) -> tuple[float, float]:
    window = np.hamming(length)
    return float(window @ window), float(window[1:] @ window[:-1])


class Framer:
    """A FrameStream of frames of `length` samples, `step` apart.

    `analyse(samples, count)` gives the (count, columns) rows of the first frames of `samples`.
    """

    def __init__(
        self, length: int, step: int, columns: int, analyse: Callable[[Floats, int], Floats]
    ) -> None:
        self._length = length
        self._step = step
        self._analyse = analyse
        self._empty = np.empty((0, columns), dtype=np.float32)
        self._buffer: Floats = np.empty(0, dtype=np.float32)
        self._skip = 0  # A hop longer than a frame jumps over samples that are yet to come.

    def push(self, samples: Floats) -> Floats:
        samples, self._skip = samples[self._skip :], max(0, self._skip - len(samples))
        if len(self._buffer):
            samples = np.concatenate([self._buffer, samples], dtype=np.float32)
        count = max(0, (len(samples) - self._length) // self._step + 1)
        self._buffer = samples[count * self._step :].astype(np.float32)
        self._skip += max(0, count * self._step - len(samples))
        if count:
            return self._analyse(samples, count)
        return self._empty

    def finish(self) -> Floats:
        return self._empty


class ContextStream:
    """A FrameStream whose rows each depend on `context` rows of `source` on either side.

    `combine` turns n + 2 * context rows into n. The first and last rows are repeated.
    """

    def __init__(
        self, source: FrameStream, context: int, columns: int, combine: Callable[[Floats], Floats]
    ) -> None:
        self._source = source
        self._context = context
        self._combine = combine
        self._empty = np.empty((0, columns), dtype=np.float32)
        self._buffer: Floats | None = None

    def push(self, samples: Floats) -> Floats:
        return self._take(self._source.push(samples), 0)

    def finish(self) -> Floats:
        return self._take(self._source.finish(), self._context)

    def _take(self, rows: Floats, repeats: int) -> Floats:
        if self._buffer is None:
            if not len(rows):
                return self._empty
            self._buffer = rows[:1].repeat(self._context, axis=0)
        parts = [self._buffer, rows]
        if repeats:
            parts.append((rows if len(rows) else self._buffer)[-1:].repeat(repeats, axis=0))
        rows = np.concatenate(parts)
        self._buffer = rows[-2 * self._context :]
        if len(rows) > 2 * self._context:
            return self._combine(rows)
        return self._empty


def onnx_context(graph: Graph, rows: str, context: int) -> str:
    """Each row side by side with `context` rows on either side, as `ContextStream` sees them."""
    count = graph.length(rows)
    extended = graph.op("Pad", rows, [context, 0, context, 0], mode="edge")
    shifted = [
        graph.slice(extended, offset, graph.op("Add", count, offset))
        for offset in range(2 * context + 1)
    ]
    return graph.op("Concat", *shifted, axis=1)
