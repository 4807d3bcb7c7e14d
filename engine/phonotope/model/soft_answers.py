"""A model's answers as numbers for every unit or class, as scikit-learn's later steps want them."""

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.rows.stream import Rows
from phonotope.errors import InputError
from phonotope.model.contents import ModelContents
from phonotope.model.inference import analyse
from phonotope.model.stage import ALL_DISTANCES, Analysis
from phonotope.numerics.distances import class_margins, margin_probabilities


def probabilities(model: ModelContents, rows: Rows) -> Floats:
    """See `Model.predict_proba`."""
    is_labelled_codebook = model.answer == "labels" and model.prototype_labels is not None
    analysis = analyse(model, [rows], memberships=True, all_distances=is_labelled_codebook)
    soft_answers = _posteriors_or_memberships(model, analysis)
    if soft_answers is not None:
        return soft_answers
    if ALL_DISTANCES not in analysis.extra:
        raise InputError(
            "This model gives no probabilities. `transform` gives a codebook's distances, and "
            "`analyse` all that a model computes."
        )
    squares = analysis.extra[ALL_DISTANCES].astype(np.float64) ** 2
    by_class = np.full((len(squares), len(model.classes)), np.inf)
    for label in range(len(model.classes)):
        by_class[:, label] = squares[:, model.prototype_labels == label].min(axis=1, initial=np.inf)
    steepness = model.stages[-1].settings.get("steepness", 1.0)
    return margin_probabilities(class_margins(by_class), steepness)


def transformed(model: ModelContents, rows: Rows) -> Floats:
    """See `Model.transform`."""
    analysis = analyse(model, [rows], memberships=True, all_distances=True)
    if model.answer == "rows":
        return analysis.rows
    if ALL_DISTANCES in analysis.extra:
        return analysis.extra[ALL_DISTANCES]
    soft_answers = _posteriors_or_memberships(model, analysis)
    if soft_answers is None:
        raise InputError("This model has neither distances nor probabilities. Use `analyse`.")
    return soft_answers


def _posteriors_or_memberships(model: ModelContents, analysis: Analysis) -> Floats | None:
    if model.answer == "units":
        return analysis.memberships
    return analysis.posteriors
