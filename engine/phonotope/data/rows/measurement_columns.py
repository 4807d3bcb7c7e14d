"""The numbers of each row under the names that every table of rows gives them."""

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.normalisation import normalised_columns
from phonotope.phonetics.measures import has_measures

Columns = dict[str, Floats]
"""(rows,) values by the name of their column."""


def measurement_columns(data: Dataset, rows: Ints, values: Floats) -> tuple[Columns, Columns]:
    """What was measured besides the features, and the features, which are `values` for `rows`.

    A name such as `f1` always stands for hertz. Where that measure is normalised by speaker, its
    feature is therefore `f1_normalised`, or for pitch in semitones `f0_semitones`.
    """
    measured, features = Columns(), Columns()
    kind = data.row_settings.normalise
    suffix = "semitones" if kind == "semitones" else "normalised"
    changed = np.zeros(len(data.feature_names), dtype=bool)
    if data.unnormalised is not None and has_measures(data.feature_names):
        changed = normalised_columns(kind, data.feature_names)
    for column, name in enumerate(data.feature_names):
        if changed[column]:
            assert data.unnormalised is not None
            measured[name] = data.unnormalised[rows, column]
            features[f"{name}_{suffix}"] = values[:, column]
        else:
            features[name] = values[:, column]
    measured |= {name: detail[rows] for name, detail in data.details.items()}
    return measured, features
