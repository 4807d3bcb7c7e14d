"""Online training: after each row, the winner and its neighbours move towards it.

The rule is that of Kohonen, "The self-organizing map" (Proceedings of the IEEE 78, 1990).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from phonotope.plugin import (
    LANES,
    Floats,
    Ints,
    Lattice,
    Neighbourhood,
    aligned,
    closest,
    exp2,
    fma,
    from_lanes,
    inlined,
    kernel,
    least,
    load,
    maximum,
    measure,
    minimum,
    splat,
    splat_at,
    sqrt,
    store,
    to_lanes,
    where_less,
)
from phonotope_plugins.learners.som.update import MapUpdate

_GAUSSIAN_REACH = 4.5  # Radii; beyond, the pull is under 0.00005 of the winner's.
_SNAPSHOTS = 100
_MAX_WORK = 1e8  # Multiply-adds between snapshots, so that Stop is prompt.


@inlined
def _normalise(codebook: Floats, group: int, columns: int, pull: Any) -> None:
    """Scale the first `columns` of a group's pulled units to unit length."""
    first = group * codebook.shape[1] * LANES
    squares = splat(1e-30)
    for at in range(first, first + columns * LANES, LANES):
        squares = fma(load(codebook, at), load(codebook, at), squares)
    factor = where_less(splat(0.0), pull, splat(1.0) / sqrt(squares), splat(1.0))
    for at in range(first, first + columns * LANES, LANES):
        store(codebook, at, load(codebook, at) * factor)


@kernel
def _present_rows(
    codebook: Floats,
    X: Floats,
    rows: Ints,
    rates: Floats,
    radii: Floats,
    positions: Floats,
    periods: Floats,
    bubble: bool,
    unit_columns: int,
    pulls: Floats,
) -> int:
    """Update `codebook` with each of `rows`, and return the last winner.

    `pulls` gets the neighbourhood weights of each group of units that moved.
    """
    winner = 0
    groups, d = codebook.shape[:2]
    axes = positions.shape[1]
    distances = aligned(groups * LANES)
    for step in range(len(rows)):
        row, radius = rows[step], radii[step]
        measure(codebook, X, row, distances)
        winner = closest(distances)
        if bubble:
            reach = radius**2 + 1e-3
        else:
            reach = (_GAUSSIAN_REACH * radius) ** 2
        for group in range(groups):
            squared_apart = splat(0.0)
            for axis in range(axes):
                there = splat(positions[winner // LANES, axis, winner % LANES])
                here = load(positions, (group * axes + axis) * LANES)
                gap = maximum(here - there, there - here)
                gap = minimum(splat_at(periods, axis) - gap, gap)
                squared_apart = fma(gap, gap, squared_apart)
            if least(squared_apart) >= reach:
                continue
            pull = splat(1.0)
            if not bubble:
                pull *= exp2(squared_apart * splat(-0.5 / np.log(2) / radius**2))
            pull = where_less(squared_apart, splat(reach), pull, splat(0.0))
            store(pulls, group * LANES, pull)
            pull *= splat(rates[step])
            for j in range(d):
                if X[row, j] == X[row, j]:
                    at = (group * d + j) * LANES
                    old = load(codebook, at)
                    store(codebook, at, fma(pull, splat_at(X, row * d + j) - old, old))
            if unit_columns:
                _normalise(codebook, group, unit_columns, pull)
    return winner


def online_steps(
    X: Floats,
    prototypes: Floats,
    lattice: Lattice,
    *,
    steps: int,
    rate: float,
    radii: tuple[float, float],
    bubble: bool,
    unit_columns: int,
    report_every: int | None,
    rng: np.random.Generator,
) -> Iterator[MapUpdate]:
    """Present `steps` rows, as the rate falls linearly to 0 and the radius from first to last.

    The first `unit_columns` of each prototype keep unit length.
    """
    codebook = to_lanes(prototypes)
    positions = to_lanes(lattice.positions)
    periods = np.where(lattice.toroid, lattice.extent, np.inf).astype(np.float32)
    wanted = report_every or max(steps / _SNAPSHOTS, 500)
    interval = max(1, int(min(wanted, _MAX_WORK / prototypes.size)))
    queue = np.empty(0, dtype=np.intp)
    for start in range(0, steps, interval):
        stop = min(steps, start + interval)
        while len(queue) < stop - start:
            queue = np.concatenate([queue, rng.permutation(len(X))])
        rows, queue = queue[: stop - start], queue[stop - start :]
        remaining = 1 - np.arange(start, stop) / steps
        rates = rate * remaining
        widths = radii[1] + (radii[0] - radii[1]) * remaining
        pulls = aligned(len(codebook) * LANES)
        winner = _present_rows(
            codebook, X, rows, rates, widths, positions, periods, bubble, unit_columns, pulls
        )
        numbers = Neighbourhood(float(widths[-1]), float(rates[-1]))
        sample = None
        if report_every == 1:
            numbers = replace(numbers, winner=winner, pulls=pulls[: len(prototypes)])
            sample = X[rows[0]].copy()
        yield MapUpdate(from_lanes(codebook, len(prototypes)), stop, stop / steps, numbers, sample)
