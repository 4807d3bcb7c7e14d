"""Spreads a few labelled spans over all frames.

Kernel ridge regression on the labelled spans gives every frame a provisional class. Linear
discriminant analysis of those classes gives a better space, in which the regression is done again
from the true labels alone. Unlike plain self-training, this does not drift as it is repeated.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from phonotope.base.arrays import Floats, Ints, Mask, sample_evenly
from phonotope.labelling.space import FrameSpace, mean_directions
from phonotope.numerics.blockwise import blockwise
from phonotope.numerics.discriminant import fisher_directions
from phonotope.numerics.distances import unit_length
from phonotope.numerics.kernels.sums import unit_sums

MAX_EXEMPLARS = 1500
ITERATIONS = 3

_FIRST_KERNEL, _LATER_KERNEL = (1.5, 0.2), (3.0, 0.3)
"""The sharpness of the kernel exp(sharpness · (cosine − 1)), and the ridge penalty."""
_NEIGHBOUR_WEIGHT = 0.3
_SHRINKAGE = 0.1
_MAX_DIRECTIONS = 64
MIN_CLASSES_FOR_DISCRIMINANT = 8
"""With fewer, the space would keep too few directions to tell apart sounds not yet named."""
_ROWS_FOR_DISCRIMINANT = 24_000
_RUN_LENGTH = 200


@dataclass(frozen=True)
class LabelledSpans:
    """Span i has the rows from `firsts[i]` up to `stops[i]`, and the class `classes[i]`."""

    firsts: Ints
    stops: Ints
    classes: Ints

    @classmethod
    def of(cls, labels: Ints, follows: Mask) -> "LabelledSpans":
        """The runs of frames with one label, where -1 is unlabelled."""
        firsts = np.flatnonzero((np.diff(labels, prepend=-2) != 0) | ~follows)
        stops = np.append(firsts[1:], len(labels))
        known = labels[firsts] >= 0
        return cls(firsts[known], stops[known], labels[firsts][known])

    def limited(self, count: int) -> "LabelledSpans":
        """About `count` of them at most, among which every class occurs."""
        one_of_each = np.unique(self.classes, return_index=True)[1]
        kept = np.union1d(sample_evenly(len(self.classes), count), one_of_each)
        return LabelledSpans(self.firsts[kept], self.stops[kept], self.classes[kept])


@dataclass(frozen=True, eq=False)
class Spreader:
    """Scores each class for frames of a FrameSpace."""

    directions: Floats | None
    """(components, k): the discriminant space, or None for the frames' own."""
    exemplars: Floats
    """(spans, k): the labelled spans in that space, at unit length."""
    weights: Floats
    """(spans, classes)."""
    sharpness: float

    def project(self, frames: Floats) -> Floats:
        if self.directions is None:
            return frames
        return unit_length(frames @ self.directions)

    def scores(self, frames: Floats, follows: Mask | None = None) -> Floats:
        """(n, classes), each near 1 for the frame's class and near 0 for the others.

        With `follows`, each frame's scores are averaged with its neighbours'.
        """

        def block_scores(block: Floats) -> Floats:
            return similarities(self.project(block), self.exemplars, self.sharpness) @ self.weights

        scores = blockwise(block_scores, frames, 512)
        if follows is None:
            return scores
        return smoothed(scores, follows)


def similarities(rows: Floats, exemplars: Floats, sharpness: float) -> Floats:
    """(n, exemplars): exp(sharpness · (cosine − 1)), for rows of unit length."""
    values: Floats = rows @ (np.float32(sharpness) * exemplars).T
    values -= np.float32(sharpness)
    return np.exp(values, out=values)


def smoothed(scores: Floats, follows: Mask) -> Floats:
    """A weighted mean of each frame's (n, classes) scores and those of its two neighbours."""
    link = (_NEIGHBOUR_WEIGHT * follows[1:, None]).astype(np.float32)
    total = scores.copy()
    weight = np.ones((len(scores), 1), np.float32)
    total[1:] += link * scores[:-1]
    total[:-1] += link * scores[1:]
    weight[1:] += link
    weight[:-1] += link
    return total / weight


def shrunk(covariance: Floats) -> Floats:
    """A (d, d) covariance pulled towards a multiple of the identity (Friedman, 1989)."""
    width = len(covariance)
    ridge = _SHRINKAGE * covariance.trace() / width + 1e-9
    return np.asarray((1 - _SHRINKAGE) * covariance + ridge * np.eye(width))


def spreading_steps(
    space: FrameSpace,
    labelled: LabelledSpans,
    class_count: int,
    *,
    iterations: int = ITERATIONS,
    start: Spreader | None = None,
) -> Iterator[Spreader]:
    """Yields a usable Spreader at once, and a better one after each iteration.

    `start` is an earlier one for the same frames, whose discriminant space is used first.
    """
    labelled = labelled.limited(MAX_EXEMPLARS)
    directions = start.directions if start else None
    yield (spreader := _regression(space, labelled, class_count, directions))
    if len(np.unique(labelled.classes)) < MIN_CLASSES_FOR_DISCRIMINANT:
        return
    rows = _sample_of_runs(len(space.frames))
    frames = space.frames[rows]
    follows = space.context.follows[rows] & (np.diff(rows, prepend=-2) == 1)
    second_moments = (frames.T @ frames).astype(np.float64) / len(frames)
    for _ in range(iterations):
        classes = spreader.scores(frames, follows).argmax(axis=1)
        directions = _discriminant(frames, classes, second_moments)
        yield (spreader := _regression(space, labelled, class_count, directions))


def _regression(
    space: FrameSpace, labelled: LabelledSpans, class_count: int, directions: Floats | None
) -> Spreader:
    if directions is None:
        sharpness, penalty = _FIRST_KERNEL
    else:
        sharpness, penalty = _LATER_KERNEL
    exemplars = mean_directions(space.frames, labelled.firsts, labelled.stops)
    if directions is not None:
        exemplars = unit_length(exemplars @ directions)
    gram = similarities(exemplars, exemplars, sharpness) + penalty * np.eye(len(exemplars))
    weights = solve(gram, np.eye(class_count)[labelled.classes], assume_a="pos")
    return Spreader(directions, exemplars, weights.astype(np.float32), sharpness)


def _discriminant(frames: Floats, classes: Ints, second_moments: Floats) -> Floats | None:
    """(components, k): the directions that best separate the classes; None if there are too few."""
    classes = np.unique(classes, return_inverse=True)[1]
    count = int(classes.max()) + 1
    width = frames.shape[1]
    if count < MIN_CLASSES_FOR_DISCRIMINANT:
        return None
    sums = unit_sums(frames, classes, count)[0]
    between = sums.T @ (sums / np.bincount(classes)[:, None]) / len(frames)
    within = shrunk(second_moments - between)
    kept = min(count, _MAX_DIRECTIONS, width)
    _, axes = fisher_directions(between, within, kept)
    return np.ascontiguousarray(axes, np.float32)


def _sample_of_runs(count: int) -> Ints:
    """Rows in evenly spread runs, so that they keep their neighbours."""
    runs = sample_evenly(-(-count // _RUN_LENGTH), _ROWS_FOR_DISCRIMINANT // _RUN_LENGTH)
    rows = (runs[:, None] * _RUN_LENGTH + np.arange(_RUN_LENGTH)).ravel()
    return rows[rows < count]
