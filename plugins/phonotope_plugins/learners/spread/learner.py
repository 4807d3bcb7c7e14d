"""Label spreading as an estimator."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.linalg import solve

from phonotope.plugin import (
    MAX_EXEMPLARS,
    MIN_CLASSES_FOR_DISCRIMINANT,
    Floats,
    FrameSpace,
    Ints,
    LabelledSpans,
    RowContext,
    SemiSupervisedClassifier,
    Snapshot,
    Spreader,
    Stage,
    Validation,
    mean_directions,
    sample_evenly,
    similarities,
    spreading_steps,
    unit_length,
)
from phonotope_plugins.learners.spread import SpreadParams

_ROWS_FOR_DISTILLING = 40_000
_SHARPNESS = 3.0


class Spread(SpreadParams, SemiSupervisedClassifier):
    """`phonotope.labelling.spreading` labels the training rows, with their speakers and neighbours.

    The fitted model is distilled from those labels, and reads one row alone, so it needs neither.
    """

    transduction_: np.ndarray
    """The class of every training row: its own if it has one, and else the one spread to it."""
    _distil: Callable[[], Stage] | None = None

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        context = self.row_context or RowContext.unknown(len(X))
        space = FrameSpace.of(X, context)
        labelled = LabelledSpans.of(y, context.follows)
        iterations = 0
        if len(self.classes_) >= MIN_CLASSES_FOR_DISCRIMINANT:
            iterations = self.max_iter
        steps = spreading_steps(space, labelled, len(self.classes_), iterations=iterations)
        previous = y
        for step, spreader in enumerate(steps):
            spread = spreader.scores(space.frames, context.follows).argmax(axis=1)
            labels = np.where(y >= 0, y, spread)
            self.transduction_ = self.classes_[labels]
            self._distil = partial(self._distilled_stage, X, space, spreader, labelled, labels)
            if step:
                metrics = {"labels_changed": float(np.mean(labels != previous))}
            else:
                metrics = {}
            previous = labels
            progress = (step + 1) / (iterations + 1)
            yield Snapshot(step=step, progress=progress, phase="spread", metrics=metrics)
        self.n_iter_ = step + 1

    def stages(self) -> list[Stage]:
        # Distilling takes longer than spreading, so it waits until a step's model is wanted.
        if self._distil is not None:
            self.stage_ = self._distil()
            self._distil = None
        return [self.stage_]

    def working_bytes(self, rows: int, columns: int) -> int:
        return rows * (8 * min(columns, 256) + 600)

    def _distilled_stage(
        self, X: Floats, space: FrameSpace, spreader: Spreader, spans: LabelledSpans, labels: Ints
    ) -> Stage:
        """Ridge regression from rows to the spreader's space, and from there to the labels."""
        rows = sample_evenly(len(X), _ROWS_FOR_DISTILLING)
        mean, scale = X[rows].mean(axis=0), X[rows].std(axis=0)
        scale[scale == 0] = 1
        inputs = (X[rows] - mean) / scale
        projection = _ridge(inputs, spreader.project(space.frames[rows]), 0.01 * len(rows))
        projection /= scale[:, None]
        spans = spans.limited(MAX_EXEMPLARS)
        span_rows = np.concatenate([*map(np.arange, spans.firsts, spans.stops)])
        lengths = spans.stops - spans.firsts
        projected = unit_length((X[span_rows] - mean) @ projection)
        exemplars = mean_directions(projected, lengths.cumsum() - lengths, lengths.cumsum())
        basis = similarities(unit_length((X[rows] - mean) @ projection), exemplars, _SHARPNESS)
        weights = _ridge(basis, np.eye(len(self.classes_), dtype=np.float32)[labels[rows]], 0.1)
        arrays = {
            "mean": mean,
            "projection": projection,
            "exemplars": exemplars,
            "weights": weights,
        }
        return Stage("exemplars", arrays, {"sharpness": _SHARPNESS})


def _ridge(inputs: Floats, targets: Floats, penalty: float) -> Floats:
    gram = np.zeros((inputs.shape[1],) * 2)
    for start in range(0, len(inputs), 4096):
        block = inputs[start : start + 4096].astype(np.float64)
        gram += block.T @ block
    weights = solve(gram + penalty * np.eye(len(gram)), inputs.T @ targets, assume_a="pos")
    return np.asarray(weights, np.float32)
