"""Where speech starts and ends, from its energy alone (after Rabiner and Sambur 1975).

Every threshold is relative to the noise floor or to the loudest sound, so the microphone's gain
does not matter.
"""

from collections import deque
from itertools import islice

import numpy as np

from phonotope.audio.ring_buffer import RingBuffer
from phonotope.base.arrays import Floats, Mask
from phonotope.base.onnx_graph import FLOAT, INT64, Graph

FRAME_SECONDS = 0.01

Word = tuple[float, Floats]
"""Its start in seconds, and its samples."""

_ABOVE_NOISE_DECIBELS = 10.0
_BELOW_PEAK_DECIBELS = 35.0
_NOISE_QUANTILE = 0.05
_HISTORY_SECONDS = 10.0
_MIN_BURST_FRAMES = 5
"""A shorter sound is a click, such as that of the key that stops a recording."""
_MARGIN_SECONDS = 0.03
_HELD_SECONDS = 0.3
_HELD_RANGE_DECIBELS = 8.0
_TURN_PAUSE_SECONDS, _MIN_TURN_SECONDS = 3.0, 0.5
"""A turn begins after a pause this long, once it has more speech than a cough has."""
_PAUSE_SECONDS = 0.35
_MIN_WORD_SECONDS = 0.15
_MAX_WORD_SECONDS = 4.0


def frame_levels(samples: Floats, rate: int) -> Floats:
    """The level in decibels of each whole frame of FRAME_SECONDS, without any constant offset."""
    size = round(rate * FRAME_SECONDS)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    return np.asarray(10 * np.log10(frames.var(axis=1) + 1e-14))


def _threshold(levels: Floats) -> float:
    noise = np.quantile(levels, _NOISE_QUANTILE)
    return float(max(noise + _ABOVE_NOISE_DECIBELS, levels.max() - _BELOW_PEAK_DECIBELS))


def speech_span(levels: Floats) -> tuple[float, float] | None:
    """The start and end in seconds of the speech among `frame_levels`; None if there is none."""
    if len(levels) < _MIN_BURST_FRAMES:
        return None
    loud = np.convolve(levels > _threshold(levels), np.ones(_MIN_BURST_FRAMES, int), "valid")
    if not len(bursts := np.flatnonzero(loud == _MIN_BURST_FRAMES)):
        return None
    frames = bursts[0], bursts[-1] + _MIN_BURST_FRAMES, len(levels)
    start, end, whole = (FRAME_SECONDS * float(frame) for frame in frames)
    return max(0.0, start - _MARGIN_SECONDS), min(whole, end + _MARGIN_SECONDS)


def onnx_word_span(graph: Graph, samples: str, rate: int) -> tuple[str, str, str]:
    """`speech_span` as ONNX nodes: its start and end in samples, and whether it can be a word."""
    size = round(rate * FRAME_SECONDS)
    count = graph.op("Max", graph.frame_count(samples, size, size), _MIN_BURST_FRAMES)
    covered = graph.op("Mul", count, size)
    frames = graph.op(
        "Reshape", graph.slice(graph.padded(samples, covered), 0, covered), [-1, size]
    )
    frames = graph.op("Sub", frames, graph.op("ReduceMean", frames, [1]))
    variances = graph.op("ReduceMean", graph.op("Mul", frames, frames), [1], keepdims=0)
    levels = graph.op("Mul", graph.op("Log", graph.op("Add", variances, 1e-14)), 10 / np.log(10))
    loud = graph.op("Cast", graph.op("Greater", levels, _onnx_threshold(graph, levels)), to=FLOAT)
    burst_count = graph.op("Sub", count, _MIN_BURST_FRAMES - 1)
    shifted = [
        graph.slice(loud, offset, graph.op("Add", burst_count, offset))
        for offset in range(_MIN_BURST_FRAMES)
    ]
    bursts = graph.op("Min", *shifted)
    first = graph.op("ArgMax", bursts, keepdims=0)
    last = graph.op("ArgMax", bursts, keepdims=0, select_last_index=1)
    margin = round(_MARGIN_SECONDS / FRAME_SECONDS)
    start = graph.op("Max", graph.op("Sub", first, margin), 0)
    end = graph.op("Min", graph.op("Add", last, _MIN_BURST_FRAMES + margin), count)
    min_frames = round(_MIN_WORD_SECONDS / FRAME_SECONDS)
    is_long_enough = graph.op("GreaterOrEqual", graph.op("Sub", end, start), min_frames)
    has_burst = graph.op("Greater", graph.op("Gather", bursts, first), 0.0)
    is_word = graph.op("And", has_burst, is_long_enough)
    return graph.op("Mul", start, size), graph.op("Mul", end, size), is_word


