"""Chooses the spans most worth naming. Spans are given by their indices."""

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.labelling.spans import Spans
from phonotope.labelling.spreading import Spreader
from phonotope.numerics.distances import unit_length
from phonotope.numerics.kmeans_plusplus import plusplus_start
from phonotope.numerics.lloyd import Lloyd

_SPANS_PER_CLUSTER = 30
_MIN_SPANS_CLUSTERED = 20_000
_CANDIDATES = 600
_SPANS_COVERED = 4000
_LEADING_COMPONENTS = 96


def typical_spans(spans: Spans, free: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Before any answer: the medoids of `count` k-means clusters of the `free` spans.

    Those of the clusters with most speech come first.
    """
    if count >= len(free):
        return free
    limit = max(_MIN_SPANS_CLUSTERED, _SPANS_PER_CLUSTER * count)
    free = free if len(free) <= limit else np.sort(rng.choice(free, limit, replace=False))
    points = frozen(_leading(spans.directions[free]))
    lengths = spans.lengths[free]
    start = plusplus_start(points, count, rng)
    clusters = Lloyd(points, start, weights=lengths.astype(np.float32)).run(25)
    units = clusters.units
    closeness = np.vecdot(points, unit_length(clusters.centres)[units])
    order = np.lexsort((-closeness, units))
    used, firsts = np.unique(units[order], return_index=True)
    by_size = np.argsort(-np.bincount(units, lengths)[used], kind="stable")
    chosen = free[order[firsts][by_size]]
    # Identical spans, as of digital silence, can leave a cluster empty.
    others = rng.choice(np.setdiff1d(free, chosen), count - len(chosen), replace=False)
    return np.concatenate([chosen, others])


def doubtful_spans(
    spans: Spans,
    spreader: Spreader,
    answered: Floats,
    free: Ints,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """After some answers: `free` spans that resemble much speech of which the model is unsure.

    `answered` are the (spans, components) directions of the labelled spans. The choice is the
    greedy solution of a facility-location problem, weighted by duration and by a small margin
    between the two best classes.
    """
    if count >= len(free):
        return free
    covered = rng.choice(free, min(len(free), max(_SPANS_COVERED, 8 * count)), replace=False)
    scores = np.sort(spreader.scores(spans.directions[covered]), axis=1)
    margins = scores[:, -1] - (scores[:, -2] if scores.shape[1] > 1 else 0)
    doubt = 1 - margins.argsort().argsort() / len(margins)
    weights = (spans.lengths[covered] * doubt).astype(np.float32)

    def joint(directions: Floats) -> Floats:
        return unit_length(np.hstack([spreader.project(directions), _leading(directions)]))

    points = joint(spans.directions[covered])
    nearest = (points @ joint(answered).T).max(axis=1)
    size = min(len(covered), max(_CANDIDATES, 4 * count))
    candidates = rng.choice(len(covered), size, replace=False, p=weights / weights.sum(dtype="f8"))
    cosines = points[candidates] @ points.T
    gains = np.maximum(cosines - nearest, 0) @ weights
    chosen = list[int]()
    while len(chosen) < count:
        # Gains only fall, so one that is still the largest when brought up to date is the best.
        best = int(gains.argmax())
        gains[best] = np.maximum(cosines[best] - nearest, 0) @ weights
        if gains[best] >= gains.max():
            chosen.append(best)
            nearest = np.maximum(nearest, cosines[best])
            gains[best] = -1
    return np.asarray(covered[candidates[chosen]])


def unlike(
    spans: Spans,
    free: Ints,
    skipped: Floats,
    answered: Floats,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """A sample of the `free` spans that are nearer to an answered span than to a skipped one.

    `skipped` and `answered` are (spans, components) directions. If the sample keeps fewer than
    `count` spans, all free spans are returned.
    """
    sample = rng.choice(free, min(len(free), max(2 * _SPANS_COVERED, 16 * count)), replace=False)
    points = _leading(spans.directions[sample])
    near_skipped, near_answered = (
        (points @ _leading(x).T).max(axis=1) for x in (skipped, answered)
    )
    kept = sample[near_answered >= near_skipped]
    return kept if len(kept) >= count else free


def _leading(spans: Floats) -> Floats:
    """The components of most variance, which come last, since the others are mostly noise."""
    return unit_length(spans[:, -_LEADING_COMPONENTS:])
