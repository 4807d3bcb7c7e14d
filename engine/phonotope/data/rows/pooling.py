"""One feature row for each interval, from the frames within it."""

import re
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.base.onnx_graph import Graph
from phonotope.errors import InputError

MAX_POINTS = 50
_MIN_SILENT_FRAMES = 10


@dataclass(frozen=True)
class Pooling:
    """An interval is measured at `count` evenly spaced points, or by the means of equal parts.

    A summary suits clips of many syllables. It is the mean, but for deltas their root mean square.
    A delta's mean is only the difference between the clip's two ends over its length, and so it
    would make outliers of short clips.
    """

    kind: Literal["points", "parts", "summary"]
    count: int
    deltas: tuple[int, ...] = ()
    """The columns of a frame that are rates of change."""

    @classmethod
    def parse(cls, text: str) -> "Pooling":
        """From "midpoint", "mean", "summary", "points:N" or "parts:N". A bare N means points."""
        if text.lower() == "summary":
            return cls("summary", 1)
        named = {"midpoint": "points:1", "mean": "parts:1"}.get(text.lower(), text.lower())
        match = re.fullmatch(r"(?:(points|parts):)?(\d{1,4})", named)
        if match is None or not 1 <= int(match[2]) <= MAX_POINTS:
            raise InputError(
                f"An interval is measured at its midpoint, as a mean or a summary, at points:N or "
                f"in parts:N, with N up to {MAX_POINTS}; not {text!r}."
            )
        return cls(cast(Literal["points", "parts"], match[1] or "points"), int(match[2]))

    @property
    def positions(self) -> Floats:
        """(count,): each point, or the middle of each part, as a share of the interval's length."""
        if self.kind == "points":
            return np.arange(1, self.count + 1) / (self.count + 1)
        return (np.arange(self.count) + 0.5) / self.count

    def point_at(self, position: float) -> int | None:
        """The index of that one of the `positions`, if it is one."""
        points = np.flatnonzero(np.isclose(self.positions, position))
        return int(points[0]) if len(points) else None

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
                if self.kind == "summary":
                    means[row, self.deltas] = np.sqrt(np.square(part[:, self.deltas]).mean(axis=0))
                    if is_silent(part):
                        means[row] = np.nan
        return means.reshape(-1, width)


def is_silent(frames: Floats) -> bool:
    """Whether several (frames, columns) never change, as only those of digital silence do."""
    if len(frames) < _MIN_SILENT_FRAMES:
        return False
    # Most sound differs at once, which saves reading all of it.
    return all(
        np.array_equal(part, np.broadcast_to(frames[0], part.shape), equal_nan=True)
        for part in (frames[:: 1 + len(frames) // _MIN_SILENT_FRAMES], frames)
    )


def onnx_is_silent(graph: Graph, frames: str) -> str:
    """`is_silent` as ONNX nodes."""
    changes = graph.op("Abs", graph.op("Sub", frames, graph.op("Gather", frames, 0)))
    is_constant = graph.op("Equal", graph.op("ReduceMax", changes, keepdims=0), 0.0)
    is_long = graph.op("GreaterOrEqual", graph.length(frames), _MIN_SILENT_FRAMES)
    return graph.op("And", is_constant, is_long)


def frames_within(times: Floats, starts: Floats, ends: Floats) -> Ints:
    """(2, intervals): each interval's first frame and the frame after its last.

    `times` are the frames' centres. An interval that holds none takes the nearest frame.
    """
    firsts, stops = np.searchsorted(times, [starts, ends])
    nearest = _nearest_frames(times, (starts + ends) / 2)
    return np.where(stops > firsts, [firsts, stops], [nearest, nearest + 1])


def _nearest_frames(times: Floats, points: Floats) -> Ints:
    return np.searchsorted((times[1:] + times[:-1]) / 2, points)
