"""Names for a model's prototypes, which then label a whole dataset."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from phonotope.base.arrays import Report, unreported
from phonotope.data.corpus.recordings import Tier
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.errors import InputError
from phonotope.evaluation.scoring import winners
from phonotope.labelling.tiers import SHORTEST_SEGMENT_SECONDS, tiers_of
from phonotope.model import stages
from phonotope.model.model import Model


def with_names(model: Model, names: Mapping[int, str]) -> Model:
    """A copy of a map or codebook whose units have these names, and whose other units have none.

    Units with the same name are thereby merged. The scores that rested on the earlier labels of
    the units are dropped.
    """
    if model.answer != "units" or model.prototypes is None:
        raise InputError("Only the units of a map or codebook can be named.")
    count = len(model.prototypes)
    outside = [unit for unit in names if not 0 <= unit < count]
    if outside:
        raise InputError(f"The model has units 0 to {count - 1}, and no unit {outside[0]}.")
    labels = Column.of(names.get(unit, "").strip() for unit in range(count))
    if _is_calibration(model):
        learned = model.stages[:-1]
    else:
        learned = model.stages
    calibration = replace(stages.calibration(labels.codes), settings={"named": True})
    origin = model.origin
    priors = np.bincount(labels.codes + 1)[1:] / count
    scores = origin.scores
    if scores is not None:
        kept = {name: value for name, value in scores.metrics.items() if "accuracy" not in name}
        unlabelled: dict[str, dict[str, str]] = {
            "by_speaker": {},
            "label_mapping": {},
            "unknown_labels": {},
        }
        scores = msgspec.structs.replace(scores, metrics=kept, confusion=None, **unlabelled)
    return replace(
        model,
        stages=(*learned, calibration),
        classes=labels.names,
        origin=msgspec.structs.replace(origin, scores=scores),
        training_record={**model.training_record, "class_shares": priors},
    )


def named_tiers(model: Model, data: Dataset, report: Report = unreported) -> dict[str, Tier]:
    """The names of each frame's winner, smoothed into segments, by the recording's name."""
    labels = winners(model, data, np.arange(len(data)), report).labels
    if labels is None:
        raise InputError("The model's units have no names yet.")
    return tiers_of(data, Column(labels, model.classes), SHORTEST_SEGMENT_SECONDS)


def _is_calibration(model: Model) -> bool:
    """Whether the last stage only gives the units their labels."""
    return set(model.stages[-1].arrays) == {"labels"}
