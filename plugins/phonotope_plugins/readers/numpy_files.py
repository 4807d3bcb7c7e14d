"""`.npy` arrays, and `.npz` archives such as `phonotope features` writes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.plugin import (
    MAX_CELLS,
    Array,
    Column,
    Field,
    InputError,
    Role,
    Table,
    array_field,
    container,
    narrowed,
    numbered_names,
    require_table_size,
    unique_names,
)

_NAMED = "columns/"
"""The prefix of an archive's further columns, which are not features."""
_GAUSSIANS = ("means", "covariances", "weights", "labels")


def read_npy(path: Path, options: Mapping[str, Any]) -> Table:
    with container.reading(path.name):
        with path.open("rb") as file:
            np.lib.format.read_magic(file)
        array = np.lib.format.open_memmap(path, "r")
    if array.dtype.names is None:
        return matrix_table(path, array, None)
    if array.ndim != 1 or any(array.dtype[name].shape for name in array.dtype.names):
        raise InputError(f"{path.name} must have one value in each field of a record.")
    require_table_size(path, len(array), len(array.dtype.names))
    fields = tuple(array_field(name, np.array(array[name])) for name in array.dtype.names)
    return Table(name=path.name, folder=path.parent, fields=fields, count=len(array))


def read_npz(path: Path, options: Mapping[str, Any]) -> Table:
    with container.reading(path.name):
        with container.open_zip(path, path.name, "table", 8 * MAX_CELLS) as archive:
            arrays = container.read_arrays(archive)
        if "X" not in arrays and len(arrays) != 1:
            raise InputError(f"{path.name} is neither a model nor has it rows in an array X.")
        names = arrays.get("feature_names")
        table = matrix_table(path, arrays.get("X", next(iter(arrays.values()))), names)
        arrays |= {"label": arrays["y"]} if "y" in arrays else {}
        roles: dict[str, Role] = {"label": "label", "speaker": "speaker"}
        roles |= dict.fromkeys(("recording", "start", "end"), "ignored")
        for key in arrays:
            is_names = key.endswith("_names") and key.removesuffix("_names") in arrays
            if key.startswith(_NAMED) and not is_names:
                roles[key] = "ignored"
        fields = {field.name: field for field in table.fields}
        for key in filter(arrays.__contains__, roles):
            field = _column(arrays, key, table.count, roles[key])
            name = unique_names([*fields, field.name])[-1]
            fields[name] = replace(field, name=name)
        gaussians = {name: arrays.get(f"gaussians/{name}") for name in _GAUSSIANS}
        known = {name: array for name, array in gaussians.items() if array is not None}
        return replace(table, fields=tuple(fields.values()), gaussians=known or None)


def matrix_table(path: Path, array: Array, names: Sequence[str] | Array | None) -> Table:
    """A table of features from a (rows, columns) array, or from (rows, height, width) images."""
    while array.ndim > 2 and len(array) == 1:
        array = array[0]  # A batch of one sequence, as a neural network returns it.
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(f"{path.name} must hold rows of numbers, not {array.dtype} {array.shape}.")
    columns = math.prod(array.shape[1:])
    require_table_size(path, len(array), columns, 4)
    matrix = np.ascontiguousarray(narrowed(array.reshape(len(array), columns)))
    if isinstance(array, np.memmap) and np.may_share_memory(matrix, array):
        matrix = matrix.copy()  # The user may change the file.
    titles = numbered_names(columns) if names is None else unique_names(map(str, names))
    pairs = zip(titles, matrix.T, strict=True)
    return Table(
        name=path.name,
        folder=path.parent,
        fields=tuple(array_field(name, values, "feature") for name, values in pairs),
        count=len(matrix),
        named=names is not None,
        matrix=matrix,
        image_shape=(array.shape[1], array.shape[2]) if array.ndim == 3 else None,
    )


def _column(arrays: Mapping[str, Array], key: str, count: int, role: Role) -> Field:
    values = arrays[key]
    if values.shape != (count,):
        raise ValueError(f"its {key} has the shape {values.shape}, but there are {count} rows")
    name = key.removeprefix(_NAMED)
    if f"{key}_names" not in arrays:
        return array_field(name, values, role)
    # The values are indices into the names, with -1 for none.
    names = [str(text) for text in arrays[f"{key}_names"]]
    column = Column.of([*names, ""]).take(values)
    try:
        numbers = np.array([*map(float, names), np.nan])[values]
    except ValueError:
        numbers = None
    return Field(name, lambda: column, numbers, role=role)
