"""Batch training: one winner search, sums by unit, then smoothing of those sums.

This is the Batch Map of Kohonen, Self-Organizing Maps (2001).
"""

from collections.abc import Iterator

import numpy as np

from phonotope.plugin import (
    CellSums,
    Floats,
    Ints,
    Lattice,
    Neighbourhood,
    Search,
    single_blas,
    slabs,
    unit_length,
    unit_sums,
)
from phonotope_plugins.learners.som.smoothing import Smoother
from phonotope_plugins.learners.som.update import MapUpdate

_ROWS_PER_NEIGHBOURHOOD = 200
_MIN_ROWS = 2048


def epoch_sizes(rows: int, lattice: Lattice, radii: Floats) -> Ints:
    """Enough rows for every neighbourhood's mean to be steady, and all of them at the end.

    A unit averages over all rows within the radius, so a wide one needs few.
    """
    reach = np.minimum(np.maximum(2.5 * radii[:, None], 1), lattice.shape).prod(axis=1)
    needed = np.maximum(_ROWS_PER_NEIGHBOURHOOD * lattice.size / reach, _MIN_ROWS)
    sizes: Ints = np.minimum(needed, rows).astype(np.intp)
    sizes[-1:] = rows
    return sizes


def batch_epochs(
    X: Floats,
    prototypes: Floats,
    smooth: Smoother,
    radii: Floats,
    sizes: Ints,
    cells: CellSums | None,
    unit_columns: int,
    rng: np.random.Generator,
) -> Iterator[MapUpdate]:
    """One epoch for each radius, on `sizes` rows. `cells`, if given, serves those on all rows.

    The first `unit_columns` of each prototype keep unit length.
    """
    count, d = prototypes.shape
    sums: Floats
    counts: Floats
    done, work = 0, int(sizes.sum())
    for epoch, (radius, size) in enumerate(zip(radii.tolist(), sizes.tolist(), strict=True)):
        if cells is not None and size == len(X):
            passing = cells.assigning(prototypes)
            sums = cells.sums
            counts = cells.counts[:, None]
            yield from (MapUpdate(prototypes, epoch, (done + f * size) / work) for f in passing)
        else:
            rows = np.arange(size)
            if size < len(X):
                rows = rows * len(X) // size + rng.integers(len(X) // size, size=size)
            search = Search(prototypes, size)
            sums = np.zeros(1)
            counts = np.zeros(1)
            for slab in slabs(size, search.cost):
                if slab.start:
                    yield MapUpdate(prototypes, epoch, (done + slab.start) / work)
                units = search(X, rows=rows[slab]).units
                more_sums, more_counts = unit_sums(X, units, count, rows[slab])
                sums, counts = sums + more_sums, counts + more_counts
        with single_blas():
            # Around the old prototypes' mean, the sums are small enough for any rounding.
            origin = prototypes.mean(axis=0, dtype=np.float64)
            smoothed = smooth(np.hstack([sums - counts * origin, counts]), radius)
        weights = smoothed[:, d:]
        reached = weights > 1e-6
        moved = origin + smoothed[:, :d] / np.where(reached, weights, 1)
        prototypes = np.where(reached, moved, prototypes).astype(np.float32)
        if unit_columns:
            prototypes[:, :unit_columns] = unit_length(prototypes[:, :unit_columns])
        done += size
        yield MapUpdate(prototypes, epoch + 1, done / work, Neighbourhood(radius))
