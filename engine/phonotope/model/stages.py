"""The stages that any method can use: scaler, projection, codebook and calibration."""

from collections.abc import Sequence

import numpy as np

from phonotope.algorithms.lattice import Lattice
from phonotope.arrays import Floats, Ints
from phonotope.errors import InputError
from phonotope.plugin.stage import Analysis, Stage


def scaler(mean: Floats, scale: Floats, *, fill: Floats | None = None) -> Stage:
    """(row - mean) / scale. With `fill`, a missing value is first replaced by its column's."""
    arrays = {"mean": mean, "scale": scale} | ({} if fill is None else {"fill": fill})
    return Stage("scaler", {name: array.astype(np.float32) for name, array in arrays.items()})


def run_scaler(stage: Stage, analysis: Analysis) -> None:
    rows = analysis.rows
    if "fill" in stage.arrays and rows.size and np.isnan(rows.min()):
        rows = np.where(np.isnan(rows), stage.arrays["fill"], rows)
        analysis.notes.append("Missing values were replaced by their column's training mean.")
    analysis.rows = np.subtract(rows, stage.arrays["mean"], dtype=np.float32)
    analysis.rows /= stage.arrays["scale"]


def projection(mean: Floats, components: Floats, variances: Floats | None = None) -> Stage:
    """(row - mean) @ components.T, for orthonormal components of shape (k, d)."""
    arrays = {"mean": mean, "components": components}
    return Stage("projection", arrays if variances is None else arrays | {"variances": variances})


def run_projection(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    mean, components = (stage.arrays[name] for name in ("mean", "components"))
    kind = analysis.rows.dtype
    analysis.rows = (analysis.rows - mean.astype(kind)) @ components.T.astype(kind)


def codebook(
    prototypes: Floats, *, labels: Ints | None = None, lattice: Lattice | None = None
) -> Stage:
    """The nearest prototype, leaving out missing values. `labels` are places in the classes."""
    arrays = {"prototypes": np.asarray(prototypes, dtype=np.float32)}
    labelled = {} if labels is None else {"labels": np.asarray(labels, dtype=np.int32)}
    return Stage("codebook", arrays | labelled, {"lattice": lattice and lattice.to_json()})


def run_codebook(stage: Stage, analysis: Analysis) -> None:
    # Imported late: the window uses this module and must not load numba.
    from phonotope.kernels.search import nearest

    found = nearest(analysis.rows, stage.arrays["prototypes"], runner_up=analysis.wants_runner_up)
    analysis.units, analysis.distances = found.units, found.distances
    analysis.runner_up = found.runner_up
    if "labels" in stage.arrays:
        analysis.labels = stage.arrays["labels"][found.units]


def calibration(labels: Ints) -> Stage:
    """Gives a row the class of its unit, for units that were learned without labels."""
    return Stage("calibration", {"labels": np.asarray(labels, dtype=np.int32)})


def run_calibration(stage: Stage, analysis: Analysis) -> None:
    analysis.labels = stage.arrays["labels"][analysis.units]


def undo(stages: Sequence[Stage], rows: Floats) -> Floats:
    """Rows from after the scalers and projections among `stages`, back in the features' units."""
    for stage in reversed(stages):
        if stage.kind == "scaler":
            rows = rows * stage.arrays["scale"] + stage.arrays["mean"]
        elif stage.kind == "projection":
            rows = rows @ stage.arrays["components"] + stage.arrays["mean"]
    return rows


def require_complete(rows: Floats) -> None:
    """Refuse missing values, for a stage that has no way to leave them out."""
    if rows.size and np.isnan(rows.min()):
        row = int(np.isnan(rows).any(axis=1).argmax())
        raise InputError(f"Row {row + 1} has a missing value (NaN), which this method cannot use.")
