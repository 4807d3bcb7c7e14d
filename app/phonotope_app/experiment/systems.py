"""Trains the paper's systems, ours and their ablations on one split."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from phonotope.algorithms import metrics
from phonotope.algorithms.cluster_count import cluster_units
from phonotope.arrays import Array, Ints, Report, spread_rows
from phonotope.data.dataset import Dataset
from phonotope.errors import InputError
from phonotope.evaluation.scoring import score_rows
from phonotope.experiments.shared_split import imposed
from phonotope.plugin.stage import Analysis, run_stages
from phonotope.spec import RunSpec
from phonotope.training.partition import open_data, select
from phonotope.training.runner import Runner
from phonotope.training.split import VALIDATION_SHARE, hold_out

EXPERTS = (39, 45, 60)
_ROWS_FOR_CURVES, _MAX_TRAINING_ROWS_SCORED = 4000, 50_000
_REPAIRS = {"width": None, "optimiser": "adam", "learning_rate": 0.02, "max_iter": None}

SYSTEMS: dict[str, tuple[str, str | None, Mapping[str, Any]]] = {
    "constant": ("commonest", None, {}),
    "mlp": ("mlp", None, {}),
    "mlp-mixture": ("mlp-mixture", None, {"gate": "mlp"}),
    **{f"paper {count}": ("moe", "paper", {"n_experts": count}) for count in EXPERTS},
    "paper mlp gate": ("moe", "paper", {"gate": "mlp"}),
    "repaired": ("moe", "paper", _REPAIRS),
    "repaired mlp gate": ("moe", "paper", _REPAIRS | {"gate": "mlp"}),
    "default": ("moe", None, {}),
    **{f"default {count}": ("moe", None, {"n_experts": count}) for count in EXPERTS},
    "default mlp gate": ("moe", None, {"gate": "mlp"}),
    "untrained gate": ("moe", None, {"gate": "untrained"}),
    "one expert": ("moe", None, {"n_experts": 1}),
    "random centres": ("moe", None, {"basis": "rows"}),
}
"""Each one's method, preset and parameters."""


@dataclass
class Outcome:
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    """On the parts train, validation and test."""
    curves: list[tuple[float, float]] = field(default_factory=list)
    """The training and the test MSE after each epoch, on samples."""
    parameters: int | None = None
    seconds: float = 0.0
    error: str = ""


@dataclass
class Results:
    data: Dataset
    rows: dict[str, Ints]
    split: str
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    clusters: Mapping[str, Array] = field(default_factory=dict)


def run_systems(given: RunSpec, features: str | None, report: Report) -> Results:
    """`given` names the data and its split; its method and parameters are not used."""
    spec = replace(given, method="moe", preset=None, params={}, start=None, components=None)
    spec = replace(spec, features=features, feature_settings={})
    opened = open_data(spec, report)
    data, label = opened.data, opened.label
    assert isinstance(data, Dataset)
    whole = select(spec, data, label)
    inner = hold_out(whole.items, whole.split.train, VALIDATION_SHARE, seed=spec.split_seed)
    if not len(whole.split.test) or not len(inner.test):
        raise InputError(
            "The experiment needs enough data to hold out a test and a validation part."
        )
    rows = {"train": inner.train, "validation": inner.test, "test": whole.split.test}
    results = Results(data, rows, whole.split.description)
    spec, marked = imposed(
        spec, data, replace(whole, split=replace(whole.split, train=inner.train))
    )
    for place, (name, (method, preset, params)) in enumerate(SYSTEMS.items()):

        def watch(share: float, text: str, place: int = place, name: str = name) -> None:
            report(place / len(SYSTEMS), f"{name}: {text}")

        runner = Runner(
            replace(spec, method=method, preset=preset, params=params), watch, data=marked
        )
        try:
            results.outcomes[name] = _outcome(runner, results)
        except InputError as error:
            results.outcomes[name] = Outcome(error=str(error))
            continue
        if preset and not results.clusters:
            results.clusters = cluster_units(runner.learner.prototypes_, range(2, max(EXPERTS) + 1))
    return results


def _outcome(runner: Runner, results: Results) -> Outcome:
    data, outcome = results.data, Outcome()

    def mse(rows: Ints) -> float:
        assert data.label is not None
        rows = rows[spread_rows(len(rows), _ROWS_FOR_CURVES)]
        said = run_stages([*runner.preprocessing, *runner.learner.stages()], Analysis(data.X[rows]))
        truth = data.label.take(rows).coded_as(runner.classes)
        return float(metrics.squared_errors(np.asarray(said.posteriors), truth).mean())

    for snapshot in runner.steps():
        runner.report(snapshot.progress, snapshot.phase)
        if snapshot.phase == "epoch" and snapshot.metrics:
            outcome.curves.append((mse(results.rows["train"]), mse(results.rows["test"])))
    model = runner.model()
    outcome.seconds = model.provenance["seconds"]
    outcome.parameters = int(snapshot.arrays.get("parameters", 0)) or None
    for part, rows in results.rows.items():
        some = rows[spread_rows(len(rows), _MAX_TRAINING_ROWS_SCORED)] if part == "train" else rows
        scores = score_rows(model, data, some, runner.report, split=runner.partition.split.record)
        outcome.scores[part] = scores.as_json()
    return outcome
