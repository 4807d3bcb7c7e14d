"""Runs a model on sound as it arrives. No listener's memory grows with the time heard."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phonotope.audio.endpoints import SpeechDetector, Word, WordCutter
from phonotope.audio.files import Resampler
from phonotope.audio.ring_buffer import RingBuffer
from phonotope.base.arrays import Floats, Ints, Mask
from phonotope.data.corpus.bandwidth import SECONDS_MEASURED, band_edge
from phonotope.data.rows.normalisation import moments
from phonotope.data.rows.stream import Rows, RowStream, joined_rows
from phonotope.data.rows.words import rows_of_words
from phonotope.errors import InputError
from phonotope.model.inference import analyse
from phonotope.model.model import Model
from phonotope.model.stage import Analysis
from phonotope.phonetics.phones import is_silence

_VERDICT_SECONDS = 20.0
_VERDICT_INTERVAL_SECONDS = 0.25
_CONTEXT_SECONDS = 2.0
"""A transcriber decodes this much again with each new frame, and may revise the later half."""
_SEGMENT_SECONDS = 0.1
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
        self._model = model
        self._front_end = model.features.build()
        self._rate = rate

    @abstractmethod
    def push(self, samples: Floats) -> LiveResult: ...

    def finish(self) -> LiveResult:
        """The answer for anything that is left, once the sound has ended."""
        return LiveResult()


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
        self._resampler = Resampler(rate, self._front_end.rate)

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
        self._cutter = WordCutter(rate)
        self._speaker = _RunningNormaliser(model, _NORMALISING_WORDS)

    def push(self, samples: Floats) -> LiveResult:
        return self._answer(self._cutter.push(samples))

    def finish(self) -> LiveResult:
        return self._answer(self._cutter.finish())

    def _answer(self, words: list[Word]) -> LiveResult:
        if not words:
            return LiveResult()
        blocks = rows_of_words(words, self._rate, self._front_end, self._model.row_settings)
        rows = replace(joined_rows(blocks), band=band_edge(words[-1][1], self._rate))
        self._speaker.add(rows.values)
        return LiveResult(_analysed(self._model, self._speaker.normalised(rows)))


class FrameListener(Listener):
    """Answers each frame; or, for a model that needs context, the latest seconds again."""

    def __init__(self, model: Model, rate: int) -> None:
        super().__init__(model, rate)
        front_end = self._front_end
        segments = None
        if model.row_settings.per == "segment":
            segments = model.row_settings.segments(_SEGMENT_SECONDS, front_end)
        # A verdict needs the long windows that it was trained on, so it previews the last one.
        self._stream = RowStream(front_end, rate, segments, live=model.answer != "verdict")
        self._detector = SpeechDetector(rate)
        self._band = _RunningBand(rate)
        self._speaker = _RunningNormaliser(model, round(_NORMALISING_SECONDS / front_end.hop))
        seconds = {"verdict": _VERDICT_SECONDS, "segments": _CONTEXT_SECONDS}.get(model.answer, 0)
        self._context_rows = round(seconds / front_end.hop)
        self._interval = 0.0
        if model.answer == "verdict":
            self._interval = _VERDICT_INTERVAL_SECONDS
        self._turn_start = -np.inf
        self._skips_pauses = model.answer == "labels" and not any(map(is_silence, model.classes))
        """With no class for silence, the model would give a pause its nearest vowel or speaker."""
        self._context: list[Rows] = []
        self._unanswered: list[Rows] = []
        self._waited = 0.0

    def push(self, samples: Floats) -> LiveResult:
        self._detector.push(samples)
        self._band.push(samples)
        self._unanswered.append(self._stream.push(samples))
        self._waited += len(samples) / self._rate
        if self._waited < self._interval:
            return LiveResult()
        # Rows that wait for later sound are guessed from what there is, and answered again later.
        return self._answer(self._stream.preview())

    def finish(self) -> LiveResult:
        """The notes, and the answer for any rows that are left, once the sound has ended."""
        last = self._stream.finish()
        self._unanswered.append(last)
        self._band.finish()
        return self._answer(last.take(slice(0)), ended=True)

    def _answer(self, guessed: Rows, *, ended: bool = False) -> LiveResult:
        speaking = self._detector.pause < _HANGOVER_SECONDS + self._waited
        new = joined_rows(self._unanswered)
        if not len(new) and not len(guessed) and not ended:
            return LiveResult()
        if speaking:
            if not self._detector.held:
                self._speaker.add(new.values)
            self._band.measure_if_due()
        settled = joined_rows([*self._context, new])
        self._context = [settled.take(slice(max(0, len(settled) - self._context_rows), None))]
        self._unanswered, self._waited = [], 0.0
        measured = replace(joined_rows([settled, guessed]), band=self._band.hertz)
        assert measured.times is not None
        if self._model.answer == "verdict":
            # Or the next speaker's language would be judged together with the last one's.
            self._turn_start = max(self._turn_start, self._detector.turn_start())
            measured = measured.take(measured.times >= self._turn_start)
        if not len(measured) and not ended:
            return LiveResult()
        rows = self._speaker.normalised(measured)
        analysis = _analysed(self._model, rows)
        if self._model.answer == "verdict":
            self._follow_change_of_language(analysis)
        elif self._model.answer == "segments":
            analysis = _without_first_rows(
                analysis, len(settled) - len(new) - self._context_rows // 2
            )
        if self._skips_pauses:
            assert rows.times is not None
            analysis = _blanked(analysis, self._detector.spoken(rows.times))
        if not speaking:
            return LiveResult(analysis)
        # The very last guesses are from windows that reach beyond the sound.
        stop = max(0, len(rows) - min(len(guessed), _EDGE_FRAMES))
        newest = slice(max(0, stop - len(new)), stop)
        return LiveResult(analysis, True, rows.values[newest], measured.values[newest])

    def _follow_change_of_language(self, analysis: Analysis) -> None:
        """From now on, judge only what was said since the stage last saw the answer change."""
        for tier in analysis.tiers.values():
            if len(tier) > 1:
                self._turn_start = max(self._turn_start, float(tier.starts[-1]))


class _RunningBand:
    """How far up the sound reaches, measured on the latest seconds as on the middle of a file."""

    def __init__(self, rate: int) -> None:
        self._tape = RingBuffer(rate, SECONDS_MEASURED)
        self._measured_at = 0.0
        self.hertz = rate / 2

    def push(self, samples: Floats) -> None:
        self._tape.add(samples)

    def measure_if_due(self) -> None:
        if self._tape.seconds >= self._measured_at + SECONDS_MEASURED:
            self._measure()

    def finish(self) -> None:
        if not self._measured_at:
            self._measure()

    def _measure(self) -> None:
        self._measured_at = self._tape.seconds
        self.hertz = band_edge(self._tape.since(0)[0], self._tape.rate)


class _RunningNormaliser:
    """Normalises by the speaker's latest rows, for a model that was trained on normalised speech.

    Until there are `min_rows`, the average training speaker fills in. That takes longer than for a
    file, or a few vowels would be taken for the middle of the speaker's range.
    """

    def __init__(self, model: Model, min_rows: int) -> None:
        self._normaliser = model.normaliser and replace(model.normaliser, min_rows=min_rows)
        self._max_rows = 2 * min_rows
        self._rows: Floats = np.empty((0, len(model.feature_names)), np.float32)

    def add(self, rows: Floats) -> None:
        if self._normaliser is not None:
            self._rows = np.concatenate([self._rows, rows])[-self._max_rows :]

    def normalised(self, rows: Rows) -> Rows:
        normaliser = self._normaliser
        if normaliser is None:
            return rows
        statistics = moments(normaliser.kind, normaliser.feature_names, self._rows)
        return replace(rows, values=normaliser.normalised(rows.values, statistics))


def _without_first_rows(analysis: Analysis, count: int) -> Analysis:
    """The first rows were only context, and their earlier answers are the better ones."""
    later: dict[str, Any] = {}
    for name in ("rows", "times", "units", "labels"):
        values = getattr(analysis, name)
        if values is not None:
            later[name] = values[max(0, count) :]
    return replace(analysis, extra={}, **later)


def _blanked(analysis: Analysis, spoken: Mask) -> Analysis:
    """With answers only for the rows that are `spoken`."""

    def kept(codes: Ints | None) -> Ints | None:
        if codes is None:
            return None
        return np.where(spoken, codes, -1)

    return replace(analysis, labels=kept(analysis.labels), units=kept(analysis.units))


def _analysed(model: Model, rows: Rows) -> Analysis:
    """Without its large arrays, since it goes to another process."""
    analysis = analyse(model, [rows])
    if model.row_settings.per == "segment":
        analysis.durations = None  # The segments overlap, and each stands for one hop.
    return replace(analysis, rows=rows.values[:, :0], posteriors=None)
