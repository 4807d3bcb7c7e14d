"""Codebooks that were trained elsewhere, as models that apply them unchanged."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.base.descriptors import FrontEndKind
from phonotope.base.readers import reading, require_file
from phonotope.base.version import __version__
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import Column
from phonotope.data.sources import open_table
from phonotope.data.tables.table import cell_text, numbered_names
from phonotope.errors import InputError
from phonotope.model import stages
from phonotope.model.model import Model
from phonotope.numerics.lattice import Lattice
from phonotope.results import Provenance

_PICKLE_MARK = b"\x80"
"""The first byte of a pickle, in every protocol that Python 3 writes by default."""
_PICKLE_SUFFIXES = (".bin", ".pkl", ".pickle", ".joblib", ".pt", ".pth")
_CONVERSION = (
    "import joblib, numpy, sys; numpy.save('centroids', joblib.load(sys.argv[1]).cluster_centers_)"
)


def from_prototypes(
    array: ArrayLike,
    features: str | None = None,
    *,
    feature_settings: Mapping[str, Any] | None = None,
    labels: Sequence[Any] | None = None,
    metric: str = "euclidean",
    lattice: str = "rect",
    source: str = "an array",
) -> Model:
    """See `phonotope.from_prototypes`. `source` is where the model says that it came from."""
    prototypes = _checked_prototypes(array)
    if metric not in stages.CODEBOOK_KINDS:
        raise InputError(f"metric must be {' or '.join(stages.CODEBOOK_KINDS)}, not {metric!r}.")
    if lattice not in ("rect", "hex"):
        raise InputError(f"lattice must be rect or hex, not {lattice!r}.")
    grid = None
    if prototypes.ndim == 3:
        grid = Lattice(prototypes.shape[:2], "hex" if lattice == "hex" else "rect")
    prototypes = prototypes.reshape(-1, prototypes.shape[-1])
    front_end = _front_end(features, feature_settings or {})
    names = numbered_names(prototypes.shape[1])
    if front_end is not None:
        names = front_end.build().names
        if len(names) != prototypes.shape[1]:
            raise InputError(
                f"The prototypes have {prototypes.shape[1]:,} columns, but with these settings the "
                f"front end {front_end.name} gives {len(names):,}."
            )
    classes = None
    if labels is not None:
        if np.shape(labels) != (len(prototypes),):
            raise InputError(
                f"There are {len(prototypes):,} prototypes, but the labels have the shape "
                f"{np.shape(labels)}."
            )
        classes = Column.of(map(cell_text, labels))
    codes, record = None, {}
    if classes is not None:
        codes = classes.codes
        # There are no training rows, so the prototypes stand in for them.
        record["class_shares"] = np.bincount(codes + 1)[1:] / len(codes)
    return Model(
        stages=(stages.codebook(prototypes, labels=codes, lattice=grid, metric=metric),),
        answer="units" if classes is None else "labels",
        feature_names=names,
        features=front_end,
        classes=() if classes is None else classes.names,
        training_record=record,
        origin=Provenance(version=__version__, notes=(f"Imported from {source}.",)),
    )


def read_prototypes(file: Path) -> Floats:
    """The (units, d) array in a .npy or .npz file, or a map's (rows, columns, d)."""
    require_file(file)
    refuse_pickle(file)
    if file.suffix.lower() not in (".npy", ".npz"):
        raise InputError(f"Centroids are read from .npy or .npz, which {file.name} is not.")
    table = open_table(file, {})
    values: Floats = np.asarray(table.X[np.arange(len(table))])
    if table.image_shape is None:
        return values
    return values.reshape(len(values), *table.image_shape)


def refuse_pickle(file: Path) -> None:
    """Opening a pickle runs whatever code is in it, so the user must decide to do that."""
    with reading(file), file.open("rb") as stream:
        is_pickle = stream.read(1) == _PICKLE_MARK or file.suffix.lower() in _PICKLE_SUFFIXES
    if is_pickle:
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        command = f'python -c "{_CONVERSION}" {join([str(file)])}'
        raise InputError(
            f"{file.name} is a pickle, which can run any code when it is opened. If you trust it "
            f"and it holds scikit-learn's k-means, convert it and import centroids.npy:\n{command}"
        )


def _checked_prototypes(array: ArrayLike) -> Floats:
    try:
        with np.errstate(over="ignore"):
            prototypes = np.array(array, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The prototypes must be an array of numbers: {error}") from None
    if prototypes.ndim not in (2, 3) or not prototypes.size:
        raise InputError(
            "The prototypes must have the shape (units, features), or (rows, columns, features) "
            f"for a map, not {prototypes.shape}."
        )
    if not np.isfinite(prototypes).all():
        raise InputError("A prototype has a missing or infinite value.")
    return prototypes


def _front_end(name: str | None, settings: Mapping[str, Any]) -> Features | None:
    if name is None:
        if settings:
            raise InputError("Settings of a front end need its name, as `features`.")
        return None
    kind = registry.find(FrontEndKind, name)
    return Features(name, {**kind.published_settings, **settings}).complete()
