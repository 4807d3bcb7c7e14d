"""Trains several runs on the same split or folds."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

from phonotope.base import registry
from phonotope.base.arrays import Report, unreported
from phonotope.base.descriptors import Method
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.experiments.shared_split import space_key, with_split_of
from phonotope.experiments.statistics import baseline_name
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.store.records import Trial, new_id
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.runner import Runner
from phonotope.training.split import DEFAULT_HOLDOUT

_SHARED_FIELDS = ("paths", "speakers", "classes", "spans", "intervals", "where")

_log = logging.getLogger(__name__)


def compare(
    specs: Mapping[str, RunSpec],
    *,
    folds: int | None = None,
    baselines: bool = True,
    report: Report = unreported,
) -> Iterator[Trial]:
    """Train and score the runs fold by fold, all on the split of the first supervised one."""
    if not specs:
        raise InputError("There are no runs to compare.")
    reference_spec = max(specs.values(), key=lambda spec: _method(spec).supervised)
    for spec in specs.values():
        if any(getattr(spec, key) != getattr(reference_spec, key) for key in _SHARED_FIELDS):
            raise InputError("Runs can be compared only on the same data, with the same filters.")
    opened = open_data(reference_spec, report)
    if baselines and _method(reference_spec).supervised and opened.has_features:
        present = {spec.method for spec in specs.values()}
        specs = {**specs, **_baselines(reference_spec, opened, present)}
    for fold in range(folds or 1):
        reference, key = (
            _partition(reference_spec, opened, (fold, folds) if folds else None),
            new_id(),
        )
        for index, (name, spec) in enumerate(specs.items()):
            progress = _progress_of_run(
                report, name, fold * len(specs) + index, (folds or 1) * len(specs)
            )
            try:
                model = _train(
                    spec, opened if spec is reference_spec else None, reference, progress
                )
            except InputError as error:
                _log.info("%s failed on fold %d: %s", name, fold + 1, error)
                yield Trial(name, fold, key, error=str(error))
            else:
                yield Trial(name, fold, key, model.scores, space_key=space_key(model))


def _method(spec: RunSpec) -> Method:
    return registry.find(Method, spec.method)


def _baselines(reference_spec: RunSpec, data: Dataset, present: set[str]) -> dict[str, RunSpec]:
    """The baseline runs, with the same features and scaling, and their default parameters."""
    spec = replace(reference_spec, preset=None, params={}, start=None)
    if (features := data.features) is not None:
        spec = replace(spec, features=features.name, feature_settings=features.settings)
    return {
        baseline_name(method): replace(spec, method=method.name)
        for method in registry.every(Method)
        if method.baseline and method.name not in present
    }


def _partition(spec: RunSpec, opened: Dataset, fold: tuple[int, int] | None) -> Partition:
    """That fold; else the run's own split; else, if it holds nothing out, the usual fraction."""
    if fold is not None:
        return select(replace(spec, fold=fold), opened)
    for attempt in (spec, replace(spec, holdout=DEFAULT_HOLDOUT)):
        if len((partition := select(attempt, opened)).split.test):
            return partition
    raise InputError("There is too little data to hold any out for a comparison.")


def _train(spec: RunSpec, opened: Dataset | None, reference: Partition, report: Report) -> Model:
    if spec.label not in (None, reference.data.label_name) and _method(spec).supervised:
        raise InputError(
            f"It learns {spec.label}, but the others learn {reference.data.label_name}."
        )
    if opened is None:
        if spec.label != reference.data.label_name:
            # An inventory speaks of one label, and that of the reference run has been checked.
            spec = replace(spec, label=reference.data.label_name, inventory=None)
        opened = open_data(spec, report)
    runner = Runner(spec, report, partition=with_split_of(reference, spec, opened))
    for snapshot in runner.steps():
        report(snapshot.progress, snapshot.caption)
    return runner.model()


def _progress_of_run(report: Report, name: str, index: int, count: int) -> Report:
    """The progress of run `index` of `count`. Its phases each start at 0, but the bar goes on."""
    reached = 0.0

    def progress(fraction: float, text: str) -> None:
        nonlocal reached
        reached = max(reached, fraction)
        report((index + reached) / count, f"{name}: {text}")

    return progress
