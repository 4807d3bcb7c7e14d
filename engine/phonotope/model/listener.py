"""Runs a model on sound as it arrives. No listener's memory grows with the time heard."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phonotope.audio.endpoints import SpeechDetector, WordCutter
from phonotope.audio.files import Resampler
from phonotope.base.arrays import Floats, Ints, Mask
from phonotope.data.corpus.recordings import Tier
from phonotope.data.rows.normalisation import moments
from phonotope.data.rows.segments import token_rows
from phonotope.errors import InputError
from phonotope.model.inference import analyse_blocks
from phonotope.model.model import Model
from phonotope.model.stage import Analysis, run_stages
from phonotope.phonetics.phones import is_silence

_VERDICT_SECONDS, _VERDICT_INTERVAL_SECONDS = 20.0, 0.8
_CONTEXT_SECONDS = 2.0
_SLOW_INTERVAL_SECONDS = 0.25
"""Between answers, for a front end that is too costly to run on every block."""
_TOKEN_SECONDS = 0.1
"""A model of segments is shown the latest sound as one segment, about as long as a vowel."""
_NORMALISING_SECONDS, _NORMALISING_WORDS = 15.0, 20
"""After this much speech, a speaker is normalised by their own statistics alone."""
_HANGOVER_SECONDS = 0.1
_EDGE_FRAMES = 3


@dataclass(frozen=True, eq=False)
class LiveResult:
    """A listener's answer to a block of samples."""

    analysis: Analysis | None = None
    """Of the newest rows, which may replace some of the last.

    A verdict is on the last 20 s, or on what has been said since a long pause.
    """
    speaking: bool = False
    rows: Floats | None = None
    """While someone is speaking, the new feature rows: pooled and normalised, but not scaled."""
    measured: Floats | None = None
    """Those rows before they were normalised."""
    sound: Floats | None = None
    """What a codec makes of the new samples, at its front end's rate."""
    bit_rate: float = 0.0
    distortion: float = np.nan
    """The codec's spectral distortion in decibels."""


class Listener(ABC):
    """Takes mono samples at `rate` Hz. `listener_for` chooses the kind that suits a model."""

    def __init__(self, model: Model, rate: int) -> None:
        if model.features is None:
            raise InputError("This model was trained on a table, so it cannot listen.")
        self._model, self._front_end = model, model.features.build()
        self._resampler = Resampler(rate, self._front_end.rate)

    @abstractmethod
    def push(self, samples: Floats) -> LiveResult: ...


def listener_for(model: Model, rate: int) -> Listener:
    if model.hook("transcoder"):
        return CodecListener(model, rate)
    if model.row_settings.per == "recording":
        return WordListener(model, rate)
    return FrameListener(model, rate)


class CodecListener(Listener):
    """Encodes and decodes."""

    def __init__(self, model: Model, rate: int) -> None:
        super().__init__(model, rate)
        make: Any = model.hook("transcoder")
        self.transcoder = make(model)

    def push(self, samples: Floats) -> LiveResult:
        codec = self.transcoder
        sound = codec.push(self._resampler.push(samples))
        return LiveResult(
            sound=sound, bit_rate=codec.bit_rate, distortion=codec.spectral_distortion
        )


class WordListener(Listener):
    """For a model of whole recordings: it answers each word, once a pause has ended it."""

    def __init__(self, model: Model, rate: int) -> None:
        super().__init__(model, rate)
        self._cutter = WordCutter(self._front_end.rate)
        self._speaker = _RunningNormaliser(model, _NORMALISING_WORDS)

    def push(self, samples: Floats) -> LiveResult:
        if not (words := self._cutter.push(self._resampler.push(samples))):
            return LiveResult()
        front_end, pooling, rows = self._front_end, self._model.row_settings.pooling, []
        lengths = np.array([len(sound) / front_end.rate for _, sound in words])
        for (_, sound), length in zip(words, lengths[:, None], strict=True):
            frames = front_end.frames(sound)
            rows.append(pooling.pool(frames, front_end.times(len(frames)), 0 * length, length))
        self._speaker.add(pooled := np.concatenate(rows))
        centres = np.array([start for start, _ in words]) + lengths / 2
        normalised = self._speaker.normalised(pooled)
        return LiveResult(_analysed(self._model, normalised, centres, front_end.hop, lengths))


