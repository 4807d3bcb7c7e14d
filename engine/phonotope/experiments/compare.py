"""Trains several runs on the same split or folds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from phonotope.base import registry
from phonotope.base.arrays import Report, unreported
from phonotope.base.descriptors import Method
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.experiments.ranking import baseline_name
from phonotope.experiments.trials import PlannedTrial, SharedSplit, TrialResult, run_trials
from phonotope.spec import RunSpec
from phonotope.store.records import Trial, new_id
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.split import DEFAULT_HOLDOUT

_SHARED_FIELDS = ("paths", "speakers", "classes", "spans", "intervals", "where")


def compare(
    specs: Mapping[str, RunSpec],
    *,
    folds: int | None = None,
    baselines: bool = True,
    jobs: int | None = None,
    report: Report = unreported,
) -> Iterator[Trial]:
    """Train and score the named runs, all on the split or folds of the first supervised one.

    The trials come in the order of the runs, and for each run in the order of the folds.
    """
    if not specs:
        raise InputError("There are no runs to compare.")
    reference = max(specs.values(), key=_is_supervised)
    for spec in specs.values():
        if any(getattr(spec, key) != getattr(reference, key) for key in _SHARED_FIELDS):
            raise InputError("Runs can be compared only on the same data, with the same filters.")
    data = open_data(reference, report)
    if baselines and _is_supervised(reference) and data.has_features:
        methods = {spec.method for spec in specs.values()}
        specs = {**specs, **_baselines(reference, data, methods)}
    label = data.label_name
    splits = [
        SharedSplit(_with_label(reference, label), partition)
        for partition in _partitions(reference, data, folds)
    ]
    split_keys = [new_id() for _ in splits]

    planned: dict[tuple[str, int], PlannedTrial] = {}
    results: dict[tuple[str, int], TrialResult] = {}
    for name, spec in specs.items():
        for fold, split in enumerate(splits):
            if _is_supervised(spec) and spec.label not in (None, label):
                error = f"It learns {spec.label}, but the others learn {label}."
                results[name, fold] = TrialResult(error=error)
            else:
                planned[name, fold] = PlannedTrial(_with_label(spec, label), split)

    order = [(name, fold) for name in specs for fold in range(len(splits))]
    for key, result in run_trials(planned, jobs=jobs, report=report):
        results[key] = result
        while order and order[0] in results:
            name, fold = order.pop(0)
            result = results[name, fold]
            yield Trial(name, fold, split_keys[fold], result.scores, result.error, result.space_key)


def _is_supervised(spec: RunSpec) -> bool:
    return registry.find(Method, spec.method).supervised


def _with_label(spec: RunSpec, label: str | None) -> RunSpec:
    if spec.label == label:
        return spec
    # An inventory speaks of one label, and that of the reference run has been checked.
    return replace(spec, label=label, inventory=None)


def _baselines(reference: RunSpec, data: Dataset, methods: set[str]) -> dict[str, RunSpec]:
    """The baselines that `methods` lacks, with the reference's features and their own defaults."""
    spec = replace(reference, preset=None, params={}, start=None)
    if data.features is not None:
        spec = replace(spec, features=data.features.name, feature_settings=data.features.settings)
    return {
        baseline_name(method): replace(spec, method=method.name)
        for method in registry.every(Method)
        if method.baseline and method.name not in methods
    }


def _partitions(spec: RunSpec, data: Dataset, folds: int | None) -> list[Partition]:
    """One for each fold; or else the run's own split, or the usual one if it holds nothing out."""
    if folds:
        return [select(replace(spec, fold=(fold, folds)), data) for fold in range(folds)]
    for attempt in (spec, replace(spec, holdout=DEFAULT_HOLDOUT)):
        partition = select(attempt, data)
        if len(partition.split.test):
            return [partition]
    raise InputError("There is too little data to hold any out for a comparison.")
