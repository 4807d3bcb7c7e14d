"""The band that recordings really use, which may be narrower than their sample rate allows."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from phonotope.audio.files import open_audio
from phonotope.base.arrays import Floats, sample_evenly
from phonotope.data.corpus.recordings import Corpus
from phonotope.errors import InputError

_RECORDINGS_SAMPLED, _SECONDS_SAMPLED = 5, 3.0
_FRAME_SECONDS = 0.032
_LOWEST_EDGE, _HIGHEST_EDGE = 2500.0, 8000.0
_MIN_DROP_DECIBELS = 25.0
"""Speech falls by about 12 dB an octave, so only a filter drops so far within half an octave."""


def bandwidth(paths: Sequence[Path]) -> float | None:
    """The median of `band_edge` over a few of the recordings, in Hz; None if none can be read."""
    edges = []
    for index in sample_evenly(len(paths), _RECORDINGS_SAMPLED):
        with suppress(InputError), open_audio(paths[index]) as audio:
            count = round(_SECONDS_SAMPLED * audio.rate)
            start = max(0, (audio.frames - count) // 2)
            edges.append(band_edge(audio.read(start, start + count), audio.rate))
    return float(np.median(edges)) if edges else None


def corpus_band(corpus: Corpus) -> float:
    """How far up the recordings reach, in Hz: their `bandwidth`, or half the lowest sample rate."""
    used = bandwidth([each.path for each in corpus.recordings]) or np.inf
    return min(used, *(each.rate / 2 for each in corpus.recordings))


def band_edge(samples: Floats, rate: int) -> float:
    """The frequency in Hz above which a low-pass filter has left nothing, or else half the rate."""
    size = round(_FRAME_SECONDS * rate)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    if not len(frames):
        return rate / 2
    power = np.square(np.abs(np.fft.rfft(frames * np.kaiser(size, 12)))).mean(axis=0)
    levels, hertz = 10 * np.log10(power + 1e-30), np.fft.rfftfreq(size, 1 / rate)
    best_edge, best_drop = rate / 2, _MIN_DROP_DECIBELS
    for edge in np.arange(_LOWEST_EDGE, min(_HIGHEST_EDGE, 0.44 * rate), 250):
        below = np.median(levels[(hertz > 0.7 * edge) & (hertz < 0.95 * edge)])
        above = np.percentile(levels[(hertz > 1.05 * edge) & (hertz < 1.5 * edge)], 90)
        if below - above > best_drop:
            best_edge, best_drop = float(edge), below - above
    return best_edge
