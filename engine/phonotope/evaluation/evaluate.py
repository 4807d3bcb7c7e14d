"""Scores a saved model on files."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from phonotope.base.arrays import Ints, Report, unreported
from phonotope.base.params import plain
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.model_names import model_labels_offer
from phonotope.data.rows.dataset import Dataset
from phonotope.data.sources import dataset_name
from phonotope.errors import InputError
from phonotope.evaluation.scoring import score_recordings, score_rows
from phonotope.evaluation.training_record import is_own_data, scored_rows
from phonotope.model.inputs import data_notes, open_for, rows_for
from phonotope.model.model import Model
from phonotope.results import Scores, Split, first_names

_MODEL_LABELLED_NOTE = (
    "These rows are model-labelled: a model made their labels or their intervals, and a score "
    "against those shows only agreement with that model."
)


def evaluate(
    model: Model,
    paths: Sequence[str],
    *,
    label: str | None = None,
    options: Mapping[str, Any] | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    label_mapping: Mapping[str, str] | None = None,
    name: str | None = None,
    abx: bool = False,
    report: Report = unreported,
) -> Scores:
    """Scores on the held-out part of the model's own data, or on what is new in other data.

    `label_mapping` gives labels of the data a class of the model, or with empty text none, in
    place of the usual mapping. `name` is what the scores call the data. `abx` adds the ABX errors
    of the model's units.
    """
    data = open_for(model, paths, options, label=label, annotations=annotations, report=report)
    if model.hook("score") is None:
        data = rows_for(model, data, report)
    elif data.corpus is None:
        raise InputError("The model takes speech, so it cannot be scored on a table.")
    scored = scored_rows(model, data, _test_speaker_rows(model, data, options or {}))
    name = name or dataset_name(paths)
    scores = score(
        model, data, scored.rows, report, split=scored.split, name=name, mapping=label_mapping
    )
    if model.answer == "labels" and "accuracy" not in scores.metrics:
        classes = first_names(model.classes, 8)
        labels_here = first_names([*scores.unknown_labels], 8)
        offer = "It has no labels."
        if data.label_name is None and data.corpus and data.corpus.model_labels:
            offer = model_labels_offer(data.corpus)
        if labels_here:
            offer = f"Its labels are {labels_here}."
        raise InputError(
            f"No row of {name} is labelled with one of the model's classes ({classes}). {offer}"
        )
    if abx:
        if not data.has_features:
            raise InputError("ABX scores the units of a map or codebook, and this is a pipeline.")
        # It loads numba, and the window imports this module.
        from phonotope.evaluation.abx import abx_metrics

        errors = abx_metrics(model, data, scored.rows, report)
        scores = msgspec.structs.replace(scores, metrics=scores.metrics | errors)
    return with_notes(scores, *data_notes(model, data), *scored.notes)


def _test_speaker_rows(model: Model, data: Dataset, options: Mapping[str, Any]) -> Ints | None:
    """The rows of the option `test_speakers`, unless it only repeats that of the model's run."""
    asked = options.get("test_speakers")
    own = model.origin.spec.get("options") or {}
    if not asked or data.test is None:
        return None
    repeated = plain(asked) == plain(own.get("test_speakers")) and is_own_data(model, data)
    if repeated:
        return None
    return np.flatnonzero(data.test)


def score(
    model: Model,
    data: Dataset,
    rows: Ints,
    report: Report,
    *,
    split: Split,
    name: str,
    mapping: Mapping[str, str] | None = None,
) -> Scores:
    """Scores on some rows of a dataset, or for a pipeline on some recordings."""
    split = msgspec.structs.replace(split, model_labelled=data.is_model_labelled(rows))
    if data.has_features:
        scores = score_rows(model, data, rows, report, split=split, dataset=name, mapping=mapping)
    else:
        corpus = data.corpus_of(rows)
        scores = score_recordings(
            model, corpus, data.label_name, report, split=split, dataset=name, mapping=mapping
        )
    if split.model_labelled:
        return with_notes(scores, _MODEL_LABELLED_NOTE)
    return scores


def with_notes(scores: Scores, *notes: str) -> Scores:
    return msgspec.structs.replace(scores, notes=tuple(dict.fromkeys((*notes, *scores.notes))))
