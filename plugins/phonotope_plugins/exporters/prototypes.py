"""A model's prototypes, in the data's own units, and as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.plugin import Floats, InputError, Model, undo, write_sheet


def unscaled_prototypes(model: Model) -> Floats | None:
    """(units, features), unscaled. None if the model has no prototypes in the features' space."""
    indices = [at for at, stage in enumerate(model.stages) if "prototypes" in stage.arrays]
    if not indices or (prototypes := model.stages[indices[-1]].arrays["prototypes"]).ndim != 2:
        return None
    preprocessing = model.stages[: indices[-1]]
    if not all(stage.is_transform for stage in preprocessing):
        return None
    restored = undo(preprocessing, prototypes)
    if restored.shape[1] == len(model.feature_names):
        return restored
    return None


def write_csv(model: Model, path: Path) -> None:
    """One row for each prototype, or for each component of a projection."""
    columns: dict[str, Sequence[Any]]
    if model.answer == "rows" and "components" in model.stages[-1].arrays:
        values = model.stages[-1].arrays["components"]
        if values.shape[1] != len(model.feature_names):
            raise InputError("These components are of other components. Export to .npz or .mat.")
        columns = {"component": range(1, len(values) + 1)}
    else:
        values = required_prototypes(model)
        columns = {"unit": range(len(values))}
        lattice = model.lattice
        if lattice is not None and lattice.size == len(values):
            axes = ("layer", "row", "column")[-len(lattice.shape) :]
            positions = np.indices(lattice.shape).reshape(len(axes), -1).tolist()
            columns |= dict(zip(axes, positions, strict=True))
        if any(labels := label_names(model, len(values))):
            columns["label"] = labels
    rows = ((*lead, *row) for *lead, row in zip(*columns.values(), values, strict=True))
    write_sheet(path, [(*columns, *model.feature_names), *rows])


def required_prototypes(model: Model) -> Floats:
    """`unscaled_prototypes`, or an InputError if there are none."""
    prototypes = unscaled_prototypes(model)
    if prototypes is None:
        raise InputError("This model has no prototypes to list. Export it to .npz or .mat.")
    return prototypes


def label_names(model: Model, count: int) -> list[str]:
    """The class of each of `count` prototypes; empty text for none."""
    labels = model.prototype_labels
    names = [*model.classes, ""]
    if labels is None or len(labels) != count:
        return [""] * count
    return [names[at] for at in labels]
