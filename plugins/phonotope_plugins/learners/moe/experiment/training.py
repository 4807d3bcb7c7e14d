"""Trains every system of the replication with several seeds, on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from phonotope.plugin import (
    VALIDATION_FRACTION,
    Analysis,
    Dataset,
    Difference,
    InputError,
    Ints,
    PlannedTrial,
    Report,
    Runner,
    RunSpec,
    SharedSplit,
    Split,
    Summary,
    Trial,
    TrialResult,
    cluster_units,
    hold_out,
    metrics,
    open_data,
    paired,
    run_stages,
    run_trials,
    sample_evenly,
    score_rows,
    select,
    summarise,
)
from phonotope_plugins.learners.moe.experiment.systems import EXPERT_COUNTS, SYSTEMS

NEGLIGIBLE_ACTIVATION = 1e-10

_ROWS_SAMPLED = 4000
_MAX_TRAINING_ROWS_SCORED = 50_000


@dataclass(frozen=True)
class Replication:
    """The results of all systems."""

    data: Dataset
    rows: dict[str, Ints]
    """The rows of the parts "train", "validation" and "test"."""
    split: Split
    seeds: Sequence[int]
    results: dict[str, dict[int, TrialResult]]
    """By system and seed. The `details` of a result are those of `_measure`."""

    def error(self, system: str) -> str:
        """Why the system could not be trained with every seed; empty if it could."""
        return next((result.error for result in self.results[system].values() if result.error), "")

    def summary(self, system: str, metric: str) -> Summary:
        """A test score of a system that was trained, with its interval over the seeds."""
        trials = [
            Trial(SYSTEMS[system].name, seed, "test", result.scores)
            for seed, result in self.results[system].items()
        ]
        return summarise(trials, metric, over_seeds=True)[0]

    def difference(self, first: str, second: str, metric: str) -> Difference:
        return paired(self.summary(first, metric), self.summary(second, metric))

    def details(self, system: str, name: str) -> list[Any]:
        """That detail of each seed's run that has it."""
        results = (self.results[system][seed] for seed in self.seeds)
        return [result.details[name] for result in results if name in result.details]


def replicate(spec: RunSpec, seeds: Sequence[int], jobs: int | None, report: Report) -> Replication:
    """`spec` names the data, its front end and its split."""
    data = open_data(spec, report)
    whole = select(spec, data)
    inner = hold_out(whole.data, whole.split.train, VALIDATION_FRACTION, seed=spec.split_seed)
    if not len(whole.split.test) or not len(inner.test):
        raise InputError(
            "The experiment needs enough data to hold out a test and a validation part."
        )
    if data.features is not None:
        spec = replace(spec, features=data.features.name)
    split = SharedSplit(spec, replace(whole, split=replace(whole.split, train=inner.train)))
    planned = {}
    for key, system in SYSTEMS.items():
        system_spec = replace(
            spec, method=system.method, preset=system.preset, params=system.params
        )
        for seed in seeds:
            planned[key, seed] = PlannedTrial(replace(system_spec, seed=seed), split)
    results: dict[str, dict[int, TrialResult]] = {key: {} for key in SYSTEMS}
    measurement = partial(_measure, validation_rows=inner.test)
    for (key, seed), result in run_trials(planned, measurement, jobs=jobs, report=report):
        results[key][seed] = result
    rows = {"train": inner.train, "validation": inner.test, "test": whole.split.test}
    by_model = whole.data.is_model_labelled(whole.split.test)
    record = structs.replace(whole.split.record, model_labelled=by_model)
    return Replication(data, rows, record, seeds, results)


def _measure(runner: Runner, *, validation_rows: Ints) -> TrialResult:
    """Train one system, and measure what the paper's tables and figures show.

    The details are "seconds", "training_mse" and "validation_mse"; "parameters" if it has any; and
    if it is trained in epochs, their number "epochs" and the "training_curve" and "test_curve" of
    the MSE after each. The replicated mixtures add those of `_published_model_details`.
    """
    training_curve, test_curve = [], []
    for snapshot in runner.steps():
        if snapshot.phase == "epoch" and snapshot.metrics:
            training_curve.append(_sample_mse(runner, runner.partition.split.train))
            test_curve.append(_sample_mse(runner, runner.partition.split.test))
    model = runner.model()
    assert model.scores is not None
    data, split = runner.partition.data, runner.partition.split

    def mse(rows: Ints) -> float:
        return score_rows(model, data, rows, split=split.record).metrics["mse"]

    training_rows = split.train[sample_evenly(len(split.train), _MAX_TRAINING_ROWS_SCORED)]
    details: dict[str, Any] = {
        "seconds": model.origin.seconds,
        "training_mse": mse(training_rows),
        "validation_mse": mse(validation_rows),
    }
    if "parameters" in snapshot.arrays:
        details["parameters"] = int(snapshot.arrays["parameters"])
    if test_curve:
        details["epochs"] = len(test_curve)
        details["training_curve"] = training_curve
        details["test_curve"] = test_curve
    if runner.spec.method == "moe" and runner.spec.preset == "paper" and not runner.spec.params:
        details |= _published_model_details(runner)
    return TrialResult(msgspec.structs.replace(model.scores, confusion=None), details=details)


def _sample(runner: Runner, rows: Ints) -> tuple[Analysis, Ints]:
    """A sample of the rows as the learner sees them, with their class indices."""
    data = runner.partition.data
    assert data.label is not None
    rows = rows[sample_evenly(len(rows), _ROWS_SAMPLED)]
    scaled = run_stages(runner.preprocessing, Analysis(data.X[rows]))
    return scaled, data.label.take(rows).coded_as(runner.classes)


def _sample_mse(runner: Runner, rows: Ints) -> float:
    scaled, truth = _sample(runner, rows)
    posteriors = np.asarray(run_stages(runner.learner.stages(), scaled).posteriors)
    return float(metrics.squared_errors(posteriors, truth).mean())


def _published_model_details(runner: Runner) -> dict[str, Any]:
    """How the map's clusters and the basis functions of the published model turn out.

    "cluster_counts" and "davies_bouldin" give the index for each number of clusters of the map.
    "inactive" is the fraction of test rows on which every basis function is negligible.
    """
    criteria = cluster_units(runner.learner.prototypes_, range(2, max(EXPERT_COUNTS) + 1))
    scaled, _ = _sample(runner, runner.partition.split.test)
    activations = runner.learner.experts_.bases[0](scaled.rows)
    return {
        "cluster_counts": criteria["choice_k"].tolist(),
        "davies_bouldin": criteria["choice_davies_bouldin"].tolist(),
        "inactive": float((activations.max(axis=1) < NEGLIGIBLE_ACTIVATION).mean()),
    }
