"""Cuts a stream into fixed windows for the encoder."""

import numpy as np

from phonotope.arrays import Floats
from phonotope.data.frontend import FrameStream, FrontEnd
from phonotope.kernels.threads import in_parallel, single_blas
from phonotope_plugins.features import WhisperParams
from phonotope_plugins.features.framing import RATE
from phonotope_plugins.features.whisper.encoder import encode, log_mel
from phonotope_plugins.features.whisper.weights import encoder_tensors

_STEP, _WIDTH = 320, 384
_LEVEL, _QUIETEST = 0.05, 1e-4


class Whisper(WhisperParams, FrontEnd):
    rate = RATE
    hop = _STEP / RATE
    first_centre = hop / 2
    names = tuple(f"w{column + 1}" for column in range(_WIDTH))

    @property
    def latency(self) -> float:
        return self.window + 2 * self.margin

    def stream(self) -> FrameStream:
        encoder_tensors()
        return _Windows(round(self.window / self.hop), round(self.margin / self.hop), self.block)


class _Windows:
    """A pass gives `size` frames and hears `margin` more on either side, or inward at an end."""

    def __init__(self, size: int, margin: int, blocks: int) -> None:
        self._size, self._margin, self._blocks = size, margin, blocks
        self._samples: Floats = np.empty(0, dtype=np.float32)
        self._dropped = self._given = 0

    def push(self, samples: Floats) -> Floats:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        return self._passes(ended=False)

    def finish(self) -> Floats:
        return self._passes(ended=True)

    def _passes(self, *, ended: bool) -> Floats:
        known, span = self._dropped + len(self._samples) // _STEP, self._size + 2 * self._margin
        wanted = [
            range(first, min(known, first + self._size))
            for first in range(self._given, known, self._size)
            if ended or max(0, first - self._margin) + span <= known
        ]

        def one(first: int, stop: int) -> Floats:
            start = max(0, min(first - self._margin, known - span))
            heard = self._samples[(start - self._dropped) * _STEP :]
            return self._encoded(heard[: min(span, known) * _STEP])[first - start : stop - start]

        if not wanted:
            return np.empty((0, _WIDTH), dtype=np.float32)
        with single_blas():
            frames = np.concatenate(in_parallel(one, wanted))
        self._given = wanted[-1].stop
        surplus = max(0, self._given - span - self._dropped)
        self._samples, self._dropped = self._samples[surplus * _STEP :], self._dropped + surplus
        return frames

    def _encoded(self, samples: Floats) -> Floats:
        samples = samples - samples.mean()
        samples *= _LEVEL / max(float(samples.std()), _QUIETEST)
        # Half a hop on, so that a frame is centred on its own 20 ms.
        return encode(log_mel(np.pad(samples[_STEP // 2 :], (0, _STEP // 2))), self._blocks)
