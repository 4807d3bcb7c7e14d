"""The first codebook: rows that pass a k-NN test, divided among the classes."""

from typing import NamedTuple

import numpy as np

from phonotope.plugin import (
    Array,
    Floats,
    InputError,
    Ints,
    Mask,
    completed,
    given_start,
    k_nearest,
    metrics,
    nearest,
    sample_evenly,
)
from phonotope_plugins.learners.lvq import LVQParams

MAX_AUTOMATIC = 1024
_MAX_PROTOTYPES = 65_536
_DENSITY, _DENSITY_WITH_METRIC = 0.75, 0.4
"""The automatic number of prototypes, over the square root of rows × classes."""
_MAX_VOTERS = 20_000
_MAX_VOTER_VALUES = 1_000_000
_TRIED_PER_PROTOTYPE = 4
_IMBALANCE = 1.25  # Classes trade prototypes while their medians differ by this factor.
_BALANCING_ROUNDS = 4


class LabelledCodebook(NamedTuple):
    """Prototypes, each with the class that it stands for."""

    prototypes: Floats
    """(units, d)."""
    labels: Ints
    """(units,) class indices."""


def starting_codebooks(
    params: LVQParams,
    X: Floats,
    y: Ints,
    rows: Ints,
    classes: Array,
    learns_metric: bool,
    rng: np.random.Generator,
) -> dict[str, LabelledCodebook]:
    """The codebook after the phase "start", and after "balance" where that applies."""
    if not isinstance(params.init, str):
        prototypes = given_start(params.init, X.shape[1])
        if params.init_labels is None:
            return {"start": LabelledCodebook(prototypes, labels_for(prototypes, X, y, rows))}
        labels = _given_labels(params.init_labels, len(prototypes), classes)
        return {"start": LabelledCodebook(prototypes, labels)}
    counts = _counts(params, np.bincount(y[rows]), learns_metric)
    # The k-NN test and the balancing measure Euclidean distances, which a learned metric replaces.
    neighbours = None
    if params.init == "knn" and not learns_metric:
        neighbours = params.n_neighbors
    candidates = StartingRows(X, y, rows, counts, neighbours, rng)
    starts = {"start": candidates.codebook()}
    if params.balance and params.prototypes_per_class is None and not learns_metric:
        candidates.balance()
        starts["balance"] = candidates.codebook()
    return starts


def _counts(params: LVQParams, sizes: Ints, learns_metric: bool) -> Ints:
    """The number of prototypes of each class, from the number of its rows."""
    if params.prototypes_per_class is None:
        density = _DENSITY_WITH_METRIC if learns_metric else _DENSITY
        default = min(MAX_AUTOMATIC, round(density * (sizes.sum() * len(sizes)) ** 0.5))
        total = params.n_prototypes or max(len(sizes), default)
        if total < len(sizes):
            raise InputError(f"{len(sizes):,} classes need as many prototypes, not {total:,}.")
        return _divided(total, sizes, np.sqrt(sizes) if learns_metric else np.ones(len(sizes)))
    counts = np.atleast_1d(params.prototypes_per_class).astype(int)
    if len(counts) not in (1, len(sizes)):
        raise InputError(
            f"prototypes_per_class needs one number, or one for each of the {len(sizes):,} "
            f"classes, but has {len(counts):,}."
        )
    if len(counts) == 1:
        counts = np.minimum(counts, sizes)
    elif (counts > sizes).any():
        index = int((counts > sizes).argmax())
        raise InputError(
            f"prototypes_per_class asks for {counts[index]:,} prototypes in class number "
            f"{index + 1}, which needs as many training rows and has {sizes[index]:,}."
        )
    if params.n_prototypes not in (None, counts.sum()):
        raise InputError("Set either n_prototypes or prototypes_per_class, not both.")
    if counts.sum() > _MAX_PROTOTYPES:
        raise InputError(f"LVQ takes {_MAX_PROTOTYPES:,} prototypes at most, not {counts.sum():,}.")
    return counts


def _given_labels(labels: Array, count: int, classes: Array) -> Ints:
    stated = np.asarray(labels)
    if stated.shape != (count,):
        raise InputError(f"init_labels must hold one class for each of {count:,} prototypes.")
    indices = {label: index for index, label in enumerate(classes.tolist())}
    for label in stated.tolist():
        if label not in indices:
            raise InputError(f"init_labels has the class {label!r}, which no training row has.")
    return np.array([indices[label] for label in stated.tolist()], dtype=np.int32)


