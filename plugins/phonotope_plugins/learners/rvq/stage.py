"""Residual codebooks. A row's unit is its first code, and its distance is to the sum of all."""

import numpy as np

from phonotope.plugin import Analysis, Graph, Stage, require_complete, residual_vq


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    codes, residuals = residual_vq.encode(analysis.rows, stage.arrays["codebooks"])
    analysis.units = np.ascontiguousarray(codes[:, 0])
    analysis.extra["codes"] = codes
    analysis.distances = np.sqrt(np.vecdot(residuals, residuals))


def onnx(stage: Stage, graph: Graph) -> None:
    rows, codes = graph.rows, []
    for codebook in stage.arrays["codebooks"]:
        codes.append(graph.op("ArgMin", graph.squared_distances(codebook), axis=1, keepdims=0))
        graph.rows = graph.op("Sub", graph.rows, graph.op("Gather", codebook, codes[-1]))
    graph.outputs["units"] = codes[0]
    graph.outputs["distances"] = graph.op("ReduceL2", graph.rows, [1], keepdims=0)
    columns = [graph.op("Unsqueeze", code, [1]) for code in codes]
    graph.outputs["codes"] = graph.op("Concat", *columns, axis=1)
    graph.rows = rows
