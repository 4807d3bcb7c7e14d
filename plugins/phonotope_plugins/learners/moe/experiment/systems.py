"""Trains the paper's systems, the improved mixture and its ablations on one split."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from phonotope.plugin import (
    VALIDATION_FRACTION,
    Analysis,
    Array,
    Dataset,
    InputError,
    Ints,
    Report,
    Runner,
    RunSpec,
    cluster_units,
    hold_out,
    metrics,
    open_data,
    run_stages,
    sample_evenly,
    score_rows,
    select,
)

EXPERT_COUNTS = (39, 45, 60)
_ROWS_FOR_CURVES, _MAX_TRAINING_ROWS_SCORED = 4000, 50_000
_REPAIRS = {"width": None, "optimiser": "adam", "learning_rate": 0.02, "max_iter": None}


class System(NamedTuple):
    name: str
    """The one name that it has throughout the report."""
    method: str
    preset: str | None
    params: Mapping[str, Any]


def _replicated(detail: str, **params: Any) -> System:
    return System(f"Replicated mixture{detail}", "moe", "paper", params)


def _improved(detail: str, **params: Any) -> System:
    return System(f"Improved mixture{detail}", "moe", None, params)


SYSTEMS = {
    "constant": System("Constant answer", "commonest", None, {}),
    "mlp": System("MLP", "mlp", None, {}),
    "mlp-mixture": System("MLP mixture", "mlp-mixture", None, {"gate": "mlp"}),
    "paper 39": _replicated(""),
    **{f"paper {k}": _replicated(f", {k} experts", n_experts=k) for k in EXPERT_COUNTS[1:]},
    "paper mlp gate": _replicated(", MLP gate", gate="mlp"),
    "repaired": System("Repaired mixture", "moe", "paper", _REPAIRS),
    "repaired mlp gate": System(
        "Repaired mixture, MLP gate", "moe", "paper", _REPAIRS | {"gate": "mlp"}
    ),
    "default": _improved(""),
    **{f"default {k}": _improved(f", {k} experts", n_experts=k) for k in EXPERT_COUNTS},
    "default mlp gate": _improved(", MLP gate", gate="mlp"),
    "untrained gate": _improved(", untrained gate", gate="untrained"),
    "one expert": _improved(", one expert", n_experts=1),
    "random centres": _improved(", random centres", basis="rows"),
}
"""By their keys in the JSON output."""


@dataclass
class Outcome:
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """The metrics on the parts "train", "validation" and "test"."""
    curves: list[tuple[float, float]] = field(default_factory=list)
    """The training and the test MSE after each epoch, on samples."""
    parameters: int | None = None
    seconds: float | None = None
    error: str = ""
    """Why it was not trained."""

    def score(self, part: str, name: str = "mse") -> float | None:
        return self.scores.get(part, {}).get(name)


@dataclass
class Results:
    data: Dataset
    rows: dict[str, Ints]
    split: str
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    clusters: Mapping[str, Array] = field(default_factory=dict)
    """The criteria for each number of clusters of the paper's map."""


def run_systems(given: RunSpec, report: Report) -> Results:
    """`given` names the data and its split; its method and parameters are not used."""
    spec = replace(given, method="moe", preset=None, params={}, start=None, components=None)
    opened = open_data(spec, report)
    whole = select(spec, opened)
    inner = hold_out(whole.data, whole.split.train, VALIDATION_FRACTION, seed=spec.split_seed)
    if not len(whole.split.test) or not len(inner.test):
        raise InputError(
            "The experiment needs enough data to hold out a test and a validation part."
        )
    rows = {"train": inner.train, "validation": inner.test, "test": whole.split.test}
    results = Results(opened, rows, whole.split.description)
    partition = replace(whole, split=replace(whole.split, train=inner.train))
    for index, (key, system) in enumerate(SYSTEMS.items()):

        def watch(_: float, text: str, index: int = index, name: str = system.name) -> None:
            report(index / len(SYSTEMS), f"{name}: {text}")

        system_spec = replace(
            spec, method=system.method, preset=system.preset, params=system.params
        )
        runner = Runner(system_spec, watch, partition=partition)
        try:
            results.outcomes[key] = _outcome(runner, results)
        except InputError as error:
            results.outcomes[key] = Outcome(error=str(error))
            continue
        if system.preset and not results.clusters:
            counts = range(2, max(EXPERT_COUNTS) + 1)
            results.clusters = cluster_units(runner.learner.prototypes_, counts)
    return results


def _outcome(runner: Runner, results: Results) -> Outcome:
    data, outcome = results.data, Outcome()

    def mse(rows: Ints) -> float:
        assert data.label is not None
        rows = rows[sample_evenly(len(rows), _ROWS_FOR_CURVES)]
        stages = [*runner.preprocessing, *runner.learner.stages()]
        posteriors = np.asarray(run_stages(stages, Analysis(data.X[rows])).posteriors)
        truth = data.label.take(rows).coded_as(runner.classes)
        return float(metrics.squared_errors(posteriors, truth).mean())

    for snapshot in runner.steps():
        runner.report(snapshot.progress, snapshot.phase)
        if snapshot.phase == "epoch" and snapshot.metrics:
            outcome.curves.append((mse(results.rows["train"]), mse(results.rows["test"])))
    model = runner.model()
    outcome.seconds = round(model.origin.seconds, 1)
    outcome.parameters = int(snapshot.arrays.get("parameters", 0)) or None
    for part, rows in results.rows.items():
        some = (
            rows[sample_evenly(len(rows), _MAX_TRAINING_ROWS_SCORED)] if part == "train" else rows
        )
        scores = score_rows(model, data, some, runner.report, split=runner.partition.split.record)
        outcome.scores[part] = scores.metrics
    return outcome
