"""One feature row for each interval, from the frames within it."""

import re
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from phonotope.arrays import Floats
from phonotope.errors import InputError

MAX_POINTS = 50


@dataclass(frozen=True)
class Pooling:
    """An interval is measured at `count` evenly spaced points, or by the means of equal parts."""

    kind: Literal["points", "parts"]
    count: int

    @classmethod
    def parse(cls, text: str) -> "Pooling":
        """From "midpoint", "mean", "points:N" or "parts:N". A bare N means points."""
        named = {"midpoint": "points:1", "mean": "parts:1"}.get(text.lower(), text.lower())
        match = re.fullmatch(r"(?:(points|parts):)?(\d{1,4})", named)
        if match is None or not 1 <= int(match[2]) <= MAX_POINTS:
            raise InputError(
                f"An interval is measured at its midpoint, as a mean, at points:N or in parts:N, "
                f"with N up to {MAX_POINTS}; not {text!r}."
            )
        return cls(cast(Literal["points", "parts"], match[1] or "points"), int(match[2]))

    def names(self, frame_names: tuple[str, ...]) -> tuple[str, ...]:
        """With several points or parts, "f1" becomes "f1_1", "f1_2" and so on."""
        if self.count == 1:
            return frame_names
        return tuple(f"{name}_{at + 1}" for at in range(self.count) for name in frame_names)

    def pool(self, frames: Floats, times: Floats, starts: Floats, ends: Floats) -> Floats:
        """(intervals, count * columns), from one recording's (frames, columns) and their centres.

        A point takes the nearest frame: three points lie at 25%, 50% and 75%. A mean leaves out
        missing values, and a part too short to hold a frame's centre takes the nearest frame.
        """
        width = self.count * frames.shape[1]
        if not len(frames) or not len(starts):
            return np.full((len(starts), width), np.nan, dtype=np.float32)
        starts, lengths = starts[:, None], (ends - starts)[:, None]
        borders = (times[1:] + times[:-1]) / 2
        if self.kind == "points":
            points = starts + lengths * np.arange(1, self.count + 1) / (self.count + 1)
            return np.asarray(frames[np.searchsorted(borders, points.ravel())]).reshape(-1, width)
        edges = starts + lengths * np.arange(self.count + 1) / self.count
        bounds = np.searchsorted(times, edges)
        firsts, stops = bounds[:, :-1].ravel(), bounds[:, 1:].ravel()
        nearest = np.searchsorted(borders, (edges[:, 1:] + edges[:, :-1]).ravel() / 2)
        empty = stops == firsts
        firsts, stops = np.where(empty, nearest, firsts), np.where(empty, nearest + 1, stops)
        means = np.empty((len(firsts), frames.shape[1]), dtype=np.float32)
        with np.errstate(invalid="ignore"):
            for row, (first, stop) in enumerate(zip(firsts.tolist(), stops.tolist(), strict=True)):
                part = frames[first:stop]
                present = part == part
                means[row] = part.sum(axis=0, where=present) / present.sum(axis=0)
        return means.reshape(-1, width)
