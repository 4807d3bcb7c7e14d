"""The first codebook: rows that pass a k-NN test, shared out among the classes."""

import numpy as np

from phonotope.algorithms import metrics
from phonotope.algorithms.starts import completed
from phonotope.arrays import Floats, Ints, Mask, spread_rows
from phonotope.kernels.neighbours import k_nearest
from phonotope.kernels.search import nearest

_MAX_VOTERS = 20_000
_MAX_VOTER_VALUES = 1_000_000
_TRIED_PER_PROTOTYPE = 4
_UNEVEN = 1.25  # Classes trade prototypes while their medians differ by this factor.
_ROUNDS = 4


class Candidates:
    """For each class, rows in the order in which they become prototypes."""

    def __init__(
        self,
        X: Floats,
        y: Ints,
        usable: Ints,
        count: int,
        neighbours: int | None,
        rng: np.random.Generator,
    ) -> None:
        """Rows that their `neighbours` nearest rows classify rightly come first."""
        sizes = np.bincount(y[usable])
        self.counts = _even(count, sizes)
        order = usable[np.argsort(y[usable].astype(np.min_scalar_type(len(sizes))), kind="stable")]
        tried = np.minimum(sizes, _TRIED_PER_PROTOTYPE * self.counts + 8)
        groups = zip(np.split(order, np.cumsum(sizes)[:-1]), tried, strict=True)
        rows = np.concatenate([rng.choice(group, some, replace=False) for group, some in groups])
        if neighbours is not None and len(usable) > 1:
            rows = rows[np.lexsort((~_passes(X, y, usable, rows, neighbours), y[rows]))]
        self.pools = np.split(completed(X[rows]), np.cumsum(tried)[:-1])

    def codebook(self) -> tuple[Floats, Ints]:
        chosen = [pool[:count] for pool, count in zip(self.pools, self.counts, strict=True)]
        return np.vstack(chosen), np.repeat(np.arange(len(chosen), dtype=np.int32), self.counts)

    def balance(self) -> None:
        """Move prototypes from classes in which they crowd to classes in which they are sparse."""
        room = np.array([len(pool) for pool in self.pools])
        portion = max(1, int(self.counts.max()) // (2 * _ROUNDS))
        for _ in range(_ROUNDS):
            medians = np.array([*map(_median_gap, self.pools, self.counts)])
            usual = medians[room > 1].mean() if (room > 1).any() else 0
            ranked = np.argsort(medians, kind="stable")
            givers = ranked[((medians <= usual) & (self.counts > 1))[ranked]]
            takers = ranked[((medians > usual) & (self.counts < room))[ranked]][::-1]
            pairs = zip(givers, takers, strict=False)
            trades = [(a, b) for a, b in pairs if medians[b] > _UNEVEN * medians[a]]
            if not trades:
                return
            for giver, taker in trades:
                moved = min(portion, self.counts[giver] - 1, room[taker] - self.counts[taker])
                self.counts[giver] -= moved
                self.counts[taker] += moved


def labels_for(prototypes: Floats, X: Floats, y: Ints, usable: Ints) -> Ints:
    """The commonest class of each prototype's rows; without rows, that of the nearest row."""
    rows = usable[spread_rows(len(usable), _MAX_VOTERS + 20 * len(prototypes))]
    labels = metrics.majority(nearest(X, prototypes, rows=rows).units, y[rows], len(prototypes))
    if (unused := labels < 0).any():
        labels[unused] = y[rows[nearest(prototypes[unused], completed(X[rows])).units]]
    return labels


def _even(count: int, sizes: Ints) -> Ints:
    """Equal shares, none above its class's size; larger classes get the remainder."""
    counts, left = np.zeros_like(sizes), count
    for place, label in enumerate(np.argsort(sizes, kind="stable")):
        counts[label] = min(sizes[label], left // (len(sizes) - place))
        left -= counts[label]
    return counts


def _passes(X: Floats, y: Ints, usable: Ints, rows: Ints, neighbours: int) -> Mask:
    most = max(2000, min(_MAX_VOTERS, _MAX_VOTER_VALUES // X.shape[1]))
    voters = usable[spread_rows(len(usable), most)]
    found = voters[k_nearest(completed(X[rows]), completed(X[voters]), neighbours + 1)[0]]
    # A row has no vote on itself; if it is not among its neighbours, the farthest has none.
    silent = found == rows[:, None]
    silent[:, -1] |= ~silent.any(axis=1)
    votes = y[found[~silent]].reshape(len(rows), -1)
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    passed: Mask = votes[np.arange(len(rows)), support.argmax(axis=1)] == y[rows]
    return passed


def _median_gap(pool: Floats, count: int) -> float:
    """The median distance from a prototype to the next of its class; a sole one borrows a row."""
    points = pool[: max(2, count)]
    gaps = np.sort(k_nearest(points, points, 2)[1][:, -1])
    return float(np.sqrt(gaps[len(gaps) // 2]))
