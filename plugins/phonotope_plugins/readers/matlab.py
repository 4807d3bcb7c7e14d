"""MATLAB and Octave `.mat` files that hold a matrix of rows, and perhaps their classes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from phonotope.plugin import (
    Array,
    InputError,
    Role,
    Table,
    array_field,
    is_speaker_name,
    require_table_size,
)
from phonotope_plugins.readers.numpy_files import matrix_table

_MATRICES = ("x", "data", "features", "feats", "fea", "meas", "inputs")
_LABELS = ("y", "label", "labels", "class", "classes", "target", "targets", "gnd", "species")


def read_mat(path: Path, options: Mapping[str, Any]) -> Table:
    """The matrix is `X`, `data`, `features` or the only one. Vectors as long are other columns."""
    variables = _variables(path)
    vectors = {name: value for name, value in variables.items() if value.ndim == 1}
    matrices = [
        x for x, value in variables.items() if value.ndim > 1 and value.dtype.kind in "biuf"
    ]
    if not matrices and len({len(vector) for vector in vectors.values()}) == 1:
        fields = tuple(array_field(name, vector) for name, vector in vectors.items())
        return Table(
            name=path.name,
            folder=path.parent,
            fields=fields,
            count=len(next(iter(vectors.values()))),
        )
    matrices = [name for name in matrices if name.lower() in _MATRICES] or matrices
    if len(matrices) != 1:
        held = ", ".join(variables) or "nothing"
        raise InputError(f"{path.name} must hold one matrix of rows, called X. It holds {held}.")
    matrix = variables[matrices[0]]
    lengths = {len(vector) for name, vector in vectors.items() if name.lower() in _LABELS}
    if matrix.ndim == 2 and len(matrix) not in lengths and matrix.shape[1] in lengths:
        matrix = matrix.T  # MATLAB's toolboxes keep one observation in each column.
    table = matrix_table(path, matrix, None)
    others = {name: vector for name, vector in vectors.items() if len(vector) == table.count}
    fields = tuple(array_field(name, vector, _role(name)) for name, vector in others.items())
    return replace(table, fields=(*table.fields, *fields))


def _role(name: str) -> Role:
    if name.lower() in _LABELS:
        return "label"
    if is_speaker_name(name):
        return "speaker"
    return "ignored"


def _variables(path: Path) -> dict[str, Array]:
    """The arrays of numbers or texts, including the fields of structs."""
    try:
        with path.open("rb") as file:
            for _, shape, _ in scipy.io.whosmat(file):
                require_table_size(path, int(np.prod(shape, dtype=object)), 1, 20)
            file.seek(0)
            loaded = scipy.io.loadmat(file, simplify_cells=True)
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{path.name} is in version 7.3. Save it with save(..., '-v7').") from None
    except Exception as error:  # SciPy raises many kinds for a damaged file.
        raise InputError(f"{path.name} cannot be read as a MATLAB file: {error}.") from error
    variables = {}
    for name, value in loaded.items():
        for key, array in value.items() if isinstance(value, dict) else [(name, value)]:
            if not isinstance(array, np.ndarray) or not array.size:
                continue
            if array.dtype.kind in "biuf":
                variables[key] = array
            elif array.ndim == 1 and all(isinstance(cell, str) for cell in array):
                variables[key] = np.char.strip(array.astype(str))
    return variables
