"""Chooses the scores that mean something for a model, and says what is known to lower them."""

import numpy as np

from phonotope.charts.palette import class_style
from phonotope.model.model import Model
from phonotope.results import CHANCE_LEVELS, METRICS, Scores

_MAX_LEADING = 3
_OF_UNITS = ("pnmi", "pnmi_chance", "purity", "purity_chance")
"""How well unlabelled units agree with the labels. For a classifier, accuracy says it all."""
_LEADING_FOR_A_MAP = ("quantization_error", "topographic_error")
_LEADING_FOR_A_CODEBOOK = ("spectral_distortion", "quantization_error", "pnmi", "bitrate")
_BASELINES = {"accuracy": "constant_accuracy", "mse": "constant_mse", **CHANCE_LEVELS}
_NOTABLE_RISE = 0.02
"""As a fraction of all scored frames."""


def leading_metrics(model: Model, scores: Scores) -> list[str]:
    """The few that stand beside the picture. The first is the one in the list of runs."""
    names = _meaningful(model, scores)
    if model.answer == "units":
        # It learned without labels, so it is judged by what it set out to do.
        own = _LEADING_FOR_A_CODEBOOK if model.lattice is None else _LEADING_FOR_A_MAP
        names = [name for name in own if name in names] or names
    elif names[:1] == ["accuracy"] and "constant_accuracy" in names:
        names = ["accuracy", "constant_accuracy"]
    return names[:_MAX_LEADING]


def listed_metrics(model: Model, scores: Scores) -> list[str]:
    """All that mean something: the leading ones first, and each chance level after its metric."""
    meaningful = _meaningful(model, scores)
    names: list[str] = []
    for name in (*leading_metrics(model, scores), *meaningful):
        names += [name, _BASELINES.get(name, name)]
    return [name for name in dict.fromkeys(names) if name in meaningful]


def closure_note(model: Model, scores: Scores) -> str:
    """A note if, on other data, stops and silence are confused much more than on the model's own.

    That is the mark which two conventions for a stop's closure leave.
    """
    own = model.scores
    if own is None or own.confusion is None or scores.confusion is None or scores.per != "frame":
        return ""
    here = _stop_silence_confusions(model, scores.confusion)
    at_home = _stop_silence_confusions(model, own.confusion)
    if here - at_home < _NOTABLE_RISE:
        return ""
    return (
        f"In {here:.1%} of the frames a stop is taken for silence or the reverse, against "
        f"{at_home:.1%} on the model's own data. The labels may follow different conventions: "
        "TIMIT's 39 classes count a stop's closure as silence, whereas ARCTIC and most aligners "
        "count it as part of the stop."
    )


def _meaningful(model: Model, scores: Scores) -> list[str]:
    names = [name for name in dict.fromkeys((*METRICS, *scores.metrics)) if name in scores.metrics]
    if model.answer == "labels":
        return [name for name in names if name not in _OF_UNITS]
    return names


def _stop_silence_confusions(model: Model, confusion: list[list[int]]) -> float:
    """Their fraction of all the rows in a confusion matrix of the model's classes."""
    counts = np.array(confusion)
    broad = np.array(class_style(model.classes).broad_classes)
    if len(broad) != len(counts):
        return 0.0
    stop, silence = broad == "stop", broad == "silence"
    confused = counts[stop][:, silence].sum() + counts[silence][:, stop].sum()
    return float(confused / max(1, counts.sum()))
