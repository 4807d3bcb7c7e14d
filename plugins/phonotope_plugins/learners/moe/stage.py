"""A fitted mixture of experts. A row's unit is its winner on the map."""

import numpy as np

from phonotope.plugin import (
    Analysis,
    Graph,
    Projection,
    Stage,
    add_mixing,
    add_network,
    blockwise,
    nearest,
    require_complete,
)
from phonotope_plugins.learners.moe.experts import Basis, Experts


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    experts = Experts.from_arrays(stage.arrays)
    analysis.set_posteriors(experts.posteriors(analysis.rows))
    projected = blockwise(experts.projection, analysis.rows)
    analysis.units = nearest(projected, stage.arrays["map"]).units


def onnx(stage: Stage, graph: Graph) -> None:
    experts = Experts.from_arrays(stage.arrays)
    rows = graph.rows

    def projected(projection: Projection) -> str:
        centred = graph.op("Sub", rows, projection.origin)
        directions = projection.directions
        if directions.size:
            return graph.op("MatMul", centred, directions)
        return centred

    def activations(basis: Basis) -> str:
        graph.rows = projected(basis.projection)
        scores = graph.op("Mul", graph.squared_distances(basis.centres), -basis.gamma)
        return graph.op("Unsqueeze", graph.op("Exp", scores), [0])

    inputs = graph.op("Concat", *map(activations, experts.bases), axis=0)
    graph.rows = projected(experts.projection)
    distances = graph.squared_distances(stage.arrays["map"])
    graph.outputs["units"] = graph.op("ArgMin", distances, axis=1, keepdims=0)
    gates = graph.op("Squeeze", add_network(graph, experts.mixture.gate, graph.rows), [0])
    if not experts.shared:
        active = graph.op("Greater", gates, np.float32(experts.min_gate))
        gates = graph.op("Where", active, gates, 0.0)
        gates = graph.op("Div", gates, graph.op("ReduceSum", gates, [1]))
    add_mixing(graph, gates, add_network(graph, experts.mixture.experts, inputs))
