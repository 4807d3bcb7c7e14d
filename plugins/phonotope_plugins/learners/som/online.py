"""Online training: after each row, the winner and its neighbours move towards it."""

from collections.abc import Iterator

import numpy as np

from phonotope.algorithms.lattice import Lattice
from phonotope.arrays import Floats, Ints
from phonotope.kernels.blocks import aligned
from phonotope.kernels.compiler import kernel
from phonotope.kernels.lanes import (
    LANES,
    exp2,
    fma,
    least,
    load,
    maximum,
    minimum,
    splat,
    splat_at,
    store,
    where_less,
)
from phonotope.kernels.online import closest, from_book, measure, to_book

_GAUSSIAN_REACH = 4.5  # Radii; beyond, the pull is under 0.00005 of the winner's.
_SNAPSHOTS = 100
_MAX_WORK = 1e8  # Multiply-adds between snapshots, so that Stop is prompt.


@kernel
def _present(
    book: Floats,
    X: Floats,
    rows: Ints,
    rates: Floats,
    radii: Floats,
    places: Floats,
    periods: Floats,
    bubble: bool,
) -> None:
    groups, d = book.shape[:2]
    axes = places.shape[1]
    distances = aligned(groups * LANES)
    for step in range(len(rows)):
        row, radius = rows[step], radii[step]
        measure(book, X, row, distances)
        winner = closest(distances)
        reach = radius**2 + 1e-3 if bubble else (_GAUSSIAN_REACH * radius) ** 2
        for group in range(groups):
            apart = splat(0.0)
            for axis in range(axes):
                there = splat(places[winner // LANES, axis, winner % LANES])
                here = load(places, (group * axes + axis) * LANES)
                gap = maximum(here - there, there - here)
                gap = minimum(splat_at(periods, axis) - gap, gap)
                apart = fma(gap, gap, apart)
            if least(apart) >= reach:
                continue
            pull = splat(rates[step])
            if not bubble:
                pull *= exp2(apart * splat(-0.5 / np.log(2) / radius**2))
            pull = where_less(apart, splat(reach), pull, splat(0.0))
            for j in range(d):
                if X[row, j] == X[row, j]:
                    at = (group * d + j) * LANES
                    old = load(book, at)
                    store(book, at, fma(pull, splat_at(X, row * d + j) - old, old))


def online_steps(
    X: Floats,
    prototypes: Floats,
    lattice: Lattice,
    *,
    steps: int,
    rate: float,
    radii: tuple[float, float],
    bubble: bool,
    rng: np.random.Generator,
) -> Iterator[tuple[Floats, int, float]]:
    """Yields the prototypes, rows presented and share done. Rate and radius fall evenly."""
    book, places = to_book(prototypes), to_book(lattice.positions)
    periods = np.where(lattice.toroid, lattice.extent, np.inf).astype(np.float32)
    stretch = max(1, int(min(max(steps / _SNAPSHOTS, 500), _MAX_WORK / prototypes.size)))
    waiting = np.empty(0, dtype=np.intp)
    for start in range(0, steps, stretch):
        stop = min(steps, start + stretch)
        while len(waiting) < stop - start:
            waiting = np.concatenate([waiting, rng.permutation(len(X))])
        rows, waiting = waiting[: stop - start], waiting[stop - start :]
        left = 1 - np.arange(start, stop) / steps
        widths = radii[1] + (radii[0] - radii[1]) * left
        _present(book, X, rows, rate * left, widths, places, periods, bubble)
        yield from_book(book, len(prototypes)), stop, stop / steps
