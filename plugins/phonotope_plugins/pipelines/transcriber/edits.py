"""Levenshtein distance and alignment."""

from collections.abc import Sequence

import numpy as np

from phonotope.arrays import Ints
from phonotope.kernels.compiler import kernel


@kernel
def _table(truth: Ints, heard: Ints) -> Ints:
    costs = np.empty((len(truth) + 1, len(heard) + 1), np.int32)
    for i in range(len(truth) + 1):
        for j in range(len(heard) + 1):
            if i and j:
                paired = costs[i - 1, j - 1] + (truth[i - 1] != heard[j - 1])
                costs[i, j] = min(paired, costs[i - 1, j] + 1, costs[i, j - 1] + 1)
            else:
                costs[i, j] = i + j
    return costs


def _costs(truth: Sequence[str], heard: Sequence[str]) -> Ints:
    codes: dict[str, int] = {}
    first, second = (
        np.array([codes.setdefault(symbol, len(codes)) for symbol in each], dtype=np.int32)
        for each in (truth, heard)
    )
    return _table(first, second)


def edit_distance(truth: Sequence[str], heard: Sequence[str]) -> int:
    """The fewest substitutions, deletions and insertions that turn one into the other."""
    return int(_costs(truth, heard)[-1, -1])


def aligned(truth: Sequence[str], heard: Sequence[str]) -> list[tuple[str, ...]]:
    """What each heard symbol should have been. A missed one goes with the symbol before it."""
    costs, i, j = _costs(truth, heard), len(truth), len(heard)
    meant, end = [], i
    while j:
        if i and costs[i, j] == costs[i - 1, j - 1] + (truth[i - 1] != heard[j - 1]):
            i -= 1
        elif i and costs[i, j] == costs[i - 1, j] + 1:
            i -= 1
            continue
        j -= 1
        meant.append(tuple(truth[i if j else 0 : end]))
        end = i
    return meant[::-1]
