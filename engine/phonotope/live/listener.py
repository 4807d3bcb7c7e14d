"""Runs a model on sound as it comes."""

import copy
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.arrays import Floats
from phonotope.data.audio import Resampler
from phonotope.errors import InputError
from phonotope.model import Model
from phonotope.stage import Analysis, run_stages

_VERDICT_SECONDS, _VERDICT_EVERY = 20.0, 0.8
_CONTEXT_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Heard:
    analysis: Analysis | None = None
    """Of the new frames, or for a verdict of the last 20 s. It holds no rows."""
    sound: Floats | None = None
    """What a codec makes of the new samples, at its front end's rate."""
    bit_rate: float = 0.0
    distortion: float = np.nan


class Listener:
    """Its memory does not grow with the time heard."""

    def __init__(self, model: Model, rate: int) -> None:
        if model.features is None:
            raise InputError("This model was trained on a table, so it cannot listen.")
        self._model, self._front_end = model, model.features.build()
        self._resampler, self._stream = (
            Resampler(rate, self._front_end.rate),
            self._front_end.stream(),
        )
        make = model.hook("transcoder")
        self._transcoder: Any = make(model) if make else None
        seconds = _VERDICT_SECONDS if model.answer == "verdict" else _CONTEXT_SECONDS
        self._recent: deque[Floats] = deque(maxlen=round(seconds / self._front_end.hop))
        self._frames, self._since_verdict = 0, 0.0

    def push(self, samples: Floats, quality: int | None = None) -> Heard:
        samples = self._resampler.push(samples)
        frames = self._stream.push(samples)
        self._frames += len(frames)
        self._since_verdict += len(samples) / self._front_end.rate
        if self._transcoder is not None:
            self._transcoder.quality = quality or self._transcoder.quality
            sound = self._transcoder.push(samples)
            return Heard(
                None, sound, self._transcoder.bit_rate, self._transcoder.spectral_distortion
            )
        if self._model.answer not in ("verdict", "segments"):
            return Heard(self._analysed(frames, self._frames))
        self._recent.extend(frames)
        if self._model.answer == "segments":
            return Heard(
                self._analysed(np.array(self._recent), self._frames) if len(frames) else None
            )
        if self._since_verdict < _VERDICT_EVERY:
            return Heard()
        # A front end that works in long windows is asked what it has so far.
        self._since_verdict, early = 0.0, copy.deepcopy(self._stream).finish()
        return Heard(self._analysed(np.array([*self._recent, *early]), self._frames + len(early)))

    def _analysed(self, frames: Floats, end: int) -> Analysis | None:
        if not len(frames):
            return None
        front_end = self._front_end
        times = front_end.first_centre + front_end.hop * np.arange(end - len(frames), end)
        found = run_stages(
            self._model.stages, Analysis(frames, self._model.classes, times, front_end.hop)
        )
        found.rows, found.posteriors = frames[:, :0], None
        return found
