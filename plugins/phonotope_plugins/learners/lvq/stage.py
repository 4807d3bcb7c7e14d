"""A labelled codebook with a learned metric. `class_distances.CODEBOOK_ARRAYS` lists its arrays."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import Analysis, Graph, Sizes, Stage, stages


def run(stage: Stage, analysis: Analysis) -> None:
    # Imported late: the window checks models with this module, and must not load numba.
    from phonotope.plugin import in_metric

    rows, arrays = analysis.rows, stage.arrays
    stages.require_complete(rows)
    analysis.rows = in_metric(rows, arrays)
    projected = {**arrays, "prototypes": in_metric(arrays["prototypes"], arrays)}
    stages.run_codebook(replace(stage, arrays=projected), analysis)
    analysis.rows = rows


def check(stage: Stage, sizes: Sizes) -> Sizes:
    sizes = stages.check_codebook(stage, sizes)
    stage.require_floats("relevances", sizes.columns)
    if "omega" in stage.arrays:
        stage.require_floats("omega", None, sizes.columns)
    return sizes


def onnx(stage: Stage, graph: Graph) -> None:
    from phonotope.plugin import in_metric

    rows, arrays = graph.rows, stage.arrays
    centred = graph.op("Sub", rows, arrays["prototypes"].mean(axis=0))
    if "omega" in arrays:
        graph.rows = graph.op("MatMul", centred, arrays["omega"].T)
    else:
        graph.rows = graph.op("Mul", centred, np.sqrt(arrays["relevances"]))
    projected = {**arrays, "prototypes": in_metric(arrays["prototypes"], arrays)}
    stages.onnx_codebook(replace(stage, arrays=projected), graph)
    graph.rows = rows
