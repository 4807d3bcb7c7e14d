"""A fitted mixture. A row's unit is its likeliest Gaussian."""

import numpy as np

from phonotope.plugin import Analysis, Graph, Stage, require_complete
from phonotope_plugins.learners.gmm.em import Gaussians


def gaussians_stage(mixture: Gaussians) -> Stage:
    arrays = {"weights": mixture.weights, "covariances": mixture.covariances}
    return Stage("gaussians", {"prototypes": mixture.means.astype(np.float32), **arrays})


def _mixture(stage: Stage) -> Gaussians:
    means = stage.arrays["prototypes"].astype(np.float64)
    covariances = stage.arrays["covariances"]
    if covariances.shape != (*means.shape, means.shape[1])[: covariances.ndim]:
        raise ValueError("its covariances and means differ in size")
    return Gaussians(stage.arrays["weights"], means, covariances)


def run(stage: Stage, analysis: Analysis) -> None:
    rows = analysis.rows
    means = stage.arrays["prototypes"]
    require_complete(rows)
    if rows.shape[1] != means.shape[1]:
        raise ValueError("its means and the rows differ in size")
    units, likelihoods, memberships = _mixture(stage).evaluate(
        rows, responsibilities=analysis.wants_memberships
    )
    analysis.units = units
    analysis.extra["log_likelihood"] = likelihoods
    if analysis.wants_memberships:
        analysis.memberships = memberships
    else:
        analysis.memberships = None
    analysis.distances = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), 4096):
        part = slice(start, start + 4096)
        gaps = rows[part] - means[units[part]]
        analysis.distances[part] = np.sqrt(np.vecdot(gaps, gaps))


def onnx(stage: Stage, graph: Graph) -> None:
    mixture = _mixture(stage)
    gaps = graph.op("Sub", graph.op("Unsqueeze", graph.rows, [0]), mixture.means[:, None])
    if mixture.whitening.ndim == 3:
        white = graph.op("MatMul", gaps, mixture.whitening.mT)
    else:
        white = graph.op("Mul", gaps, mixture.whitening[:, None])
    squared = graph.op("Transpose", graph.op("ReduceSumSquare", white, [2], keepdims=0))
    scores = graph.op("Sub", mixture.constants, graph.op("Mul", squared, 0.5))
    graph.outputs["units"] = graph.op("ArgMax", scores, axis=1, keepdims=0)
    graph.outputs["memberships"] = graph.op("Softmax", scores, axis=1)
