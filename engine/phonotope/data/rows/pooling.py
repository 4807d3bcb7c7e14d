"""One feature row for each interval, from the frames within it."""

import re
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from phonotope.base.arrays import Floats, Ints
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
        if self.kind == "points":
            points = starts + lengths * np.arange(1, self.count + 1) / (self.count + 1)
            return np.asarray(frames[_nearest_frames(times, points.ravel())]).reshape(-1, width)
        edges = starts + lengths * np.arange(self.count + 1) / self.count
        firsts, stops = frames_within(times, edges[:, :-1].ravel(), edges[:, 1:].ravel())
        means = np.empty((len(firsts), frames.shape[1]), dtype=np.float32)
        with np.errstate(invalid="ignore"):
            for row, (first, stop) in enumerate(zip(firsts.tolist(), stops.tolist(), strict=True)):
                part = frames[first:stop]
                present = part == part
                means[row] = part.sum(axis=0, where=present) / present.sum(axis=0)
        return means.reshape(-1, width)


def frames_within(times: Floats, starts: Floats, ends: Floats) -> Ints:
    """(2, intervals): each interval's first frame and the frame after its last.

    `times` are the frames' centres. An interval that holds none takes the nearest frame.
    """
    firsts, stops = np.searchsorted(times, [starts, ends])
    nearest = _nearest_frames(times, (starts + ends) / 2)
    return np.where(stops > firsts, [firsts, stops], [nearest, nearest + 1])


def _nearest_frames(times: Floats, points: Floats) -> Ints:
    return np.searchsorted((times[1:] + times[:-1]) / 2, points)
