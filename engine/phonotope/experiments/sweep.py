"""Trains every point of a sweep, and scores it on validation data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import msgspec

from phonotope.base import registry
from phonotope.base.arrays import Report, unreported
from phonotope.base.descriptors import Method
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.evaluation.abx import abx_metrics
from phonotope.experiments.grid import Sweep
from phonotope.experiments.shared_split import space_key
from phonotope.experiments.trials import PlannedTrial, SharedSplit, TrialResult, run_trials
from phonotope.spec import RunSpec
from phonotope.store.records import SweepResult
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.runner import Runner
from phonotope.training.split import DEFAULT_HOLDOUT, hold_out


def run_sweep(
    sweep: Sweep,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: Report = unreported,
) -> Iterator[SweepResult]:
    """Results in the order in which they arrive.

    All runs are scored on one validation part. The test part is neither trained on nor scored.
    """
    split = _validation_split(sweep, report)
    points = sweep.points()
    planned = {
        index: PlannedTrial(sweep.spec_of(values, seed), split)
        for index, (values, seed) in enumerate(points)
    }
    measurement = partial(_score_point, with_abx=sweep.metric in ("abx", "abx_within"))
    finished = run_trials(planned, measurement, jobs=jobs, scheduler=scheduler, report=report)
    for index, result in finished:
        values, seed = points[index]
        yield SweepResult(
            values, seed, result.scores, result.error, result.resumed, result.space_key
        )


def _validation_split(sweep: Sweep, report: Report) -> SharedSplit:
    """The split of the first front end that works. One may lack a block that the others have."""
    errors = []
    for values in sweep.front_end_points():
        spec = sweep.spec_of(values, sweep.seeds[0])
        try:
            return SharedSplit(spec, _validation_partition(spec, open_data(spec, report)))
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _validation_partition(spec: RunSpec, data: Dataset) -> Partition:
    """A split within the run's training part."""
    whole = select(spec, data)
    inner = hold_out(
        whole.data,
        whole.split.train,
        DEFAULT_HOLDOUT,
        seed=spec.split_seed,
        supervised=registry.find(Method, spec.method).supervised,
    )
    if len(inner.test):
        return replace(whole, split=inner.for_validation())
    if whole.start is not None:
        raise InputError(
            "The starting model was trained on the rows that would serve for validation, so the "
            "scores would be too good. Sweep from the beginning."
        )
    raise InputError("There is too little training data to hold any out for validation.")


def _score_point(runner: Runner, *, with_abx: bool) -> TrialResult:
    """Units of labelled speech always get their ABX error, and other models only `with_abx`."""
    model = runner.run()
    assert model.scores is not None
    data = runner.partition.data
    metrics = dict(model.scores.metrics)
    if data.has_features and (with_abx or model.answer == "units"):
        with suppress(InputError):  # The data has no labelled segments.
            metrics |= abx_metrics(model, data, runner.partition.split.test)
    # A sweep may have thousands of runs, and shows none of their confusion matrices.
    scores = msgspec.structs.replace(model.scores, metrics=metrics, confusion=None)
    return TrialResult(scores, space_key(model))
