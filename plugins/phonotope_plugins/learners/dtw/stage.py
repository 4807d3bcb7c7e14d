"""Labelled templates. A row is the frames of one word side by side."""

from collections.abc import Mapping

import numpy as np

from phonotope.plugin import Analysis, Array, Floats, Graph, Stage, require_complete, unit_length
from phonotope_plugins.learners.dtw.warping import distances, onnx_totals


def unit_frames(sequences: Floats) -> Floats:
    """(n, steps, d) sequences with every frame scaled to unit length."""
    return unit_length(sequences.reshape(-1, sequences.shape[2])).reshape(sequences.shape)


def without_means(rows: Floats, steps: int, fraction: float) -> Floats:
    """(n, steps, d) frames, less that fraction of each row's mean frame."""
    frames = rows.reshape(len(rows), steps, rows.shape[1] // steps)
    return np.asarray(frames - np.float32(fraction) * frames.mean(axis=1, keepdims=True))


def sequences_of(rows: Floats, steps: int, arrays: Mapping[str, Array]) -> Floats:
    """(n, steps, d) frames as they are compared: standardised, and then of unit length."""
    frames = without_means(rows, steps, float(arrays["mean_removal"]))
    return unit_frames((frames - arrays["frame_mean"]) / arrays["frame_scale"])


def run(stage: Stage, analysis: Analysis) -> None:
    """Label each row as its nearest template by DTW distance."""
    require_complete(analysis.rows)
    templates = stage.arrays["templates"].astype(np.float32)
    to_templates = distances(
        sequences_of(analysis.rows, templates.shape[1], stage.arrays), templates
    )
    labels = stage.arrays["template_labels"]
    analysis.labels = labels[to_templates.argmin(axis=1)]
    analysis.extra["class_distances"] = np.column_stack(
        [to_templates[:, labels == label].min(axis=1) for label in np.unique(labels)]
    )


def onnx(stage: Stage, graph: Graph) -> None:
    arrays, templates = stage.arrays, stage.arrays["templates"]
    frames = graph.op("Reshape", graph.rows, [-1, *templates.shape[1:]])
    removed = graph.op("Mul", graph.op("ReduceMean", frames, [1]), float(arrays["mean_removal"]))
    frames = graph.op("Sub", graph.op("Sub", frames, removed), arrays["frame_mean"])
    frames = graph.op("Div", frames, arrays["frame_scale"])
    frames = graph.op("Div", frames, graph.op("Max", graph.op("ReduceL2", frames, [2]), 1e-30))
    nearest = graph.op("ArgMin", onnx_totals(graph, frames, templates), axis=1, keepdims=0)
    graph.outputs["labels"] = graph.op("Gather", arrays["template_labels"], nearest)
