"""A model as a `.mat` file of level 5, for MATLAB and Octave."""

import json
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.io import savemat

from phonotope.plugin import Model
from phonotope_plugins.exporters.prototypes import unscaled_prototypes

# The codes of MathWorks's "MAT-File Format": types of data element, and classes of array.
_INT8, _INT32, _UINT32, _MATRIX, _UTF16, _UTF32 = 1, 5, 6, 14, 17, 18
_CELL = 1
_CHAR = 4


def write(model: Model, path: Path) -> None:
    stages = [{"kind": stage.kind, **stage.arrays} for stage in model.stages]
    variables = {
        "header": json.dumps(model.header()),
        "stages": np.fromiter(stages, dtype=object, count=len(stages)),
        "prototypes": unscaled_prototypes(model),
        # MATLAB counts from 1, so this indexes `classes`; 0 is none.
        "prototype_labels": None if (labels := model.prototype_labels) is None else labels + 1,
        "lattice": model.lattice and model.lattice.to_json(),
    }
    present = {name: value for name, value in variables.items() if value is not None}
    with path.open("wb") as file:
        savemat(file, present, long_field_names=True)
        file.write(_text_cells("feature_names", model.feature_names))
        file.write(_text_cells("classes", model.classes))


def _text_cells(name: str, texts: Sequence[str]) -> bytes:
    """A variable that is a row of texts, in UTF-16 as MATLAB writes them.

    SciPy writes UTF-8, of which Octave reads one byte for each character, and so cuts IPA short.
    """
    cells = []
    for text in texts:
        # Readers disagree on whether a surrogate pair counts as one character or two.
        if max(map(ord, text), default=0) > 0xFFFF:
            kind, bits = (_UTF32, 32)
        else:
            kind, bits = (_UTF16, 16)
        content = _element(kind, text.encode(f"utf-{bits}-{sys.byteorder[0]}e", "replace"))
        cells.append(_row_array(_CHAR, "", len(text), content))
    return _row_array(_CELL, name, len(cells), b"".join(cells))


def _row_array(array_class: int, name: str, length: int, content: bytes) -> bytes:
    flags = _element(_UINT32, struct.pack("II", array_class, 0))
    shape = _element(_INT32, struct.pack("ii", min(1, length), length))
    return _element(_MATRIX, flags + shape + _element(_INT8, name.encode()) + content)


def _element(kind: int, content: bytes) -> bytes:
    """In this machine's byte order, as SciPy's part of the file is, and padded to 8 bytes."""
    return struct.pack("II", kind, len(content)) + content + bytes(-len(content) % 8)
