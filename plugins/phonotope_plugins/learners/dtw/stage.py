"""Labelled templates. A row is the frames of one word side by side."""

from collections.abc import Mapping

import numpy as np

from phonotope.plugin import (
    INT64,
    Analysis,
    Array,
    Floats,
    Graph,
    Stage,
    require_complete,
    unit_length,
)
from phonotope_plugins.learners.dtw.warping import distances, onnx_totals

_FILLER_FRACTION = 0.05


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
    """Label each row as its nearest template by DTW distance, unless it is none of the words.

    `extra["class_distances"]` is (rows, classes): the distance to each word's nearest template.
    """
    require_complete(analysis.rows)
    templates = stage.arrays["templates"].astype(np.float32)
    sequences = sequences_of(analysis.rows, templates.shape[1], stage.arrays)
    to_templates, labels = distances(sequences, templates), stage.arrays["template_labels"]
    analysis.labels = labels[to_templates.argmin(axis=1)]
    analysis.extra["class_distances"] = np.column_stack(
        [to_templates[:, labels == label].min(axis=1) for label in np.unique(labels)]
    )
    if "rejection" in stage.settings:
        analysis.distances = to_templates.min(axis=1)
        excess = analysis.distances
        if stage.settings.get("filler", True):
            excess = excess - filler_distances(sequences, templates)
        analysis.extra["rejected"] = excess > stage.settings["rejection"]
        analysis.labels = np.where(analysis.extra["rejected"], -1, analysis.labels)


def filler_distances(sequences: Floats, templates: Floats) -> Floats:
    """(n,): the mean distance of a sequence's frames to their nearest frames in any template.

    A new voice or microphone raises this as much as it raises the DTW distance. Another word
    raises only the DTW distance, since its sounds are there, but in another order. Keyword
    spotting calls this an online garbage model.
    """
    frames, count = templates.reshape(-1, templates.shape[2]), _filler_count(templates)
    means = np.empty(len(sequences), np.float32)
    for index, sequence in enumerate(sequences):
        means[index] = np.partition(sequence @ frames.T, -count, axis=1)[:, -count:].mean()
    return 1 - means


def _filler_count(templates: Floats) -> int:
    count, steps, _ = templates.shape
    return max(1, round(_FILLER_FRACTION * count * steps))


def onnx(stage: Stage, graph: Graph) -> None:
    arrays, templates = stage.arrays, stage.arrays["templates"]
    frames = graph.op("Reshape", graph.rows, [-1, *templates.shape[1:]])
    removed = graph.op("Mul", graph.op("ReduceMean", frames, [1]), float(arrays["mean_removal"]))
    frames = graph.op("Sub", graph.op("Sub", frames, removed), arrays["frame_mean"])
    frames = graph.op("Div", frames, arrays["frame_scale"])
    frames = graph.op("Div", frames, graph.op("Max", graph.op("ReduceL2", frames, [2]), 1e-30))
    totals = onnx_totals(graph, frames, templates)
    nearest = graph.op("ArgMin", totals, axis=1, keepdims=0)
    labels = graph.op("Gather", arrays["template_labels"], nearest)
    if "rejection" in stage.settings:
        _, steps, d = templates.shape
        excess = graph.op("Div", graph.op("ReduceMin", totals, [1], keepdims=0), 2.0 * steps)
        if stage.settings.get("filler", True):
            cosines = graph.op("MatMul", frames, templates.reshape(-1, d).T)
            largest = graph.ops("TopK", 2, cosines, [_filler_count(templates)])[0]
            filler = graph.op("Sub", 1.0, graph.op("ReduceMean", largest, [1, 2], keepdims=0))
            excess = graph.op("Sub", excess, filler)
        rejected = graph.op("Greater", excess, float(stage.settings["rejection"]))
        labels = graph.op("Where", rejected, -1, labels)
        graph.outputs["rejected"] = graph.op("Cast", rejected, to=INT64)
    graph.outputs["labels"] = labels
