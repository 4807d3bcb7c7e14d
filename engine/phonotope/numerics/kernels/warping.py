"""Dynamic time warping of one sequence against many at once, and the counting of ABX errors.

The many sequences are packed by time step, longest first: all first frames, then all second frames
of those that have one, and so on. The inner loop then runs over sequences, which do not depend on
one another, so it compiles to SIMD instructions with no padding.
"""

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.kernels.compiler import inlined, kernel

_ARCCOS = tuple(
    np.float32(coefficient / np.pi)
    for coefficient in (
        *(-0.0012624911, 0.0066700901, -0.0170881256, 0.0308918810),
        *(-0.0501743046, 0.0889789874, -0.2145988016, 1.5707963050),
    )
)
"""Abramowitz and Stegun's polynomial 4.4.46, highest power first. Its error is below 2e-8."""
_ONE = np.float32(1)


@kernel
def cosines_to_angles(values: Floats) -> None:
    """Replace each cosine in a flat float32 array by its angle over pi, from 0 to 1."""
    a, b, c, d, e, f, g, h = _ARCCOS
    for index in range(len(values)):
        x = min(abs(values[index]), _ONE)
        polynomial = ((((((a * x + b) * x + c) * x + d) * x + e) * x + f) * x + g) * x + h
        angle = np.sqrt(_ONE - x) * polynomial
        values[index] = angle if values[index] >= 0 else _ONE - angle


@inlined
def _advance(cost: Floats, total: Floats, steps: Floats, old: Floats, old_steps: Floats) -> None:
    """One cell for each sequence, on the edge of the grid, where there is one way in."""
    for lane in range(len(cost)):
        total[lane], steps[lane] = old[lane] + cost[lane], old_steps[lane] + _ONE


@kernel
def packed_dtw(
    costs: Floats, cost_rows: Ints, starts: Ints, offsets: Ints, last: Ints, out: Floats
) -> None:
    """The mean cost along the cheapest warping path, from each query to each packed sequence.

    costs:     (distinct query frames, packed frames), float32.
    cost_rows: for each query frame, its row of `costs`.
    starts:    (queries + 1,), where each query begins in `cost_rows`.
    offsets:   (longest length + 1,), where each time step begins among the packed frames.
    last:      (sequences,), each sequence's last packed frame.
    out:       (queries, sequences).

    Of equally cheap paths, the diagonal step is preferred, and then the step along the packed
    sequence, as in the ABX code of the ZeroSpeech challenges.
    """
    size, count = costs.shape[1], offsets[1]
    total, above = np.empty(size, np.float32), np.empty(size, np.float32)
    steps, steps_above = np.empty(size, np.float32), np.empty(size, np.float32)
    for query in range(len(starts) - 1):
        cost = costs[cost_rows[starts[query]]]
        total[:count], steps[:count] = cost[:count], _ONE
        for step in range(1, len(offsets) - 1):
            back, here, end = offsets[step - 1], offsets[step], offsets[step + 1]
            _advance(cost[here:end], total[here:], steps[here:], total[back:], steps[back:])
        for frame in range(starts[query] + 1, starts[query + 1]):
            total, above, steps, steps_above = above, total, steps_above, steps
            cost = costs[cost_rows[frame]]
            _advance(cost[:count], total, steps, above, steps_above)
            for step in range(1, len(offsets) - 1):
                back, here = np.uint64(offsets[step - 1]), np.uint64(offsets[step])
                # Unsigned indices avoid the test for negative ones, which would prevent SIMD.
                for lane in range(np.uint64(offsets[step + 1]) - here):
                    previous, current = back + np.uint64(lane), here + np.uint64(lane)
                    diagonal, left, up = above[previous], total[previous], above[current]
                    by_diagonal, by_left = steps_above[previous], steps[previous]
                    by_up = steps_above[current]
                    side, by_side = min(left, up), by_left if left <= up else by_up
                    total[current] = min(diagonal, side) + cost[current]
                    steps[current] = (by_diagonal if diagonal <= side else by_side) + _ONE
        for sequence in range(count):
            out[query, sequence] = total[last[sequence]] / steps[last[sequence]]


@kernel
def count_errors(
    distances: Floats, x_classes: Ints, classes: Ints, itself: Ints, errors: Floats, trials: Floats
) -> None:
    """Add every (A, B, X) triplet to `errors` and `trials`, both (class of A and X, class of B).

    `distances` is (tokens X, tokens A or B). A triplet is an error if X is nearer to B than to A,
    and half of one for a tie. `itself` gives each X's own column, or -1: X is never its own A.
    """
    wrong = np.empty(len(classes), np.float32)
    for x in range(len(x_classes)):
        x_class, row, count = x_classes[x], distances[x], 0
        wrong[:] = 0
        for a in range(len(classes)):
            if classes[a] == x_class and a != itself[x]:
                count += 1
                to_a = row[a]
                for b in range(len(classes)):
                    wrong[b] += np.float32(row[b] < to_a) + np.float32(row[b] <= to_a)
        for b in range(len(classes)):
            if classes[b] != x_class:
                errors[x_class, classes[b]] += wrong[b] / 2
                trials[x_class, classes[b]] += count
