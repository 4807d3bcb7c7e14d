"""Memberships, and the weighted sums that move the centres."""

from contextlib import nullcontext
from functools import reduce

import numpy as np

from phonotope.plugin import (
    LANES,
    Floats,
    aligned,
    chunks,
    exp2,
    fma,
    frozen,
    in_parallel,
    kernel,
    load,
    load_rows,
    log2,
    minimum,
    single_blas,
    splat,
    splat_at,
    store,
)

_VALUES_AT_ONCE = 1 << 17


@kernel
def _fill_powers(
    X: Floats, origin: Floats, centres: Floats, m: float, power: float, out: Floats, costs: Floats
) -> None:
    """out[k, row] = membership ** power, and costs[row] = Σ membership ** m · distance²."""
    count, d = centres.shape
    block = aligned(d * LANES)
    norms = aligned(LANES)
    logs = aligned(count * LANES)
    starts = np.empty(LANES, np.intp)
    exponent = splat(1 / (m - 1))
    for first in range(0, len(X), LANES):
        load_rows(X, first, starts, origin, block, norms)
        nearest_log, total = splat(np.inf), splat(0.0)
        for k in range(count):
            squares = splat(1e-30)
            for j in range(d):
                gap = load(block, j * LANES) - splat_at(centres, k * d + j)
                squares = fma(gap, gap, squares)
            store(logs, k * LANES, log2(squares))
            nearest_log = minimum(load(logs, k * LANES), nearest_log)
        for k in range(count):
            store(logs, k * LANES, (nearest_log - load(logs, k * LANES)) * exponent)
            total += exp2(load(logs, k * LANES))
        total = log2(total)
        store(costs, first, exp2(nearest_log + total * splat(1 - m)))
        for k in range(count):
            powers = exp2((load(logs, k * LANES) - total) * splat(power))
            store(out, k * out.shape[1] + first, powers)


def _membership_powers(
    X: Floats, origin: Floats, centres: Floats, m: float, power: float
) -> tuple[Floats, float]:
    """(centres, rows) memberships raised to `power`, and the objective Σ uᵐ d²."""
    size = -(-len(X) // LANES) * LANES
    out = np.empty((len(centres), size), np.float32)
    costs = np.empty(size, np.float32)
    _fill_powers(frozen(X), origin, centres - origin, float(m), float(power), out, costs)
    return out[:, : len(X)], float(costs[: len(X)].sum(dtype=np.float64))


def memberships(X: Floats, centres: Floats, m: float) -> Floats:
    """(rows, centres); each row adds up to 1."""
    return _membership_powers(X, centres.mean(axis=0), centres, m, 1)[0].T


def weighted_sums(
    X: Floats, origin: Floats, centres: Floats, m: float
) -> tuple[Floats, Floats, float]:
    """Each centre's Σ uᵐ (x - origin) and Σ uᵐ, and the objective Σ uᵐ d²."""
    size = max(256, _VALUES_AT_ONCE // max(centres.shape) // 64 * 64)

    def add(start: int, stop: int) -> tuple[Floats, float]:
        sums = np.zeros((len(centres), X.shape[1] + 1))
        cost = 0.0
        centred = np.ones((min(size, stop - start), X.shape[1] + 1), np.float32)
        for at in range(start, stop, size):
            rows = X[at : min(stop, at + size)]
            weights, more = _membership_powers(rows, origin, centres, m, m)
            np.subtract(rows, origin, out=centred[: len(rows), :-1])
            sums += weights @ centred[: len(rows)]
            cost += more
        return sums, cost

    pieces = chunks(len(X), 3 * centres.size + 60 * len(centres), max_chunks=8)
    with single_blas() if len(pieces) > 1 else nullcontext():
        parts = in_parallel(add, pieces)
    sums = reduce(np.add, (part for part, _ in parts))
    return sums[:, :-1], sums[:, -1:], sum(cost for _, cost in parts)
