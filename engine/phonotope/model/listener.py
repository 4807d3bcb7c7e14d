"""Runs a model on sound as it comes."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.arrays import Floats
from phonotope.audio.files import Resampler
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.plugin.stage import Analysis, run_stages

_VERDICT_SECONDS, _VERDICT_EVERY = 20.0, 0.8
_CONTEXT_SECONDS, _SLOW_EVERY = 2.0, 0.25


@dataclass(frozen=True, eq=False)
class Heard:
    analysis: Analysis | None = None
    """Of the newest frames, which may replace some of the last; for a verdict, of 20 s."""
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
        self._most = (
            round(seconds / self._front_end.hop)
            if model.answer in ("verdict", "segments")
            else 1 << 20
        )
        self._unjudged: Floats = np.empty((0, len(self._front_end.names)), np.float32)
        slow = _SLOW_EVERY if self._front_end.latency > _SLOW_EVERY else 0
        self._every = _VERDICT_EVERY if model.answer == "verdict" else slow
        self._frames, self._waited = 0, 0.0

    def push(self, samples: Floats, quality: int | None = None) -> Heard:
        samples = self._resampler.push(samples)
        frames = self._stream.push(samples)
        self._frames += len(frames)
        self._waited += len(samples) / self._front_end.rate
        if self._transcoder is not None:
            self._transcoder.quality = quality or self._transcoder.quality
            sound = self._transcoder.push(samples)
            return Heard(
                None, sound, self._transcoder.bit_rate, self._transcoder.spectral_distortion
            )
        self._unjudged = np.concatenate([self._unjudged, frames])[-self._most :]
        if self._waited < self._every:
            return Heard()
        # Frames that wait for later sound are guessed from what there is, and given again later.
        self._waited, early = 0.0, copy.deepcopy(self._stream).finish()
        frames = np.concatenate([self._unjudged, early])
        if self._model.answer not in ("verdict", "segments"):
            self._unjudged = frames[:0]
        return Heard(self._analysed(frames, self._frames + len(early)))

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
