"""Distances to labelled prototypes, under the Euclidean or a learned metric."""

from collections.abc import Mapping

import numpy as np

from phonotope.base.arrays import Array, Floats
from phonotope.numerics.search.nearest import nearest

CODEBOOK_ARRAYS = ("prototypes", "labels", "relevances", "omega")
"""(units, d) prototypes and their class indices; for a learned metric also the (d,) relevances,
and for a learned matrix the (rank, d) Ω of the distance ‖Ω(x − w)‖."""


def in_metric(rows: Floats, codebook: Mapping[str, Array]) -> Floats:
    """(n, d) rows in a space where the codebook's distance is Euclidean."""
    if "relevances" not in codebook:
        return rows
    # Centring keeps the digits of data that lies far from zero.
    centred = rows - codebook["prototypes"].mean(axis=0)
    if "omega" in codebook:
        return np.asarray(centred @ codebook["omega"].T)
    return np.asarray(centred * np.sqrt(codebook["relevances"]))


def class_distances(rows: Floats, codebook: Mapping[str, Array], classes: int) -> Floats:
    """(n, classes) squared distances to each class's nearest prototype; inf where it has none."""
    rows = in_metric(rows, codebook)
    prototypes = in_metric(codebook["prototypes"], codebook)
    distances = np.full((len(rows), classes), np.inf, np.float32)
    labels = codebook["labels"]
    for label in np.unique(labels[labels >= 0]):
        distances[:, label] = nearest(rows, prototypes[labels == label]).distances
    return distances
