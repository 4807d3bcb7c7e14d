"""Scores each class by a row's likeness to labelled exemplars, in a learned space."""

import numpy as np
from scipy.special import softmax

from phonotope.plugin import (
    Analysis,
    Floats,
    Graph,
    Stage,
    blockwise,
    require_complete,
    similarities,
    unit_length,
)

_STEEPNESS = 6.0
"""Turns regression outputs, which lie near 0 or 1, into values that sum to one."""


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    arrays = stage.arrays

    def posteriors(rows: Floats) -> Floats:
        points = unit_length((rows - arrays["mean"]) @ arrays["projection"])
        basis = similarities(points, arrays["exemplars"], stage.settings["sharpness"])
        return np.asarray(softmax(_STEEPNESS * (basis @ arrays["weights"]), axis=1), np.float32)

    analysis.set_posteriors(blockwise(posteriors, analysis.rows))


def onnx(stage: Stage, graph: Graph) -> None:
    arrays = stage.arrays
    sharpness = float(stage.settings["sharpness"])
    moved = graph.op("MatMul", graph.op("Sub", graph.rows, arrays["mean"]), arrays["projection"])
    points = graph.op("Div", moved, graph.op("Max", graph.op("ReduceL2", moved, [1]), 1e-6))
    cosines = graph.op("MatMul", points, arrays["exemplars"].T)
    basis = graph.op("Exp", graph.op("Mul", graph.op("Sub", cosines, 1.0), sharpness))
    scores = graph.op("MatMul", basis, _STEEPNESS * arrays["weights"])
    graph.outputs["posteriors"] = graph.op("Softmax", scores, axis=1)
    graph.outputs["labels"] = graph.op("ArgMax", scores, axis=1, keepdims=0)
