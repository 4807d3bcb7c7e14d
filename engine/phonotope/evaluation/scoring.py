"""Runs a model over rows of a dataset, in bounded memory, and measures its answers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phonotope.base.arrays import Floats, Ints, Report, unreported
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.evaluation.labels import label_mapping, relabelled, unknown_labels_note
from phonotope.model.inference import analyse, keep_winners
from phonotope.model.model import Model
from phonotope.model.stage import Analysis
from phonotope.model.stages import undo
from phonotope.numerics import metrics
from phonotope.results import Scores, Split

UNLABELLED = -1
UNKNOWN_CLASS = -2

_MAX_CONFUSED_CLASSES = 256


def true_classes(
    model: Model, data: Dataset, rows: Ints, mapping: Mapping[str, str] | None = None
) -> Ints:
    """The index of each row's label in the model's classes, or UNLABELLED or UNKNOWN_CLASS.

    `mapping` overrides the usual mapping of labels.
    """
    if data.label is None:
        return np.full(len(rows), UNLABELLED, dtype=np.int32)
    classes = label_mapping(data.label.names, model.classes, mapping)
    indices = {name: index for index, name in enumerate(model.classes)}
    table = [indices.get(classes[name], UNKNOWN_CLASS) for name in data.label.names]
    return np.array([*table, UNLABELLED], dtype=np.int32)[data.label.codes[rows]]


def winners(model: Model, data: Dataset, rows: Ints, report: Report = unreported) -> Analysis:
    """The model's units, distances and labels for these rows. A blank row has -1."""
    return analyse(model, data.row_blocks(rows, report), condense=keep_winners)


class _ErrorsOfRows:
    """A `Condense` that keeps each row's errors in `extra`, in place of the wide arrays."""

    def __init__(self, model: Model, truth: Ints) -> None:
        self._model, self._truth_left = model, truth

    def __call__(self, analysis: Analysis, rows: Floats) -> None:
        truth, self._truth_left = np.split(self._truth_left, [len(rows)])
        if analysis.posteriors is not None:
            analysis.extra["squared_errors"] = metrics.squared_errors(analysis.posteriors, truth)
        if self._model.answer == "rows":
            squares = (undo(self._model.stages, analysis.rows) - rows) ** 2
            present = (~np.isnan(squares)).sum(axis=1)
            analysis.extra["residuals"] = np.nansum(squares, axis=1) / present.clip(1)
        keep_winners(analysis, rows)


def score_rows(
    model: Model,
    data: Dataset,
    rows: Ints,
    report: Report = unreported,
    *,
    split: Split,
    dataset: str = "",
    mapping: Mapping[str, str] | None = None,
) -> Scores:
    """Every metric that applies. A classifier is scored on the rows whose class it knows."""
    if data.blank is not None:
        rows = rows[~data.blank[rows]]
    if not len(rows):
        raise InputError("There are no rows to score.")
    classes, unknown = _label_fractions(model, data, rows, mapping)
    truth = true_classes(model, data, rows, mapping)
    known = truth >= 0
    if model.answer == "labels" and known.any():
        rows, truth = rows[known], truth[known]
    analysis = analyse(
        model,
        data.row_blocks(rows, report),
        runner_up=model.lattice is not None,
        condense=_ErrorsOfRows(model, truth),
    )
    values = _unit_metrics(model, data, rows, analysis, truth)
    fields: dict[str, Any] = {}
    if analysis.labels is not None and known.any():
        class_values, fields = _class_scores(model, data, rows, analysis, truth)
        values = class_values | values
    return Scores(
        dataset=dataset,
        per=data.per,
        count=len(rows),
        split=split,
        metrics=values,
        label_mapping=classes,
        unknown_labels=unknown,
        notes=unknown_labels_note(unknown),
        **fields,
    )


def score_recordings(
    model: Model,
    corpus: Corpus,
    label: str | None,
    report: Report = unreported,
    *,
    split: Split,
    dataset: str = "",
    mapping: Mapping[str, str] | None = None,
) -> Scores:
    """A pipeline's scores, from the hook of its stages."""
    corpus, classes = relabelled(corpus, label, model.classes, mapping)
    hook = model.hook("score")
    values = dict(hook(model, corpus, label, report)) if hook else {}
    unknown = dict(values.get("unknown_labels", {}))
    return Scores(
        dataset=dataset,
        per="recording",
        count=len(corpus.recordings),
        split=split,
        metrics={name: float(value) for name, value in values.items() if isinstance(value, float)},
        counts={name: value for name, value in values.items() if isinstance(value, int)},
        confusion=values.get("confusion"),
        by_speaker={
            name: (tally[0], tally[1]) for name, tally in values.get("by_speaker", {}).items()
        },
        by_stage=values.get("stages", {}),
        label_mapping=classes,
        unknown_labels=unknown,
        notes=tuple(values.get("notes") or unknown_labels_note(unknown)),
    )


