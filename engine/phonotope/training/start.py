"""Continuing a run from the prototypes of another model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Array
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.data.rows.dataset import Dataset
from phonotope.data.tables.table import numbered_names
from phonotope.errors import InputError
from phonotope.evaluation.labels import label_mapping
from phonotope.model import stages
from phonotope.model.loading import open_model
from phonotope.model.model import Model
from phonotope.model.stage import Analysis, Stage, run_stages
from phonotope.results import first_names
from phonotope.spec import RunSpec


def open_start(spec: RunSpec, data: Dataset) -> Model | None:
    """The spec's starting model, with the data's names for its features; or a refusal."""
    if spec.start is None:
        return None
    if registry.find(Method, spec.method).pipeline:
        start = open_model(spec.start)
        if start.answer != "verdict" or start.origin.method != spec.method:
            raise InputError(f"{spec.method} cannot continue from {spec.start}.")
        return start
    takes = {param.name for param in registry.find(Method, spec.method).params if param.takes_array}
    if "init" not in takes or not data.has_features:
        raise InputError(f"{spec.method} cannot start from given prototypes.")
    start = open_model(spec.start)
    if start.prototypes is None:
        raise InputError(f"{spec.start} has no prototypes to start from.")
    _require_same_features(start, data, spec)
    start_names = start.feature_names
    data_names = data.feature_names
    if len(start_names) == len(data_names) and numbered_names(len(data_names)) in (
        start_names,
        data_names,
    ):
        return replace(
            start, feature_names=data_names
        )  # One side has no names, so position decides.
    if sorted(start_names) != sorted(data_names):
        raise InputError(
            f"{spec.start} has prototypes with the columns {first_names(start_names, 8)}, but this "
            f"data has {first_names(data_names, 8)}."
        )
    return start


def starting_prototypes(
    start: Model,
    method: Method,
    feature_names: Sequence[str],
    classes: Sequence[str],
    preprocessing: Sequence[Stage],
) -> dict[str, Array]:
    """The parameters `init` and `init_labels`: the model's prototypes in this run's space."""
    assert start.prototypes is not None
    unscaled = stages.undo(start.stages, start.prototypes)
    if unscaled.shape[1] != len(feature_names):
        raise InputError("The starting model's prototypes are not points among its features.")
    unscaled = unscaled[:, [start.feature_names.index(name) for name in feature_names]]
    prototypes = run_stages(preprocessing, Analysis(unscaled)).rows
    takes_labels = any(param.name == "init_labels" for param in method.params)
    if not takes_labels or start.prototype_labels is None:
        return {"init": prototypes}
    indices = {name: index for index, name in enumerate(classes)}
    mapping = label_mapping(start.classes, classes)
    labels = np.array([*(indices.get(mapping[name], -1) for name in start.classes), -1])
    labels = labels[start.prototype_labels]
    if not (labels >= 0).any():
        raise InputError("The starting model shares no class with this data.")
    return {"init": prototypes[labels >= 0], "init_labels": labels[labels >= 0]}


def _require_same_features(start: Model, data: Dataset, spec: RunSpec) -> None:
    """Two front ends can give columns of the same number, or even the same names."""
    if start.row_settings.normalise != (spec.normalise or "none"):
        raise InputError(
            f"{spec.start} was trained with normalise={start.row_settings.normalise}, "
            "so this run needs the same."
        )
    if start.features is None or data.features is None:
        return
    start_features = start.features.complete()
    data_features = data.features.complete()
    if start_features.name != data_features.name:
        raise InputError(
            f"{spec.start} has prototypes of {start_features.name}, not of {data_features.name}."
        )
    declared = (param.name for param in registry.find(FrontEndKind, data_features.name).params)
    if differ := [
        key for key in declared if start_features.settings[key] != data_features.settings[key]
    ]:
        flags = " ".join(f"--feature-set {key}={start_features.settings[key]}" for key in differ)
        raise InputError(
            f"{spec.start} was trained on other {data_features.name} features. Add {flags}."
        )
