"""Dynamic time warping in the symmetric form of Sakoe and Chiba (1978), by cosine distance.

Sequences are (count, steps, d) float32 arrays whose frames have unit length.
"""

import numpy as np

from phonotope.plugin import Floats, Graph, inlined, kernel

_FAR = 1e30
_MAX_COSTS = 1 << 21


@inlined
def _accumulate(costs: Floats, totals: Floats) -> None:
    """Fills the (steps + 1, steps + 1) `totals`. A diagonal move counts its cost twice."""
    totals[:] = _FAR
    totals[0, 0] = 0
    for i in range(len(costs)):
        for j in range(len(costs)):
            cost = costs[i, j]
            totals[i + 1, j + 1] = cost + min(
                totals[i, j] + cost, totals[i, j + 1], totals[i + 1, j]
            )


@kernel
def _distances(costs: Floats) -> Floats:
    count, steps, templates, _ = costs.shape
    by_template = np.empty((count, templates), np.float32)
    totals = np.empty((steps + 1, steps + 1), np.float32)
    for sequence in range(count):
        for template in range(templates):
            _accumulate(costs[sequence, :, template], totals)
            by_template[sequence, template] = totals[steps, steps] / (2 * steps)
    return by_template


@kernel
def _path(costs: Floats) -> Floats:
    totals = np.empty((len(costs) + 1, len(costs) + 1), np.float32)
    _accumulate(costs, totals)
    weights = np.zeros_like(costs)
    i = len(costs) - 1
    j = len(costs) - 1
    while i >= 0 and j >= 0:
        if totals[i, j] + costs[i, j] <= min(totals[i, j + 1], totals[i + 1, j]):
            weights[i, j], i, j = 2, i - 1, j - 1
        elif totals[i, j + 1] <= totals[i + 1, j]:
            weights[i, j], i = 1, i - 1
        else:
            weights[i, j], j = 1, j - 1
    return weights


def distances(sequences: Floats, templates: Floats) -> Floats:
    """(sequences, templates): the mean of 1 - cos along the best path."""
    count, steps, d = templates.shape
    totals = np.empty((len(sequences), count), np.float32)
    frames = templates.reshape(-1, d)
    size = max(1, _MAX_COSTS // (count * steps**2))
    for start in range(0, len(sequences), size):
        costs = 1 - sequences[start : start + size].reshape(-1, d) @ frames.T
        totals[start : start + size] = _distances(costs.reshape(-1, steps, count, steps))
    return totals.clip(0)


def onnx_totals(graph: Graph, sequences: str, templates: Floats) -> str:
    """(sequences, templates): the total cost of each best path, as ONNX nodes.

    The cells of one antidiagonal depend only on the two before it, so they are filled at once.
    An antidiagonal is (steps, pairs), indexed by the sequence's frame.
    """
    count, steps, d = templates.shape
    cosines = graph.op("MatMul", sequences, templates.reshape(-1, d).T)
    costs = graph.op("Reshape", graph.op("Sub", 1.0, cosines), [-1, steps, count, steps])
    costs = graph.op("Reshape", graph.op("Transpose", costs, perm=[1, 3, 0, 2]), [steps**2, -1])
    outside = steps**2
    costs = graph.op("Pad", costs, [0, 0, 1, 0], _FAR)

    def antidiagonal(number: int) -> str:
        i = np.arange(steps)
        j = number - i
        return graph.op("Gather", costs, np.where((j >= 0) & (j < steps), i * steps + j, outside))

    def one_frame_later(totals: str) -> str:
        return graph.op("Pad", totals, [1, 0, -1, 0], _FAR)

    diagonal = antidiagonal(-1)
    totals = graph.op("Mul", antidiagonal(0), 2.0)
    for number in range(1, 2 * steps - 1):
        cost, above = antidiagonal(number), one_frame_later(totals)
        best = graph.op("Min", graph.op("Add", diagonal, cost), above, totals)
        diagonal = above
        totals = graph.op("Add", cost, best)
    return graph.op("Reshape", graph.op("Gather", totals, steps - 1), [-1, count])


def aligned_sums(sequence: Floats, template: Floats) -> Floats:
    """(steps, d): for each frame of the template, the weighted sum of those aligned with it."""
    return np.asarray(_path(1 - sequence @ template.T).T @ sequence)
