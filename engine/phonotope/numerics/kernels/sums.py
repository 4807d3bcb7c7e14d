"""Sums of rows by unit, in float64 and in an order that no thread count changes."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.numerics.kernels.compiler import kernel
from phonotope.numerics.kernels.threads import chunks, in_parallel
from phonotope.numerics.kernels.vector_ir import (
    FLOAT,
    WIDTH,
    address,
    masked_load,
    masked_store,
    operation,
    repeat,
)


@operation(types.none, 6, doubles=True)
def add_row(builder: Any, sums: Any, to: Any, X: Any, start: Any, count: Any, weight: Any) -> None:
    """To `count` float64 `sums` from the flat offset `to`, add weight × X from `start`.

    A compiled loop would spend longer on its last few columns than on all the others.
    """
    size, index = WIDTH // 2, count.type
    floats, doubles = ir.VectorType(FLOAT, size), ir.VectorType(weight.type, size)
    whole, weights = builder.and_(count, index(-size)), repeat(builder, weight, doubles)

    def add(offset: Any, read: Any, write: Any) -> None:
        values = read(address(builder, X, builder.add(start, offset), floats), floats)
        target = address(builder, sums, builder.add(to, offset), doubles)
        product = builder.fmul(builder.fpext(values, doubles), weights, flags=("contract",))
        write(builder.fadd(read(target, doubles), product, flags=("contract",)), target)

    with cgutils.for_range_slice(builder, index(0), whole, index(size)) as (offset, _):
        add(offset, lambda at, _: builder.load(at, align=4), partial(builder.store, align=4))
    numbers = ir.VectorType(index, size)
    rest = repeat(builder, builder.sub(count, whole), numbers)
    mask = builder.icmp_signed("<", ir.Constant(numbers, list(range(size))), rest)
    add(whole, partial(masked_load, builder, mask), partial(masked_store, builder, mask))


@kernel
def _add(X: Floats, rows: Ints, units: Ints, sums: Floats, missing_counts: Floats) -> None:
    d = X.shape[1]
    for index in range(len(rows)):
        row, unit = rows[index], units[index]
        if len(missing_counts):
            for j in range(d):
                present = X[row, j] == X[row, j]
                sums[unit, j] += X[row, j] if present else 0
                missing_counts[unit, j] += not present
        else:
            add_row(sums, unit * d, X, row * d, d, 1.0)


def unit_sums(
    X: Floats, units: Ints, count: int, rows: Ints | None = None
) -> tuple[Floats, Floats]:
    """The (count, d) sums of each unit's rows, and how many rows went into them.

    `units` has one entry for each row, or for each of `rows`. The counts are (count, 1), or
    (count, d) where missing values were left out.
    """
    X, units = frozen(X), frozen(units, np.int32)
    chosen = frozen(np.arange(len(X)) if rows is None else rows, np.intp)
    d = X.shape[1]
    # Each piece has sums of its own, so it must hold many more rows than there are units.
    pieces = chunks(len(units), 20 * d, max_chunks=max(1, min(8, len(units) // (8 * count))))

    def added(missing: bool) -> tuple[Floats, Floats]:
        def add(start: int, stop: int) -> tuple[Floats, Floats]:
            sums, missing_counts = np.zeros((count, d)), np.zeros((count if missing else 0, d))
            _add(X, chosen[start:stop], units[start:stop], sums, missing_counts)
            return sums, missing_counts

        (sums, missing_counts), *others = in_parallel(add, pieces or [range(0)])
        for more_sums, more_missing in others:
            sums += more_sums
            missing_counts += more_missing
        return sums, missing_counts

    hits = np.bincount(units, minlength=count).astype(np.float64)[:, None]
    sums, _ = added(missing=False)
    if not np.isnan(sums.min()):
        return sums, hits
    sums, missing_counts = added(missing=True)
    return sums, hits - missing_counts