class StartingRows:
    """For each class, rows in the order in which they become prototypes."""

    def __init__(
        self,
        X: Floats,
        y: Ints,
        usable: Ints,
        counts: Ints,
        neighbours: int | None,
        rng: np.random.Generator,
    ) -> None:
        """Rows that their `neighbours` nearest rows classify rightly come first."""
        sizes = np.bincount(y[usable])
        self.counts = counts
        order = usable[np.argsort(y[usable].astype(np.min_scalar_type(len(sizes))), kind="stable")]
        tried = np.minimum(sizes, _TRIED_PER_PROTOTYPE * self.counts + 8)
        groups = zip(np.split(order, np.cumsum(sizes)[:-1]), tried, strict=True)
        rows = np.concatenate([rng.choice(group, some, replace=False) for group, some in groups])
        if neighbours is not None and len(usable) > 1:
            rows = rows[np.lexsort((~_passes_knn_test(X, y, usable, rows, neighbours), y[rows]))]
        self.pools = np.split(completed(X[rows]), np.cumsum(tried)[:-1])

    def codebook(self) -> LabelledCodebook:
        chosen = [pool[:count] for pool, count in zip(self.pools, self.counts, strict=True)]
        labels = np.repeat(np.arange(len(chosen), dtype=np.int32), self.counts)
        return LabelledCodebook(np.vstack(chosen), labels)

    def balance(self) -> None:
        """Move prototypes from classes in which they crowd to classes in which they are sparse."""
        available = np.array([len(pool) for pool in self.pools])
        portion = max(1, int(self.counts.max()) // (2 * _BALANCING_ROUNDS))
        for _ in range(_BALANCING_ROUNDS):
            medians = np.array([*map(_median_gap, self.pools, self.counts)])
            average = 0
            if (available > 1).any():
                average = medians[available > 1].mean()
            ranked = np.argsort(medians, kind="stable")
            givers = ranked[((medians <= average) & (self.counts > 1))[ranked]]
            takers = ranked[((medians > average) & (self.counts < available))[ranked]][::-1]
            pairs = zip(givers, takers, strict=False)
            trades = [(a, b) for a, b in pairs if medians[b] > _IMBALANCE * medians[a]]
            if not trades:
                return
            for giver, taker in trades:
                moved = min(portion, self.counts[giver] - 1, available[taker] - self.counts[taker])
                self.counts[giver] -= moved
                self.counts[taker] += moved


def labels_for(prototypes: Floats, X: Floats, y: Ints, usable: Ints) -> Ints:
    """The commonest class of each prototype's rows; without rows, that of the nearest row."""
    rows = usable[sample_evenly(len(usable), _MAX_VOTERS + 20 * len(prototypes))]
    labels = metrics.majority(nearest(X, prototypes, rows=rows).units, y[rows], len(prototypes))
    if (unused := labels < 0).any():
        labels[unused] = y[rows[nearest(prototypes[unused], completed(X[rows])).units]]
    return labels


def _divided(total: int, sizes: Ints, weights: Floats) -> Ints:
    """Counts in proportion to `weights`, from 1 up to each class's size."""
    counts = np.zeros_like(sizes)
    left = total
    weight = float(weights.sum())
    for done, label in enumerate(np.argsort(sizes, kind="stable"), 1):
        portion = max(1, int(left * weights[label] / weight + 1e-6))
        counts[label] = min(sizes[label], portion, left - (len(sizes) - done))
        left, weight = left - counts[label], weight - weights[label]
    return counts


def _passes_knn_test(X: Floats, y: Ints, usable: Ints, rows: Ints, neighbours: int) -> Mask:
    """Whether the vote of each row's nearest neighbours gives its own class."""
    limit = max(2000, min(_MAX_VOTERS, _MAX_VOTER_VALUES // X.shape[1]))
    voters = usable[sample_evenly(len(usable), limit)]
    nearest_voters = voters[k_nearest(completed(X[rows]), completed(X[voters]), neighbours + 1)[0]]
    # A row has no vote on itself; if it is not among its neighbours, the farthest has none.
    excluded = nearest_voters == rows[:, None]
    excluded[:, -1] |= ~excluded.any(axis=1)
    votes = y[nearest_voters[~excluded]].reshape(len(rows), -1)
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    passed: Mask = votes[np.arange(len(rows)), support.argmax(axis=1)] == y[rows]
    return passed


def _median_gap(pool: Floats, count: int) -> float:
    """The median distance between neighbours among `pool[:count]`, or at least its first two."""
    points = pool[: max(2, count)]
    gaps = np.sort(k_nearest(points, points, 2)[1][:, -1])
    return float(np.sqrt(gaps[len(gaps) // 2]))
