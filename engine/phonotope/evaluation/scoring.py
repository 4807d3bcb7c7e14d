"""Runs a model over rows of a dataset, in bounded memory, and measures its answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Report, unreported
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.evaluation.labels import label_mapping, relabelled, unknown_labels_note
from phonotope.model.model import Model
from phonotope.model.stages import undo
from phonotope.numerics import metrics
from phonotope.results import Scores, Split

UNLABELLED, UNKNOWN_CLASS = -1, -2

_MAX_CONFUSED_CLASSES = 256


@dataclass(frozen=True, eq=False)
class Answers:
    """One value for each row asked for, of those that the model gives."""

    truth: Ints
    """The index of the row's label in the model's classes, or UNLABELLED or UNKNOWN_CLASS."""
    units: Ints | None = None
    runner_up: Ints | None = None
    distances: Floats | None = None
    labels: Ints | None = None
    squared_errors: Floats | None = None
    """Of the posteriors against the one-hot truth."""
    residuals: Floats | None = None
    """The mean squared error of the row's reconstruction."""
    codes: Ints | None = None
    """(rows, codebooks), from a multi-stage quantizer."""


def true_classes(
    model: Model, data: Dataset, rows: Ints, mapping: Mapping[str, str] | None = None
) -> Ints:
    """`Answers.truth` for these rows. `mapping` overrides the usual mapping of labels."""
    if data.label is None:
        return np.full(len(rows), UNLABELLED, dtype=np.int32)
    classes = label_mapping(data.label.names, model.classes, mapping)
    indices = {name: index for index, name in enumerate(model.classes)}
    table = [indices.get(classes[name], UNKNOWN_CLASS) for name in data.label.names]
    return np.array([*table, UNLABELLED], dtype=np.int32)[data.label.codes[rows]]


def answers(
    model: Model,
    data: Dataset,
    rows: Ints,
    report: Report = unreported,
    *,
    runner_up: bool = False,
    mapping: Mapping[str, str] | None = None,
) -> Answers:
    """The model's answers for these rows of `data`. A blank row has the unit and the label -1."""
    truth = true_classes(model, data, rows, mapping)
    parts: dict[str, list[Array]] = {}
    for part, block in data.blocks(rows):
        report(part.start / len(rows), "Scoring")
        analysis = model.analyse_rows(block, runner_up=runner_up)
        names = ("units", "runner_up", "distances", "labels")
        found = {name: getattr(analysis, name) for name in names} | {
            "codes": analysis.extra.get("codes")
        }
        if analysis.posteriors is not None:
            found["squared_errors"] = metrics.squared_errors(analysis.posteriors, truth[part])
        if model.answer == "rows":
            errors = (undo(model.stages, analysis.rows) - block) ** 2
            found["residuals"] = np.nansum(errors, axis=1) / (errors == errors).sum(axis=1).clip(1)
        for name, values in found.items():
            if values is not None:
                parts.setdefault(name, []).append(values)
    return Answers(truth, **{name: np.concatenate(values) for name, values in parts.items()})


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
    if model.answer == "labels" and (known := true_classes(model, data, rows, mapping) >= 0).any():
        rows = rows[known]
    found = answers(model, data, rows, report, runner_up=model.lattice is not None, mapping=mapping)
    values = _unit_metrics(model, data, rows, found)
    fields: dict[str, Any] = {}
    if found.labels is not None and (found.truth >= 0).any():
        class_values, fields = _class_scores(model, data, rows, found)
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
    found = dict(hook(model, corpus, label, report)) if hook else {}
    unknown = dict(found.get("unknown_labels", {}))
    return Scores(
        dataset=dataset,
        per="recording",
        count=len(corpus.recordings),
        split=split,
        metrics={name: float(value) for name, value in found.items() if isinstance(value, float)},
        counts={name: value for name, value in found.items() if isinstance(value, int)},
        confusion=found.get("confusion"),
        by_speaker={
            name: (tally[0], tally[1]) for name, tally in found.get("by_speaker", {}).items()
        },
        by_stage=found.get("stages", {}),
        label_mapping=classes,
        unknown_labels=unknown,
        notes=tuple(found.get("notes") or unknown_labels_note(unknown)),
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


def _unit_metrics(model: Model, data: Dataset, rows: Ints, found: Answers) -> dict[str, float]:
    """The metrics that need no predicted labels, such as quantization error and PNMI."""
    values, units, lattice = {}, found.units, model.lattice
    if found.distances is not None:
        values["quantization_error"] = metrics.quantization_error(found.distances)
    if found.residuals is not None:
        values["mse"] = float(found.residuals.mean(dtype=np.float64))
    if units is None:
        return values
    if lattice is not None and found.runner_up is not None:
        values["topographic_error"] = metrics.topographic_error(lattice, units, found.runner_up)
    labelled = found.truth != UNLABELLED
    if data.label is not None and labelled.any():
        labels = data.label.codes[rows][labelled]
        values["purity"] = metrics.purity(units[labelled], labels)
        values["pnmi"] = metrics.pnmi(units[labelled], labels)
        values["pnmi_chance"] = metrics.pnmi_by_chance(
            units[labelled], labels, in_time_order=data.per == "frame"
        )
    if data.per == "frame" and model.answer == "units":
        streams = units[None] if found.codes is None else found.codes.T
        values["bitrate"] = sum(metrics.bits_per_symbol(each) for each in streams) / data.hop
    return values


def _class_scores(
    model: Model, data: Dataset, rows: Ints, found: Answers
) -> tuple[dict[str, float], dict[str, Any]]:
    """The metrics, and the other fields of Scores."""
    assert found.labels is not None
    known = found.truth >= 0
    truth, predicted, count = found.truth[known], found.labels[known], len(model.classes)
    right, priors = truth == predicted, model.training_record["class_shares"]
    values = {
        "accuracy": float(right.mean()),
        "constant_accuracy": float((truth == priors.argmax()).mean()),
    }
    fields: dict[str, Any] = {} if known.all() else {"counts": {"labelled": len(truth)}}
    if found.squared_errors is not None:
        values["mse"] = float(found.squared_errors[known].mean(dtype=np.float64))
        values["constant_mse"] = metrics.constant_mse(priors, truth)
    if count <= _MAX_CONFUSED_CLASSES:
        cells = (truth * count + predicted)[predicted >= 0]
        fields["confusion"] = np.bincount(cells, minlength=count**2).reshape(count, -1).tolist()
    if data.speaker is not None:
        speakers = data.speaker.codes[rows][known] + 1
        tallies = zip(np.bincount(speakers, right)[1:], np.bincount(speakers)[1:], strict=True)
        named = zip(data.speaker.names, tallies, strict=False)
        fields["by_speaker"] = {name: (int(hits), int(n)) for name, (hits, n) in named if n}
    return values, fields
