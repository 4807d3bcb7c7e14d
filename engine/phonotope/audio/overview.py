"""The outline of a waveform at any zoom, in which no peak is lost."""

from pathlib import Path

import numpy as np

from phonotope.audio.files import open_audio
from phonotope.base.arrays import Floats

BIN = 256
"""Samples per minimum and maximum of the finest outline. At a closer zoom, draw the samples."""
_COARSE = 64
"""Fine bins per coarse bin."""


def outline(lows: Floats, highs: Floats, first: float, last: float, columns: int) -> Floats:
    """(2, columns): the least and greatest value in each equal part of a range of indices.

    An index that lies in two parts counts in both. Outside the values, the outline is zero.
    """
    edges = np.linspace(first, last, columns + 1)
    inside = (edges[1:] > 0) & (edges[:-1] < len(lows))
    extremes = np.zeros((2, columns), np.float32)
    if inside.any() and len(lows):
        starts = np.floor(edges[:-1][inside]).clip(0).astype(np.intp)
        ends = (np.ceil(edges[1:][inside]).astype(np.intp) - 1).clip(starts, len(lows) - 1)
        for row, (values, extreme) in enumerate([(lows, np.minimum), (highs, np.maximum)]):
            parts = extreme.reduceat(values[: ends[-1] + 1], starts)
            extremes[row, inside] = extreme(parts, values[ends])
    return extremes


class Overview:
    """The outline of one recording. It can be drawn while `build` fills it in on another thread."""

    def __init__(self, path: Path, rate: int, seconds: float, channel: int | None = None) -> None:
        self.path = path
        self.rate = rate
        self.channel = channel
        count = -(-round(seconds * rate) // (BIN * _COARSE))
        self._coarse = np.zeros((2, count), np.float32)
        self._fine = np.zeros((2, count * _COARSE), np.float32)
        self.peak = 0.0
        self.abandoned = False
        """Set it to end `build` early."""

    def build(self) -> None:
        bins_done = 0
        rest = np.empty(0, np.float32)
        with open_audio(self.path, self.channel) as audio:
            for block in audio.blocks():
                if self.abandoned:
                    return
                rest = np.concatenate([rest, block])
                whole = len(rest) - len(rest) % (BIN * _COARSE)
                bins_done = self._add(bins_done, rest[:whole])
                rest = rest[whole:]
        self._add(bins_done, np.pad(rest, (0, -len(rest) % (BIN * _COARSE))))

    def _add(self, bins_done: int, samples: Floats) -> int:
        # A compressed file can hold a little more than its header says.
        bins = samples.reshape(-1, _COARSE, BIN)[: self._coarse.shape[1] - bins_done]
        lows = bins.min(axis=2)
        highs = bins.max(axis=2)
        until = bins_done + len(bins)
        self._fine[:, bins_done * _COARSE : until * _COARSE] = lows.ravel(), highs.ravel()
        self._coarse[:, bins_done:until] = lows.min(axis=1), highs.max(axis=1)
        self.peak = float(np.abs(self._coarse[:, bins_done:until]).max(initial=self.peak))
        return until

    def outline(self, start: float, end: float, columns: int) -> Floats:
        """(2, columns) between two times in seconds."""
        coarse = (end - start) * self.rate / columns >= 2 * BIN * _COARSE
        if coarse:
            values = self._coarse
            size = BIN * _COARSE
        else:
            values, size = (self._fine, BIN)
        scale = self.rate / size
        return outline(values[0], values[1], start * scale, end * scale, columns)
