"""Perceptrons and their mixtures as ONNX nodes."""

from phonotope.base.onnx_graph import Graph
from phonotope.numerics.network import Network


def add_network(graph: Graph, network: Network, rows: str) -> str:
    """Add `Network.probabilities`, and return the name of its (count, n, outputs) result."""
    for index in range(0, len(network.arrays), 2):
        rows = graph.op("MatMul", graph.op("Relu", rows) if index else rows, network.arrays[index])
        rows = graph.op("Add", rows, network.arrays[index + 1])
    return graph.op("Softmax", rows, axis=2)


def add_mixing(graph: Graph, gates: str | None, outputs: str) -> None:
    """Set the posteriors and labels from (n, experts) gates and (experts, n, classes) outputs."""
    if gates is not None:
        outputs = graph.op("Mul", outputs, graph.op("Unsqueeze", graph.op("Transpose", gates), [2]))
    posteriors = graph.outputs["posteriors"] = graph.op("ReduceSum", outputs, [0], keepdims=0)
    graph.outputs["labels"] = graph.op("ArgMax", posteriors, axis=1, keepdims=0)