def _onnx_threshold(graph: Graph, levels: str) -> str:
    rising = graph.ops("TopK", 2, levels, graph.op("Shape", levels), largest=0)[0]
    last = graph.op("Sub", graph.length(levels), 1)
    position = graph.op("Mul", graph.op("Cast", last, to=FLOAT), _NOISE_QUANTILE)
    index = graph.op("Cast", position, to=INT64)
    below = graph.op("Gather", rising, index)
    gap = graph.op("Sub", graph.op("Gather", rising, graph.op("Add", index, 1)), below)
    fraction = graph.op("Sub", position, graph.op("Floor", position))
    noise = graph.op("Add", below, graph.op("Mul", fraction, gap))
    below_peak = graph.op("Sub", graph.op("Gather", rising, last), _BELOW_PEAK_DECIBELS)
    return graph.op("Max", graph.op("Add", noise, _ABOVE_NOISE_DECIBELS), below_peak)


class SpeechDetector:
    """Follows a stream of samples at `rate` Hz. Times count from its start."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._size = round(rate * FRAME_SECONDS)
        self._rest: Floats = np.empty(0, np.float32)
        self._levels: deque[float] = deque(maxlen=round(_HISTORY_SECONDS / FRAME_SECONDS))
        self.seconds = 0.0
        self.last_speech = -np.inf
        """The end of the latest frame that was loud enough to be speech."""

    def push(self, samples: Floats) -> None:
        samples = np.concatenate([self._rest, samples])
        levels = frame_levels(samples, self._rate)
        self._rest = samples[len(levels) * self._size :]
        if len(levels):
            self._levels.extend(levels.tolist())
            frame = self._size / self._rate
            if len(loud := np.flatnonzero(levels > _threshold(np.array(self._levels)))):
                self.last_speech = self.seconds + frame * float(loud[-1] + 1)
            self.seconds += frame * len(levels)

    @property
    def pause(self) -> float:
        """The seconds since the last speech."""
        return self.seconds - self.last_speech

    @property
    def held(self) -> bool:
        """Whether the latest sound has a steady level. That of speech swings with each syllable."""
        count = round(_HELD_SECONDS / FRAME_SECONDS)
        latest = list(islice(reversed(self._levels), count))
        return len(latest) == count and max(latest) - min(latest) < _HELD_RANGE_DECIBELS

    def spoken(self, times: Floats) -> Mask:
        """Whether there was speech at each of these times, of the last ten seconds."""
        loud = self._loud_times()
        before, after = (np.searchsorted(loud, times + s * _MARGIN_SECONDS) for s in (-1, 1))
        return np.asarray(after > before)

    def turn_start(self) -> float:
        """When speech last resumed after a long pause; -inf if not in the last ten seconds."""
        loud = self._loud_times()
        pauses = np.diff(loud, prepend=self.seconds - FRAME_SECONDS * len(self._levels))
        followed = max(0, len(loud) - round(_MIN_TURN_SECONDS / FRAME_SECONDS))
        starts = loud[:followed][pauses[:followed] >= _TURN_PAUSE_SECONDS]
        return float(starts.max(initial=-np.inf)) - _MARGIN_SECONDS

    def _loud_times(self) -> Floats:
        """The centres of the remembered frames that are loud enough to be speech, in order."""
        if not len(levels := np.array(self._levels)):
            return levels
        frames = np.flatnonzero(levels > _threshold(levels)) - len(levels) + 0.5
        return self.seconds + frames * self._size / self._rate


class WordCutter:
    """Cuts a stream of samples into words, each of which ends at a pause."""

    def __init__(self, rate: int) -> None:
        self._detector = SpeechDetector(rate)
        self._tape = RingBuffer(rate, _MAX_WORD_SECONDS + 1)
        self._began: float | None = None

    def push(self, samples: Floats) -> list[Word]:
        """The words that these samples complete."""
        detector, words = self._detector, []
        size = round(5 * FRAME_SECONDS * self._tape.rate)
        for first in range(0, len(samples), size):
            block_start = detector.seconds
            detector.push(block := samples[first : first + size])
            self._tape.add(block)
            if self._began is None:
                if detector.last_speech > block_start:
                    self._began = block_start
                else:
                    self._began = None
            elif detector.pause > _PAUSE_SECONDS or block_start - self._began > _MAX_WORD_SECONDS:
                words += self.finish()
        return words

    def finish(self) -> list[Word]:
        """The word in progress, if there is one."""
        if self._began is None:
            return []
        rate = self._tape.rate
        sound, offset = self._tape.since(self._began - _PAUSE_SECONDS / 2)
        self._began = None
        start, end = speech_span(frame_levels(sound, rate)) or (0, 0)
        if end - start < _MIN_WORD_SECONDS:
            return []
        return [(offset + start, sound[round(start * rate) : round(end * rate)])]
