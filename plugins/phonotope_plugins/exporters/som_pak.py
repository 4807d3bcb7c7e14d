"""A codebook for SOM_PAK and LVQ_PAK, with its data in the same space.

Those programs pick winners by plain Euclidean distance and know nothing of scaling. They agree with
a model that scales or projects its rows only if codebook and data are both written after that step.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from phonotope.plugin import (
    Analysis,
    Array,
    Dataset,
    Floats,
    InputError,
    Model,
    Stage,
    blank_rows,
    prior_training,
    run_stages,
    source_runs,
    value_keys,
)
from phonotope_plugins.exporters.prototypes import label_names, required_prototypes

_MAX_ROWS_LISTED = 20_000
_KEYS_PER_LINE = 6


def write(
    model: Model, path: Path, data: Dataset | None = None, companion: Path | None = None
) -> None:
    """With `data`, its rows go to the file `companion`, and both are in the model's own space."""
    prototypes = required_prototypes(model)
    transforms = list(takewhile(lambda stage: stage.is_transform, model.stages))
    searching = model.stages[len(transforms)]
    if not searching.is_euclidean or "prototypes" not in searching.arrays:
        raise InputError(
            "SOM_PAK and LVQ_PAK pick the nearest prototype by Euclidean distance, and this model "
            f"does not (its stage is {searching.kind}), so they would give other answers. "
            "Export it to .onnx for its answers, or to .csv for its prototypes."
        )
    topology = _topology(model, len(prototypes))
    remarks = ["The prototypes are in the data's own units."]
    if data is not None and companion is not None:
        prototypes = searching.arrays["prototypes"]
        _write_lines(companion, [str(prototypes.shape[1])], _data_lines(transforms, data))
        if transforms:
            remarks = ["The prototypes are scaled. Use them with the .dat file of the same name."]
    elif not all(map(_keeps_winners, transforms)):
        raise InputError(
            "This model scales or projects its rows, which SOM_PAK and LVQ_PAK cannot do, so on "
            "the same data they would give other answers. Name the data too, as in `phonotope "
            "export MODEL DATA -o NAME.cod`, and it is written to NAME.dat, scaled to match. "
            "Or train with --scaling none."
        )
    if model.lattice is not None and model.lattice.toroid:
        remarks.append("The map is a toroid: its opposite edges are neighbours.")
    head = [f"{prototypes.shape[1]} {topology}".rstrip(), *(f"# {remark}" for remark in remarks)]
    keys = _training_keys(model, transforms, data if companion is not None else None)
    lines = _lines(prototypes, label_names(model, len(prototypes)))
    _write_lines(path, head, lines, _key_lines(keys))


def _training_keys(model: Model, transforms: Sequence[Stage], data: Dataset | None) -> Array:
    """The keys of all training rows in the file's space; none if they are unknown or too many.

    They let a run that starts from the file, or a score of it, leave those rows out.
    """
    known = model.origin.data
    nothing = np.empty(0, dtype=np.uint64)
    if known is None or not known.complete or model.features is not None:
        return nothing
    keys = model.training_record["trained"]
    if len(keys) > _MAX_ROWS_LISTED or model.row_settings.normalise != "none":
        return nothing
    if data is None or not transforms:
        return keys
    learned = np.flatnonzero(prior_training(model, data).learned)
    rows = np.asarray(data.X[learned])
    if len(np.unique(value_keys(rows))) < len(keys):  # Some are in another table.
        return nothing
    scaled = run_stages(transforms, Analysis(rows)).rows.astype(np.float32)
    return np.union1d(keys, value_keys(scaled))


def _key_lines(keys: Array) -> Iterator[str]:
    if len(keys):
        yield f"# training rows {len(keys)}"
    for start in range(0, len(keys), _KEYS_PER_LINE):
        yield "# keys " + " ".join(f"{key:016x}" for key in keys[start : start + _KEYS_PER_LINE])


def _keeps_winners(transform: Stage) -> bool:
    """Whether it only shifts the columns, and scales them all alike."""
    scale = transform.arrays.get("scale")
    return transform.keeps_columns and scale is not None and not np.ptp(scale)


def _topology(model: Model, count: int) -> str:
    lattice = model.lattice
    if lattice is None or lattice.size != count:
        return "lvq" if model.answer == "labels" else ""
    if len(lattice.shape) == 3:
        raise InputError("A .cod file holds a line or a sheet, not a cube. Export it to .csv.")
    rows, columns = (1, *lattice.shape)[-2:]
    bubble = "bubble" in map(str, model.origin.params.values())
    kind = "hexa" if lattice.kind == "hex" else "rect"
    return f"{kind} {columns} {rows} {'bubble' if bubble else 'gaussian'}"


def _data_lines(transforms: Sequence[Stage], data: Dataset) -> Iterator[str]:
    """Comments, which the programs skip, say which recording and speaker the rows come from."""
    if data.label:
        labels = data.label.texts()
    else:
        labels = np.full(len(data), "")
    runs = source_runs(data)
    for part, block in data.blocks():
        rows = run_stages(transforms, Analysis(block)).rows
        rows = np.where(blank_rows(block)[:, None], np.float32(np.nan), rows)
        for row, line in enumerate(_lines(rows, labels[part].tolist()), part.start):
            if row in runs:
                yield f"# source {json.dumps(runs[row])}"
            yield line


def _lines(rows: Floats, labels: Sequence[str]) -> Iterator[str]:
    """The programs write a missing value as x, and end a label at a space."""
    for row, label in zip(rows, labels, strict=True):
        values = " ".join(map(str, row)).replace("nan", "x")
        yield f"{values} {'_'.join(label.split())}".rstrip()


def _write_lines(path: Path, *parts: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for lines in parts for line in lines)
