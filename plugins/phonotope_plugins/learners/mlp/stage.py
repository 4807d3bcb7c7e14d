"""Fitted perceptrons, alone or under a gate."""

from phonotope.plugin import (
    Analysis,
    Floats,
    GatedMixture,
    Graph,
    Stage,
    add_mixing,
    add_network,
    blockwise,
    require_complete,
)


def posteriors(mixture: GatedMixture, rows: Floats) -> Floats:
    """(n, classes) probabilities for (n, d) rows."""
    return blockwise(lambda block: mixture.posteriors(mixture.gates(block), block), rows)


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    analysis.set_posteriors(posteriors(GatedMixture.from_arrays(stage.arrays), analysis.rows))


def onnx(stage: Stage, graph: Graph) -> None:
    mixture = GatedMixture.from_arrays(stage.arrays)
    gates = None
    if mixture.gate.arrays:
        gates = graph.op("Squeeze", add_network(graph, mixture.gate, graph.rows), [0])
    add_mixing(graph, gates, add_network(graph, mixture.experts, graph.rows))
