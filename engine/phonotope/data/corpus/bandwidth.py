"""The band that recordings really use, which may be narrower than their sample rate allows."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from phonotope.audio.files import AudioFile
from phonotope.base.arrays import Floats, Mask, sample_evenly
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.errors import InputError

SECONDS_MEASURED = 3.0

_RECORDINGS_SAMPLED = 5
_FRAME_SECONDS = 0.032
_LOWEST_EDGE = 2500.0
_HIGHEST_EDGE = 8000.0
_MIN_DROP_DECIBELS = 25.0
"""Speech falls by about 12 dB an octave, so only a filter drops so far within half an octave."""


def corpus_band(corpus: Corpus) -> float:
    """How far up the recordings reach, in Hz: the median of a few, or half the lowest rate."""
    recordings = corpus.recordings
    edges = []
    for index in sample_evenly(len(recordings), _RECORDINGS_SAMPLED):
        edge = recording_band(recordings[index])
        if np.isfinite(edge):
            edges.append(edge)
    typical = float(np.median(edges or [np.inf]))
    return min(typical, *(recording.rate / 2 for recording in recordings))


def recording_band(recording: Recording) -> float:
    """Its `audio_band`, or infinity if it cannot be read."""
    with suppress(InputError), recording.open() as audio:
        return audio_band(audio)
    return np.inf


def audio_band(audio: AudioFile) -> float:
    """The `band_edge` of the middle of an open recording."""
    count = round(SECONDS_MEASURED * audio.rate)
    start = max(0, (audio.frames - count) // 2)
    return band_edge(audio.read(start, start + count), audio.rate)


def band_edge(samples: Floats, rate: int) -> float:
    """The frequency in Hz above which a low-pass filter has left nothing, or else half the rate."""
    window, edges, below, above = _analysis(rate)
    frames = samples[: len(samples) // len(window) * len(window)].reshape(-1, len(window))
    if not len(frames) or not len(edges):
        return rate / 2
    spectra = np.fft.rfft(frames * window)
    power = (np.square(spectra.real) + np.square(spectra.imag)).mean(axis=0)
    levels = 10 * np.log10(power + 1e-30)
    drops = _quantiles(levels, below, 0.5) - _quantiles(levels, above, 0.9)
    if drops.max() > _MIN_DROP_DECIBELS:
        return float(edges[drops.argmax()])
    return rate / 2


@lru_cache(maxsize=8)
def _analysis(rate: int) -> tuple[Floats, Floats, Mask, Mask]:
    """The window, the edges to try, and (edges, bins) masks of the bins just below and above."""
    size = round(_FRAME_SECONDS * rate)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    edges = np.arange(_LOWEST_EDGE, min(_HIGHEST_EDGE, 0.44 * rate), 250)
    below = (hertz > 0.7 * edges[:, None]) & (hertz < 0.95 * edges[:, None])
    above = (hertz > 1.05 * edges[:, None]) & (hertz < 1.5 * edges[:, None])
    return np.kaiser(size, 12), edges, below, above


def _quantiles(levels: Floats, bins: Mask, fraction: float) -> Floats:
    """For each row of `bins`, `np.quantile` of those levels.

    Every recording that a model answers is measured, so all edges are done in one sort.
    """
    ordered = np.sort(np.where(bins, levels, np.inf), axis=1)
    ranks = fraction * (bins.sum(axis=1) - 1)
    rows = np.arange(len(bins))
    lower = ordered[rows, np.floor(ranks).astype(int)]
    upper = ordered[rows, np.ceil(ranks).astype(int)]
    return np.asarray(lower + (upper - lower) * (ranks % 1))
