"""The plugin's own distance: Mahalanobis, which is Euclidean after whitening."""

import numpy as np

from phonotope.plugin import Analysis, Graph, InputError, Sizes, Stage

BLOCK = 4096
"""Rows at a time, so that memory does not grow with rows times prototypes."""


def squared_distances(rows, prototypes, whitening):
    """(n, units), for (n, d) rows, (units, d) prototypes and a (d, d) whitening matrix."""
    origin = prototypes.mean(axis=0, dtype=float)  # Far from zero, the expansion would cancel.
    x, w = (rows - origin) @ whitening, (prototypes - origin) @ whitening
    return np.maximum((x**2).sum(axis=1)[:, None] - 2 * x @ w.T + (w**2).sum(axis=1), 0)


def apply(stage: Stage, analysis: Analysis) -> None:
    rows, arrays = analysis.rows, stage.arrays
    if np.isnan(rows).any():
        raise InputError("Neural gas cannot use rows with missing values.")
    analysis.units = np.empty(len(rows), np.int32)
    analysis.distances = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), BLOCK):
        block = slice(start, start + BLOCK)
        squares = squared_distances(rows[block], arrays["prototypes"], arrays["whitening"])
        analysis.units[block] = squares.argmin(axis=1)
        analysis.distances[block] = np.sqrt(squares.min(axis=1))


def check(stage: Stage, sizes: Sizes) -> Sizes:
    units, columns = stage.require_floats("prototypes", None, sizes.columns)
    stage.require_floats("whitening", columns, columns)
    return Sizes(columns, units, sizes.classes)


def to_onnx(stage: Stage, graph: Graph) -> None:
    whitening = stage.arrays["whitening"]
    graph.rows = graph.op("MatMul", graph.rows, whitening)
    graph.nearest(stage.arrays["prototypes"] @ whitening)
