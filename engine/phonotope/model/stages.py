"""The stages that any method can use: scaler, projection, two codebooks and calibration.

Each has a constructor, followed by the functions that `plugin.registry` lists for its kind.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.base.onnx_graph import DOUBLE, FLOAT, Graph
from phonotope.errors import InputError
from phonotope.model.stage import ALL_DISTANCES, Analysis, Sizes, Stage
from phonotope.numerics.distances import pairwise_distances, unit_length
from phonotope.numerics.lattice import Lattice

LARGE_OFFSET = 1e4
"""A column this many standard deviations from zero keeps only three digits in float32."""


def scaler(mean: Floats, scale: Floats, *, fill: Floats | None = None) -> Stage:
    """(row - mean) / scale, as float32. `fill` replaces missing values first. All are (d,)."""
    arrays: dict[str, Floats] = {"mean": mean.astype(np.float64), "scale": scale.astype(np.float32)}
    return Stage("scaler", arrays if fill is None else arrays | {"fill": fill.astype(np.float64)})


def _has_large_offset(stage: Stage) -> bool:
    mean, scale = stage.arrays["mean"], stage.arrays["scale"]
    return mean.dtype == np.float64 and bool((np.abs(mean) > LARGE_OFFSET * scale).any())


def run_scaler(stage: Stage, analysis: Analysis) -> None:
    rows = analysis.rows
    mean = stage.arrays["mean"]
    double = rows.dtype == mean.dtype == np.float64 or _has_large_offset(stage)
    precision = np.float64 if double else np.float32
    if "fill" in stage.arrays and rows.size and np.isnan(rows.min()):
        rows = np.where(np.isnan(rows), stage.arrays["fill"].astype(precision), rows)
        analysis.notes.append("Missing values were replaced by their column's training mean.")
    analysis.rows = np.subtract(rows, mean, dtype=precision).astype(np.float32, copy=False)
    analysis.rows /= stage.arrays["scale"]


def invert_scaler(stage: Stage, rows: Floats) -> Floats:
    mean = stage.arrays["mean"]
    mean = mean if _has_large_offset(stage) else mean.astype(np.float32)
    unscaled: Floats = rows * stage.arrays["scale"] + mean
    return unscaled


def check_scaler(stage: Stage, sizes: Sizes) -> Sizes:
    (columns,) = stage.require_floats("mean", sizes.columns)
    stage.require_floats("scale", columns)
    if "fill" in stage.arrays:
        stage.require_floats("fill", columns)
    return sizes


def onnx_scaler(stage: Stage, graph: Graph) -> None:
    rows = graph.rows
    double = graph.rows == "X" and _has_large_offset(stage)
    precision = np.float64 if double else np.float32
    if "fill" in stage.arrays:
        fill = graph.constant(stage.arrays["fill"], precision)
        rows = graph.op("Where", graph.op("IsNaN", rows), fill, rows)
    centred = graph.op("Sub", rows, graph.constant(stage.arrays["mean"], precision))
    if double:
        graph.input_type, centred = DOUBLE, graph.op("Cast", centred, to=FLOAT)
    graph.rows = graph.op("Div", centred, stage.arrays["scale"])


def projection(mean: Floats, components: Floats, variances: Floats | None = None) -> Stage:
    """(row - mean) @ components.T, for orthonormal components of shape (k, d)."""
    arrays = {"mean": mean, "components": components}
    return Stage("projection", arrays if variances is None else arrays | {"variances": variances})


def run_projection(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    mean, components = (stage.arrays[name] for name in ("mean", "components"))
    kind = analysis.rows.dtype
    analysis.rows = (analysis.rows - mean.astype(kind)) @ components.T.astype(kind)


def invert_projection(stage: Stage, rows: Floats) -> Floats:
    rebuilt: Floats = rows @ stage.arrays["components"] + stage.arrays["mean"]
    return rebuilt


def check_projection(stage: Stage, sizes: Sizes) -> Sizes:
    (columns,) = stage.require_floats("mean", sizes.columns)
    return replace(sizes, columns=stage.require_floats("components", None, columns)[0])


def onnx_projection(stage: Stage, graph: Graph) -> None:
    centred = graph.op("Sub", graph.rows, stage.arrays["mean"])
    graph.rows = graph.op("MatMul", centred, stage.arrays["components"].T)


def codebook(
    prototypes: Floats,
    *,
    labels: Ints | None = None,
    lattice: Lattice | None = None,
    metric: str = "euclidean",
) -> Stage:
    """The nearest of (units, d) prototypes, leaving out missing values.

    `labels` are class indices. With the `metric` "cosine", the distance is 1 - cos.
    """
    arrays = {"prototypes": np.asarray(prototypes, dtype=np.float32)}
    if labels is None:
        labelled = {}
    else:
        labelled = {"labels": np.asarray(labels, dtype=np.int32)}
    return Stage(
        CODEBOOK_KINDS[metric], arrays | labelled, {"lattice": lattice and lattice.to_json()}
    )


CODEBOOK_KINDS = {"euclidean": "codebook", "cosine": "cosine-codebook"}


def run_codebook(stage: Stage, analysis: Analysis) -> None:
    analysis.distances = np.sqrt(
        _search(stage, analysis, analysis.rows, stage.arrays["prototypes"])
    )
    _add_all_distances(stage, analysis, "euclidean")


def run_cosine_codebook(stage: Stage, analysis: Analysis) -> None:
    rows = unit_length(analysis.rows)
    prototypes = unit_length(stage.arrays["prototypes"])
    # Between vectors of unit length, the squared distance is 2 - 2 cos.
    analysis.distances = _search(stage, analysis, rows, prototypes) / 2
    # A row of zeros has no direction, so its cosine with every prototype counts as 0.
    analysis.distances[~rows.any(axis=1)] = 1
    _add_all_distances(stage, analysis, "cosine")


def _add_all_distances(stage: Stage, analysis: Analysis, metric: str) -> None:
    if analysis.wants_all_distances:
        prototypes = stage.arrays["prototypes"]
        analysis.extra[ALL_DISTANCES] = pairwise_distances(analysis.rows, prototypes, metric)


def _search(stage: Stage, analysis: Analysis, rows: Floats, prototypes: Floats) -> Floats:
    """Set the winners and their labels, and return the squared Euclidean distances."""
    # Imported late: the window uses this module and must not load numba.
    from phonotope.numerics.search.nearest import nearest

    winners = nearest(rows, prototypes, runner_up=analysis.wants_runner_up)
    analysis.units = winners.units
    analysis.runner_up = winners.runner_up
    if "labels" in stage.arrays:
        run_calibration(stage, analysis)
    return winners.distances


def check_codebook(stage: Stage, sizes: Sizes) -> Sizes:
    """Suits any stage with (units, d) `prototypes`, and perhaps their `labels` and a lattice."""
    units, columns = stage.require_floats("prototypes", None, sizes.columns)
    if "labels" in stage.arrays:
        stage.require_labels("labels", units, sizes.classes)
    lattice = stage.settings.get("lattice")
    if lattice and Lattice.from_json(lattice).size != units:
        raise ValueError("its map and its codebook differ in size")
    return replace(sizes, columns=columns, units=units)


def check_cosine_codebook(stage: Stage, sizes: Sizes) -> Sizes:
    """The same arrays as for the Euclidean codebook."""
    return check_codebook(stage, sizes)


def onnx_codebook(stage: Stage, graph: Graph) -> None:
    graph.nearest(stage.arrays["prototypes"])
    if "labels" in stage.arrays:
        onnx_calibration(stage, graph)


def onnx_cosine_codebook(stage: Stage, graph: Graph) -> None:
    rows = graph.rows
    present = graph.op("Where", graph.op("IsNaN", rows), 0.0, rows)
    lengths = graph.op("ReduceL2", present, [1])
    graph.rows = graph.op("Div", rows, graph.op("Max", lengths, 1e-30))
    prototypes = unit_length(stage.arrays["prototypes"])
    onnx_codebook(replace(stage, arrays={**stage.arrays, "prototypes": prototypes}), graph)
    chord = graph.outputs["distances"]
    distances = graph.op("Mul", graph.op("Mul", chord, chord), 0.5)
    directed = graph.op("Greater", graph.op("Squeeze", lengths, [1]), 0.0)
    graph.outputs["distances"] = graph.op("Where", directed, distances, 1.0)
    graph.rows = rows


def calibration(labels: Ints) -> Stage:
    """Gives a row the class index of its unit, for units that were learned without labels."""
    return Stage("calibration", {"labels": np.asarray(labels, dtype=np.int32)})


def run_calibration(stage: Stage, analysis: Analysis) -> None:
    analysis.labels = stage.arrays["labels"][analysis.units]


def check_calibration(stage: Stage, sizes: Sizes) -> Sizes:
    stage.require_labels("labels", sizes.units, sizes.classes)
    return sizes


def onnx_calibration(stage: Stage, graph: Graph) -> None:
    graph.outputs["labels"] = graph.op("Gather", stage.arrays["labels"], graph.outputs["units"])


def undo(stages: Sequence[Stage], rows: Floats) -> Floats:
    """Map (n, d) rows back through the transforms among `stages`, to the features' units."""
    for stage in reversed(stages):
        rows = stage.invert(rows)
    return rows


def require_complete(rows: Floats) -> None:
    """Refuse missing values, for a stage that has no way to leave them out."""
    if rows.size and np.isnan(rows.min()):
        row = int(np.isnan(rows).any(axis=1).argmax())
        raise InputError(f"Row {row + 1} has a missing value (NaN), which this method cannot use.")
