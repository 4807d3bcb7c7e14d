"""A model as a MATLAB `.mat` file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from phonotope.arrays import Array
from phonotope.model.model import Model
from phonotope.model.modelfile import header_of
from phonotope_plugins.exporters.prototypes import own_prototypes


def write(model: Model, path: Path) -> None:
    variables = {
        "header": json.dumps(header_of(model)),
        "feature_names": _cells(model.feature_names),
        "classes": _cells(model.classes),
        "stages": _cells([{"kind": stage.kind, **stage.arrays} for stage in model.stages]),
        "prototypes": own_prototypes(model),
        # MATLAB counts from 1, so this indexes `classes`; 0 is none.
        "prototype_labels": None if (labels := model.prototype_labels) is None else labels + 1,
        "lattice": model.lattice and model.lattice.to_json(),
    }
    present = {name: value for name, value in variables.items() if value is not None}
    with path.open("wb") as file:
        savemat(file, present, long_field_names=True)


def _cells(items: Sequence[Any]) -> Array:
    return np.fromiter(items, dtype=object, count=len(items))
