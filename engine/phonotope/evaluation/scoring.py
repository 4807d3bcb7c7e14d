"""Runs a model over rows of a dataset, in bounded memory, and scores it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.algorithms import metrics
from phonotope.arrays import Array, Floats, Ints, Report, unreported
from phonotope.data.dataset import Dataset
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.model.stages import undo

_UNKNOWN_CLASS = -2
_MAX_CONFUSED_CLASSES = 256


@dataclass(frozen=True, eq=False)
class Answers:
    """One value for each row asked for, of those that the model gives."""

    truth: Ints
    """The row's place in the model's classes; -1 if unlabelled, -2 if its class is not there."""
    units: Ints | None = None
    runner_up: Ints | None = None
    distances: Floats | None = None
    labels: Ints | None = None
    squared_errors: Floats | None = None
    residuals: Floats | None = None


def answers(
    model: Model, data: Dataset, rows: Ints, report: Report = unreported, *, ordered: bool = False
) -> Answers:
    """With `ordered`, the runner-up too."""
    truth: Ints = np.full(len(rows), -1, dtype=np.int32)
    if data.label is not None:
        truth = data.label.take(rows).coded_as(model.classes, _UNKNOWN_CLASS)
    parts: dict[str, list[Array]] = {}
    for place, block in data.blocks(rows):
        report(place.start / len(rows), "Scoring")
        said = model.analyse_rows(block, runner_up=ordered)
        found = {
            name: getattr(said, name) for name in ("units", "runner_up", "distances", "labels")
        }
        if said.posteriors is not None:
            found["squared_errors"] = metrics.squared_errors(said.posteriors, truth[place])
        if model.answer == "rows":
            found["residuals"] = np.nanmean((undo(model.stages, said.rows) - block) ** 2, axis=1)
        for name, values in found.items():
            if values is not None:
                parts.setdefault(name, []).append(values)
    return Answers(truth, **{name: np.concatenate(values) for name, values in parts.items()})


def score_rows(
    model: Model, data: Dataset, rows: Ints, report: Report = unreported
) -> dict[str, Any]:
    """Every measure that applies, as JSON values."""
    if not len(rows):
        raise InputError("There are no rows to score.")
    lattice = model.lattice
    found = answers(model, data, rows, report, ordered=lattice is not None)
    scores: dict[str, Any] = {"rows": len(rows)}
    if found.distances is not None:
        scores["quantization_error"] = metrics.quantization_error(found.distances)
    if lattice is not None and found.units is not None and found.runner_up is not None:
        scores["topographic_error"] = metrics.topographic_error(
            lattice, found.units, found.runner_up
        )
    if found.residuals is not None:
        scores["mse"] = float(found.residuals.mean(dtype=np.float64))
    labelled = found.truth != -1
    if data.label is not None and labelled.any():
        if found.units is not None:
            pair = found.units[labelled], data.label.codes[rows][labelled]
            scores |= {"purity": metrics.purity(*pair), "pnmi": metrics.pnmi(*pair)}
        if found.labels is not None and (found.truth >= 0).any():
            scores |= _class_scores(model, data, rows, found)
    return scores


def _class_scores(model: Model, data: Dataset, rows: Ints, found: Answers) -> dict[str, Any]:
    assert found.labels is not None
    labelled = found.truth != -1
    truth, said, count = found.truth[labelled], found.labels[labelled], len(model.classes)
    right, shares = truth == said, model.training_record["class_shares"]
    scores: dict[str, Any] = {
        "accuracy": float(right.mean()),
        "constant_accuracy": float((truth == shares.argmax()).mean()),
    }
    if found.squared_errors is not None:
        scores["mse"] = float(found.squared_errors[labelled].mean(dtype=np.float64))
        scores["constant_mse"] = metrics.constant_mse(shares, truth)
    if count <= _MAX_CONFUSED_CLASSES:
        cells = (truth * count + said)[(truth >= 0) & (said >= 0)]
        scores["confusion"] = np.bincount(cells, minlength=count**2).reshape(count, -1).tolist()
    if data.speaker is not None:
        who = data.speaker.codes[rows][labelled] + 1
        tallies = zip(np.bincount(who, right)[1:], np.bincount(who)[1:], strict=True)
        named = zip(data.speaker.names, tallies, strict=False)
        scores["by_speaker"] = {name: [int(hits), int(n)] for name, (hits, n) in named if n}
    return scores
