"""The U-matrix: how far apart the prototypes of neighbouring units lie.

Ultsch and Siemon, "Kohonen's self organizing feature maps for exploratory data analysis" (1990).
Prototypes are (units, d), and distances are Euclidean.
"""

import numpy as np

from phonotope.plugin import Floats, Lattice


def edge_lengths(prototypes: Floats, lattice: Lattice) -> Floats:
    """The distance across each of `lattice.edges`."""
    gaps = prototypes[lattice.edges[:, 0]] - prototypes[lattice.edges[:, 1]]
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    return lengths


def unit_heights(prototypes: Floats, lattice: Lattice) -> Floats:
    """Each unit's mean distance to the units with which it shares a side."""
    return _means(edge_lengths(prototypes, lattice), lattice)


def _means(lengths: Floats, lattice: Lattice) -> Floats:
    ends = lattice.edges.ravel()
    totals = np.bincount(ends, np.repeat(lengths, 2), lattice.size)
    return totals / np.maximum(np.bincount(ends, minlength=lattice.size), 1)


def cell_positions(lattice: Lattice) -> Floats:
    """Where the values of `cell_heights` lie: units, then edges, then the corners of squares."""
    first, second = np.concatenate([lattice.edges, _diagonals(lattice)[:, 0]]).T
    between = lattice.positions[first] + lattice.offsets(first, second) / 2
    if lattice.toroid:
        between = np.where(between < -0.01, between + lattice.extent, between)
    return np.concatenate([lattice.positions, between])


def cell_heights(prototypes: Floats, lattice: Lattice) -> Floats:
    """The U-matrix with cells between the units: a 6×4 rectangular sheet has 11×7 of them.

    The cell at the corner of four units holds the mean of the two diagonals, over root 2.
    """
    lengths = edge_lengths(prototypes, lattice)
    pairs = _diagonals(lattice)
    across = np.linalg.norm(prototypes[pairs[..., 0]] - prototypes[pairs[..., 1]], axis=-1)
    return np.concatenate([_means(lengths, lattice), lengths, across.mean(axis=1) / np.sqrt(2)])


def _diagonals(lattice: Lattice) -> np.typing.NDArray[np.intp]:
    """(squares, 2, 2): both diagonals of each square of four units in a sheet or a cube's slice."""
    if lattice.kind == "hex" or len(lattice.shape) < 2:
        return np.empty((0, 2, 2), dtype=np.intp)
    here = np.arange(lattice.size).reshape(lattice.shape)
    right = np.roll(here, -1, axis=-1)
    below = np.roll(here, -1, axis=-2)
    squares = np.stack([here, np.roll(right, -1, axis=-2), right, below], axis=-1)
    rows, columns = (size - (not lattice.toroid or size < 3) for size in lattice.shape[-2:])
    return squares[..., :rows, :columns, :].reshape(-1, 2, 2)
