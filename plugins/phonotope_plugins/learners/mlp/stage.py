"""Fitted perceptrons, alone or under a gate."""

from phonotope.algorithms.blockwise import blockwise
from phonotope.algorithms.network import Mixture
from phonotope.arrays import Floats
from phonotope.model.stages import require_complete
from phonotope.plugin import Analysis, Graph, Stage
from phonotope.plugin.onnx_network import add_mixing, add_network


def posteriors(mixture: Mixture, rows: Floats) -> Floats:
    """(n, classes) probabilities for (n, d) rows."""
    return blockwise(lambda block: mixture.posteriors(mixture.gates(block), block), rows)


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    analysis.set_posteriors(posteriors(Mixture.from_arrays(stage.arrays), analysis.rows))


def onnx(stage: Stage, graph: Graph) -> None:
    mixture, gates = Mixture.from_arrays(stage.arrays), None
    if mixture.gate.arrays:
        gates = graph.op("Squeeze", add_network(graph, mixture.gate, graph.rows), [0])
    add_mixing(graph, gates, add_network(graph, mixture.experts, graph.rows))
