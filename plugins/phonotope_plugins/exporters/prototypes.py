"""A model's prototypes, in the data's own units, as CSV or as a SOM_PAK/LVQ_PAK codebook."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.arrays import Floats
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.model.stages import undo
from phonotope.plugin.stage import Stage
from phonotope.system.spreadsheet import write_sheet


def own_prototypes(model: Model) -> Floats | None:
    """None if the model has no prototypes that are points among its features."""
    places = [at for at, stage in enumerate(model.stages) if "prototypes" in stage.arrays]
    if not places or (prototypes := model.stages[places[-1]].arrays["prototypes"]).ndim != 2:
        return None
    before = model.stages[: places[-1]]
    if any(stage.kind not in ("scaler", "projection") for stage in before):
        return None
    found = undo(before, prototypes).astype(np.float32)
    return found if found.shape[1] == len(model.feature_names) else None


def write_csv(model: Model, path: Path) -> None:
    columns: dict[str, Sequence[Any]]
    if model.answer == "rows" and "components" in model.stages[-1].arrays:
        values = model.stages[-1].arrays["components"]
        if values.shape[1] != len(model.feature_names):
            raise InputError("These components are of other components. Export to .npz or .mat.")
        columns = {"component": range(1, len(values) + 1)}
    else:
        values = _required(model)
        columns = {"unit": range(len(values))}
        if (lattice := model.lattice) is not None and lattice.size == len(values):
            axes = ("layer", "row", "column")[-len(lattice.shape) :]
            places = np.indices(lattice.shape).reshape(len(axes), -1).tolist()
            columns |= dict(zip(axes, places, strict=True))
        if any(labels := _labels(model, len(values))):
            columns["label"] = labels
    rows = ((*lead, *row) for *lead, row in zip(*columns.values(), values, strict=True))
    texts = [*model.classes, *model.feature_names]
    write_sheet(path, [(*columns, *model.feature_names), *rows], texts=texts)


def write_cod(model: Model, path: Path) -> None:
    values = _required(model)
    labels = ["_".join(label.split()) for label in _labels(model, len(values))]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{values.shape[1]} {_topology(model, len(values))}".rstrip() + "\n")
        file.writelines(f"# {line}\n" for line in _remarks(model))
        for row, label in zip(values, labels, strict=True):
            file.write(" ".join([*map(str, row), label]).rstrip() + "\n")


def _required(model: Model) -> Floats:
    if (found := own_prototypes(model)) is None:
        raise InputError("This model has no prototypes to list. Export it to .npz or .mat.")
    return found


def _labels(model: Model, count: int) -> list[str]:
    labels, names = model.prototype_labels, [*model.classes, ""]
    return [""] * count if labels is None or len(labels) != count else [names[at] for at in labels]


def _topology(model: Model, count: int) -> str:
    if (lattice := model.lattice) is None or lattice.size != count:
        return "lvq" if model.answer == "labels" else ""
    if len(lattice.shape) == 3:
        raise InputError("A .cod file holds a line or a sheet, not a cube. Export it to .csv.")
    rows, columns = (1, *lattice.shape)[-2:]
    bubble = "bubble" in map(str, model.provenance.get("params", {}).values())
    kind = "hexa" if lattice.kind == "hex" else "rect"
    return f"{kind} {columns} {rows} {'bubble' if bubble else 'gaussian'}"


def _remarks(model: Model) -> Iterator[str]:
    """What the format has no place for."""
    yield "The prototypes are in the data's own units."
    for stage in model.stages:
        if _changes_distances(stage):
            yield f"The model has a {stage.kind} stage, so plain distances may pick other winners."
        if stage.kind == "scaler" and _changes_distances(stage):
            yield "scale " + " ".join(map(str, stage.arrays["scale"]))
    if model.lattice is not None and model.lattice.toroid:
        yield "The map is a toroid: its opposite edges are neighbours."


def _changes_distances(stage: Stage) -> bool:
    if stage.kind == "scaler":
        return bool(np.ptp(stage.arrays["scale"]))
    return stage.kind not in ("codebook", "calibration")
