"""Measures of clusterings and classifiers, each defined once.

`units` and `labels` are (n,) indices, and `posteriors` is (n, classes). Topographic error is that
of Kiviluoto (1996), and purity and PNMI are as in Hsu et al. (2021), "HuBERT".
"""

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.lattice import Lattice


def quantization_error(distances: Floats) -> float:
    """The mean of each row's plain (not squared) distance to its winner."""
    return float(distances.mean(dtype=np.float64))


def topographic_error(lattice: Lattice, units: Ints, runner_up: Ints) -> float:
    """The fraction of rows whose two best units are not neighbours."""
    if lattice.size == 1:
        return 0.0
    pairs, counts = np.unique(units.astype(np.int64) * lattice.size + runner_up, return_counts=True)
    return float(counts[~lattice.adjacent(*np.divmod(pairs, lattice.size))].sum() / len(units))


def squared_errors(posteriors: Floats, labels: Ints) -> Floats:
    """Each row's mean squared error per output, against its one-hot class (none where negative)."""
    right = np.where(labels >= 0, 1 - 2 * posteriors[np.arange(len(labels)), labels.clip(0)], 0)
    errors: Floats = (np.einsum("ij,ij->i", posteriors, posteriors) + right) / posteriors.shape[1]
    return errors


def constant_mse(fractions: Floats, labels: Ints) -> float:
    """The MSE of always answering the class `fractions`."""
    right = np.where(labels >= 0, 1 - 2 * fractions[labels.clip(0)], 0).mean()
    return float((fractions @ fractions + right) / len(fractions))


def joint_counts(units: Ints, labels: Ints) -> tuple[Ints, Ints, Ints]:
    """The (unit, label) pairs that occur, and how often, with no units × classes table."""
    width = int(labels.max(initial=0)) + 1
    pairs, counts = np.unique(units.astype(np.int64) * width + labels, return_counts=True)
    return pairs // width, pairs % width, counts


def majority(units: Ints, labels: Ints, size: int) -> Ints:
    """Each unit's commonest label, or -1. Rows labelled -1 do not vote."""
    unit, label, counts = joint_counts(units[labels >= 0], labels[labels >= 0])
    order = np.lexsort((label, -counts, unit))
    voted, first = np.unique(unit[order], return_index=True)
    winners = np.full(size, -1, dtype=np.int32)
    winners[voted] = label[order[first]]
    return winners


def purity(units: Ints, labels: Ints) -> float:
    """The fraction of rows that have their unit's commonest label."""
    return float((majority(units, labels, int(units.max()) + 1)[units] == labels).mean())


def pnmi(units: Ints, labels: Ints) -> float:
    """Phone-normalised mutual information: I(label; unit) / H(label)."""
    of_labels = entropy(np.bincount(labels))
    mutual = of_labels + entropy(np.bincount(units)) - entropy(joint_counts(units, labels)[2])
    return mutual / of_labels if of_labels > 0 else 0.0


def unrelated_units(units: Ints, *, in_time_order: bool) -> Ints:
    """The same units in an order that has nothing to do with the rows' labels.

    Their purity and PNMI are the levels by chance, which grow with the number of units. Frames are
    shifted against their labels and not shuffled, since neighbouring frames are alike, which raises
    those levels.
    """
    if in_time_order:
        return np.roll(units, round(0.382 * len(units)))
    return np.random.default_rng(0).permutation(units)


def bits_per_symbol(units: Ints) -> float:
    """The entropy of the units, from which the ZeroSpeech challenges define a bit rate."""
    return entropy(np.bincount(units)) / float(np.log(2))


def entropy(counts: Ints) -> float:
    """The entropy in nats of the distribution with these counts."""
    fractions = counts[counts > 0] / counts.sum()
    return float(-(fractions @ np.log(fractions)))


def davies_bouldin(centres: Floats, units: Ints, distances: Floats) -> float:
    """The index of Davies and Bouldin (1979); lower is better, and NaN for one cluster.

    It takes (k, d) centres, and each row's cluster and squared distance to its centre.
    """
    counts = np.bincount(units, minlength=len(centres))
    used = counts > 0
    if used.sum() < 2:
        return float("nan")
    spread = np.bincount(units, np.sqrt(distances), len(centres))[used] / counts[used]
    points = centres[used].astype(np.float64) - centres[used].mean(axis=0)
    lengths = np.einsum("ij,ij->i", points, points)
    apart = np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0))
    np.fill_diagonal(apart, 0)
    apart[apart == 0] = np.inf
    return float(((spread[:, None] + spread) / apart).max(axis=1).mean())
