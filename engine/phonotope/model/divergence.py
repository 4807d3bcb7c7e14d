"""Stops training that has left the range of float32, and says which setting to change."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from phonotope.errors import InputError
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Stage

_MAX_COORDINATE = 1e17
"""Rows are refused beyond 1e15, and beyond this a squared distance overflows."""


def check_snapshot(snapshot: Snapshot, params: Mapping[str, Any]) -> None:
    """Raise InputError if the prototypes, or the curves of a gradient method, have blown up."""
    prototypes = snapshot.prototypes
    if prototypes is not None and not np.abs(prototypes).max(initial=0) < _MAX_COORDINATE:
        _refuse(snapshot, "the prototypes are", params)
    if "learning_rate" in params:
        for name, value in snapshot.metrics.items():
            if not math.isfinite(value):
                _refuse(snapshot, f"the {name.replace('_', ' ')} is", params)


def check_model(stages: Iterable[Stage], last: Snapshot, params: Mapping[str, Any]) -> None:
    """Raise InputError if a trained stage holds NaN, or infinity after gradient steps."""
    # Elsewhere infinity has honest uses, such as the logarithm of a zero probability.
    strict = "learning_rate" in params
    for stage in stages:
        for array in map(np.asarray, stage.arrays.values()):
            if array.dtype.kind == "f" and array.size:
                largest = max(array.max(), -array.min())
                if np.isnan(largest) or (strict and largest > _MAX_COORDINATE):
                    _refuse(last, "the weights are", params)


def _refuse(snapshot: Snapshot, subject: str, params: Mapping[str, Any]) -> NoReturn:
    advice = "Standardise the columns, and look for extreme values in the data."
    if "learning_rate" in params:
        rate = params["learning_rate"]
        now = "" if rate is None else f" (now {rate:g})"
        advice = f"The learning rate is too high for this data: lower learning_rate{now}."
    raise InputError(
        f"Training diverged: at step {snapshot.step:,}, {subject} out of range. {advice}"
    )
