"""A fitted mixture of experts. A row's unit is its winner on the map."""

import numpy as np

from phonotope.algorithms.network import onnx_mixed
from phonotope.kernels.search import nearest
from phonotope.model.stages import require_complete
from phonotope.plugin.onnx_graph import Graph
from phonotope.plugin.stage import Analysis, Stage
from phonotope_plugins.learners.mlp.stage import blockwise
from phonotope_plugins.learners.moe.experts import ASLEEP, Basis, Experts, View


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    experts = Experts.named_in(stage.arrays)
    analysis.set_posteriors(experts.posteriors(analysis.rows))
    analysis.units = nearest(blockwise(experts.view, analysis.rows), stage.arrays["map"]).units


def onnx(stage: Stage, graph: Graph) -> None:
    experts, rows = Experts.named_in(stage.arrays), graph.rows

    def seen(view: View) -> str:
        moved = graph.op("Sub", rows, view.origin)
        return graph.op("MatMul", moved, view.directions) if view.directions.size else moved

    def activations(basis: Basis) -> str:
        graph.rows = seen(basis.view)
        scores = graph.op("Mul", graph.squared_distances(basis.centres), -basis.sharpness)
        return graph.op("Unsqueeze", graph.op("Exp", scores), [0])

    inputs = graph.op("Concat", *map(activations, experts.bases), axis=0)
    graph.rows = seen(experts.view)
    distances = graph.squared_distances(stage.arrays["map"])
    graph.outputs["units"] = graph.op("ArgMin", distances, axis=1, keepdims=0)
    gates = graph.op("Squeeze", experts.mixture.gate.onnx(graph, graph.rows), [0])
    if not experts.shared:
        least = np.float32(min(ASLEEP, 0.5 / len(experts.bases)))
        gates = graph.op("Where", graph.op("Greater", gates, least), gates, 0.0)
        gates = graph.op("Div", gates, graph.op("ReduceSum", gates, [1]))
    onnx_mixed(graph, gates, experts.mixture.experts.onnx(graph, inputs))
