"""Fitted perceptrons, alone or under a gate."""

from collections.abc import Callable

import numpy as np

from phonotope.algorithms.network import Mixture, Network, onnx_mixed
from phonotope.arrays import Array, Floats
from phonotope.kernels.threads import in_parallel, single_blas
from phonotope.model.stages import require_complete
from phonotope.plugin.onnx_graph import Graph
from phonotope.plugin.stage import Analysis, Stage


def blockwise(work: Callable[[Array], Floats], rows: Array, size: int = 1024) -> Floats:
    """In pieces that stay in the cache, on all cores."""
    pieces = [range(start, start + size) for start in range(0, max(1, len(rows)), size)]
    with single_blas():
        return np.concatenate(in_parallel(lambda start, stop: work(rows[start:stop]), pieces))


def posteriors(mixture: Mixture, rows: Floats) -> Floats:
    return blockwise(lambda block: mixture.posteriors(mixture.gates(block), block), rows)


def _mixture(stage: Stage) -> Mixture:
    return Mixture(*(Network.named_in(stage.arrays, name) for name in ("gate", "experts")))


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    analysis.set_posteriors(posteriors(_mixture(stage), analysis.rows))


def onnx(stage: Stage, graph: Graph) -> None:
    mixture, gates = _mixture(stage), None
    if mixture.gate.arrays:
        gates = graph.op("Squeeze", mixture.gate.onnx(graph, graph.rows), [0])
    onnx_mixed(graph, gates, mixture.experts.onnx(graph, graph.rows))