class FrameListener(Listener):
    """Answers each frame; or, for a model that needs context, the latest seconds again."""

    def __init__(self, model: Model, rate: int) -> None:
        super().__init__(model, rate)
        front_end = self._front_end
        self._stream, self._detector = front_end.stream(), SpeechDetector(front_end.rate)
        self._speaker = _RunningNormaliser(model, round(_NORMALISING_SECONDS / front_end.hop))
        seconds = {"verdict": _VERDICT_SECONDS, "segments": _CONTEXT_SECONDS}.get(model.answer, 0)
        self._context = round(seconds / front_end.hop)
        self._token = (
            round(_TOKEN_SECONDS / front_end.hop) if model.row_settings.per == "segment" else 0
        )
        self._interval = _SLOW_INTERVAL_SECONDS if front_end.latency > _SLOW_INTERVAL_SECONDS else 0
        if model.answer == "verdict":
            self._interval = _VERDICT_INTERVAL_SECONDS
        self._turn_start = -np.inf
        self._skips_pauses = model.answer == "labels" and not any(map(is_silence, model.classes))
        """With no class for silence, the model would give a pause its nearest vowel or speaker."""
        self._frames: Floats = np.empty((0, len(front_end.names)), np.float32)
        self._frame_count, self._unanswered, self._waited = 0, 0, 0.0

    def push(self, samples: Floats) -> LiveResult:
        front_end, samples = self._front_end, self._resampler.push(samples)
        self._detector.push(samples)
        new = self._stream.push(samples)
        self._frames = np.concatenate([self._frames, new])
        self._frame_count += len(new)
        self._unanswered += len(new)
        self._waited += len(samples) / front_end.rate
        if self._waited < self._interval:
            return LiveResult()
        speaking, count = self._detector.pause < _HANGOVER_SECONDS + self._waited, self._unanswered
        # Frames that wait for later sound are guessed from what there is, and answered again later.
        early = copy.deepcopy(self._stream).finish()
        frames, end = np.concatenate([self._frames, early]), self._frame_count + len(early)
        times = front_end.first_centre + front_end.hop * np.arange(end - len(frames), end)
        rows, times = self._rows(frames, times)
        if speaking:
            final = max(0, len(rows) - len(early))
            self._speaker.add(rows[max(0, final - count) : final])
        self._frames = self._frames[max(0, len(self._frames) - max(self._context, self._token)) :]
        self._unanswered, self._waited = 0, 0.0
        if self._model.answer == "verdict":
            # Or the next speaker's language would be judged together with the last one's.
            self._turn_start = max(self._turn_start, self._detector.turn_start())
            rows, times = rows[times >= self._turn_start], times[times >= self._turn_start]
        if not len(rows):
            return LiveResult()
        measured, rows = rows, self._speaker.normalised(rows)
        analysis = _analysed(self._model, rows, times, front_end.hop)
        if self._skips_pauses:
            analysis = _blanked(analysis, self._detector.spoken(times))
        # The very last guesses are from windows that reach beyond the sound.
        stop = max(0, len(rows) - min(len(early), _EDGE_FRAMES))
        newest = slice(max(0, stop - count), stop)
        return (
            LiveResult(analysis, True, rows[newest], measured[newest])
            if speaking
            else LiveResult(analysis)
        )

    def _rows(self, frames: Floats, times: Floats) -> tuple[Floats, Floats]:
        """The model's rows with their times: the frames, or a segment that ends at each."""
        if not self._token:
            return frames, times
        assert self._model.features is not None
        settings, ends = self._model.row_settings, times[self._token :]
        tokens = Tier(ends - _TOKEN_SECONDS, ends, ("",) * len(ends))
        timed = settings.has_duration(self._model.features)
        rows = token_rows(frames, times, tokens, settings.pooling, with_duration=timed)
        return rows, ends - _TOKEN_SECONDS / 2


class _RunningNormaliser:
    """Normalises by the speaker's latest rows, for a model that was trained on normalised speech.

    Until there are `min_rows`, the average training speaker fills in. That takes longer than for a
    file, or one long vowel would be taken for the middle of the speaker's range.
    """

    def __init__(self, model: Model, min_rows: int) -> None:
        self._normaliser = model.normaliser and replace(model.normaliser, min_rows=min_rows)
        self._max_rows = 2 * min_rows
        self._rows: Floats = np.empty((0, len(model.feature_names)), np.float32)

    def add(self, rows: Floats) -> None:
        if self._normaliser is not None:
            self._rows = np.concatenate([self._rows, rows])[-self._max_rows :]

    def normalised(self, rows: Floats) -> Floats:
        if (normaliser := self._normaliser) is None:
            return rows
        statistics = moments(normaliser.kind, normaliser.feature_names, self._rows)
        return normaliser.normalised(rows, statistics)


def _blanked(analysis: Analysis, spoken: Mask) -> Analysis:
    """With answers only for the rows that are `spoken`."""

    def kept(codes: Ints | None) -> Ints | None:
        return None if codes is None else np.where(spoken, codes, -1)

    return replace(analysis, labels=kept(analysis.labels), units=kept(analysis.units))


def _analysed(
    model: Model, rows: Floats, times: Floats, hop: float, durations: Floats | None = None
) -> Analysis:
    """Without its large arrays, since it goes to another process."""
    request = Analysis(rows, model.classes, times, hop)
    request.durations = durations
    if model.answer in ("segments", "verdict"):
        analysis = run_stages(model.stages, request)
    else:
        analysis = analyse_blocks(model.stages, request, model.answer)
    return replace(analysis, rows=rows[:, :0], posteriors=None)
