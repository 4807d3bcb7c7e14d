"""Finds labels that are probably wrong, by how firmly a model that never saw them disagrees."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.special import log_softmax

from phonotope.base.arrays import Floats, Ints, Report, unreported
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.keys import Interval
from phonotope.data.rows.pooling import frames_within
from phonotope.data.rows.segments import segments_of
from phonotope.errors import InputError
from phonotope.labelling.space import FrameSpace, mean_directions
from phonotope.labelling.spreading import shrunk
from phonotope.numerics.kernels.sums import unit_sums

FOLDS = 10

_TEMPERATURE = 3.0
"""Discriminant analysis is overconfident; this only spreads the scores, and keeps their order."""


@dataclass(frozen=True)
class Suspect:
    interval: Interval
    label: str
    proposal: str
    """The label that the model would give."""
    disagreement: float
    """How much likelier the model finds its proposal than the label, as a log ratio."""


def suspects(
    data: Dataset, space: FrameSpace, tier: str, report: Report = unreported
) -> list[Suspect]:
    """Every labelled interval of a tier, with the most doubtful first.

    Each is judged by shrunk linear discriminant analysis of the intervals in the other nine folds.
    """
    intervals, labels, firsts, stops = _labelled_intervals(data, tier)
    if len(labels.present()) < 2 or len(intervals) < 2 * FOLDS:
        raise InputError(
            f"Checking the tier {tier!r} needs {2 * FOLDS} labelled intervals and two labels."
        )
    points = mean_directions(space.frames, firsts, stops)
    folds = np.random.default_rng(0).permutation(len(points)) % FOLDS
    second_moments = (points.T @ points).astype(np.float64)
    scores = np.empty((len(points), len(labels.names)))
    for fold in range(FOLDS):
        report(fold / FOLDS, "Checking the labels")
        held_out = points[folds == fold]
        known = points[folds != fold], labels.codes[folds != fold]
        weights, biases = _discriminant(
            *known, len(labels.names), second_moments - held_out.T @ held_out
        )
        scores[folds == fold] = log_softmax((held_out @ weights + biases) / _TEMPERATURE, axis=1)
    label_cells = np.arange(len(points)), labels.codes
    own_label_scores = scores[label_cells]
    scores[label_cells] = -np.inf
    proposals = scores.argmax(axis=1)
    disagreement = scores.max(axis=1) - own_label_scores
    names = labels.names
    return [
        Suspect(
            intervals[at], names[labels.codes[at]], names[proposals[at]], disagreement[at].item()
        )
        for at in np.argsort(-disagreement, kind="stable").tolist()
    ]


def _labelled_intervals(data: Dataset, tier: str) -> tuple[list[Interval], Column, Ints, Ints]:
    """The intervals, their labels, and each one's first frame and the frame after its last."""
    assert data.corpus is not None and data.time is not None
    intervals: list[Interval] = []
    labels: list[str] = []
    bounds = [np.empty((2, 0), dtype=np.intp)]
    for index, recording in enumerate(data.corpus.recordings):
        first, stop = data.first_rows[index : index + 2]
        if stop > first and (labelled := segments_of(recording, tier)):
            times = zip(labelled.starts.tolist(), labelled.ends.tolist(), strict=True)
            intervals += [(recording.name, start, end) for start, end in times]
            labels += labelled.labels
            bounds.append(
                first + frames_within(data.time[first:stop], labelled.starts, labelled.ends)
            )
    firsts, stops = np.concatenate(bounds, axis=1)
    return intervals, Column.of(labels), firsts, stops


def _discriminant(
    points: Floats, classes: Ints, count: int, second_moments: Floats
) -> tuple[Floats, Floats]:
    """The (d, classes) weights and the biases of the classes' log-likelihoods."""
    sums = unit_sums(points, classes, count)[0]
    sizes = np.bincount(classes, minlength=count)
    # A class of few examples is pulled towards the centre, where it claims little.
    means = sums / (sizes[:, None] + 1)
    within = (second_moments - sums.T @ (sums / sizes[:, None].clip(1))) / len(points)
    weights = solve(shrunk(within), means.T, assume_a="pos")
    return weights, np.log(sizes + 1) - np.vecdot(means, weights.T) / 2