def _label_fractions(
    model: Model, data: Dataset, rows: Ints, mapping: Mapping[str, str] | None
) -> tuple[dict[str, str], dict[str, float]]:
    """The class of each label that occurs, and the fraction of the labels that have none."""
    if data.label is None or not model.classes:
        return {}, {}
    classes = label_mapping(data.label.names, model.classes, mapping)
    counts = np.bincount(data.label.codes[rows] + 1, minlength=len(data.label.names) + 1)[1:]
    present = {name: int(n) for name, n in zip(data.label.names, counts, strict=True) if n}
    unknown = {name: n / int(counts.sum()) for name, n in present.items() if not classes[name]}
    by_size = dict(sorted(unknown.items(), key=lambda item: -item[1]))
    return {name: classes[name] for name in present}, by_size


def _unit_metrics(
    model: Model, data: Dataset, rows: Ints, analysis: Analysis, truth: Ints
) -> dict[str, float]:
    """The metrics that need no predicted labels, such as quantization error and PNMI."""
    values = {}
    units = analysis.units
    lattice = model.lattice
    if analysis.distances is not None:
        values["quantization_error"] = metrics.quantization_error(analysis.distances)
    if "residuals" in analysis.extra:
        values["mse"] = float(analysis.extra["residuals"].mean(dtype=np.float64))
    if units is None:
        return values
    if lattice is not None and analysis.runner_up is not None:
        values["topographic_error"] = metrics.topographic_error(lattice, units, analysis.runner_up)
    labelled = truth != UNLABELLED
    if data.label is not None and labelled.any():
        labels = data.label.codes[rows][labelled]
        values["purity"] = metrics.purity(units[labelled], labels)
        values["pnmi"] = metrics.pnmi(units[labelled], labels)
        unrelated = metrics.unrelated_units(units[labelled], in_time_order=data.per == "frame")
        values["purity_chance"] = metrics.purity(unrelated, labels)
        values["pnmi_chance"] = metrics.pnmi(unrelated, labels)
    if data.per == "frame" and model.answer == "units":
        streams = analysis.extra.get("codes", units[:, None]).T
        values["bitrate"] = sum(metrics.bits_per_symbol(codes) for codes in streams) / data.hop
    return values


def _class_scores(
    model: Model, data: Dataset, rows: Ints, analysis: Analysis, truth: Ints
) -> tuple[dict[str, float], dict[str, Any]]:
    """The metrics, and the other fields of Scores."""
    assert analysis.labels is not None
    known = truth >= 0
    truth = truth[known]
    predicted = analysis.labels[known]
    count = len(model.classes)
    right = truth == predicted
    priors = model.training_record["class_shares"]
    values = {
        "accuracy": float(right.mean()),
        "constant_accuracy": float((truth == priors.argmax()).mean()),
    }
    fields: dict[str, Any] = {} if known.all() else {"counts": {"labelled": len(truth)}}
    if "squared_errors" in analysis.extra:
        errors = analysis.extra["squared_errors"][known]
        values["mse"] = float(errors.mean(dtype=np.float64))
        values["constant_mse"] = metrics.constant_mse(priors, truth)
    if count <= _MAX_CONFUSED_CLASSES:
        cells = (truth * count + predicted)[predicted >= 0]
        fields["confusion"] = np.bincount(cells, minlength=count**2).reshape(count, -1).tolist()
        if (predicted < 0).any():
            fields["rejections"] = np.bincount(truth[predicted < 0], minlength=count).tolist()
    if data.speaker is not None:
        speakers = data.speaker.codes[rows][known] + 1
        tallies = zip(np.bincount(speakers, right)[1:], np.bincount(speakers)[1:], strict=True)
        named = zip(data.speaker.names, tallies, strict=False)
        fields["by_speaker"] = {name: (int(hits), int(n)) for name, (hits, n) in named if n}
    return values, fields
