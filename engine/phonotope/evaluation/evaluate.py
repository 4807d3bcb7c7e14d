"""Scores a saved model on files."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phonotope.arrays import Ints, Report, unreported
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.data.extraction import extract
from phonotope.data.sources import open_source
from phonotope.errors import InputError
from phonotope.evaluation.scoring import score_rows
from phonotope.evaluation.training_record import rows_to_score
from phonotope.model.model import Model
from phonotope.training.split import Items


def evaluate(
    model: Model,
    paths: Sequence[str],
    *,
    label: str | None = None,
    options: Mapping[str, Any] | None = None,
    report: Report = unreported,
) -> dict[str, Any]:
    """Scores on the held-out part of the model's own data, or on all of other data."""
    learned = model.provenance.get("label")
    options = {**model.provenance.get("spec", {}).get("options", {}), **(options or {})}
    if model.features is None:
        options |= {"columns": model.feature_names, "usual_label": learned}
    data = open_source(paths, options, label=label, report=report)
    if isinstance(data, Dataset):
        if model.features is not None and data.X.shape[1] != len(model.feature_names):
            raise InputError(f"The model takes speech, or rows of {model.features.name} features.")
        items, notes = Items.of_rows(data), list(data.notes)
    elif model.features is None:
        raise InputError("The model was trained on a table, so it cannot be scored on speech.")
    else:
        label = label or (learned if learned in data.label_choices else data.label)
        notes = model.band_warnings(min(each.rate for each in data.recordings))
        notes += [f"{problem.path} was left out: {problem.cause}" for problem in data.problems]
        if model.hook("score") is None:
            data = extract(data, model.features, label=label, report=report)
        items = (
            Items.of_rows(data) if isinstance(data, Dataset) else Items.of_recordings(data, label)
        )
    usable = np.arange(items.count)
    if (
        model.answer in ("labels", "segments")
        and items.excluded is not None
        and not items.excluded.all()
    ):
        usable = usable[~items.excluded]
    rows, split = rows_to_score(model, data, items, usable)
    scores = score(model, data, rows, label, report)
    if model.answer == "labels" and "accuracy" not in scores:
        known = ", ".join(model.classes[:8]) + ", …" * (len(model.classes) > 8)
        raise InputError(f"No row is labelled with one of the model's classes ({known}).")
    return scores | {"split": split} | ({"notes": notes} if notes else {})


def score(
    model: Model, data: Dataset | Corpus, rows: Ints, label: str | None, report: Report
) -> dict[str, Any]:
    """Scores on some rows of a dataset, or by the model's own hook on some recordings."""
    if isinstance(data, Dataset):
        return score_rows(model, data, rows, report)
    hook = model.hook("score")
    if hook is None:
        return {}
    return dict(hook(model, data.only(data.recordings[at] for at in rows), label, report))
