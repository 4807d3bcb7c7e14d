"""Trains several runs on the same split or folds."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from phonotope.arrays import Report, unreported
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.errors import InputError
from phonotope.experiments.shared_split import imposed, require_unseen_by_start
from phonotope.plugin import registry
from phonotope.plugin.descriptors import Method
from phonotope.spec import RunSpec
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.runner import Runner
from phonotope.training.split import DEFAULT_HOLDOUT

_SHARED = ("paths", "speakers", "classes", "spans")


@dataclass(frozen=True)
class Trial:
    """One run on one fold."""

    name: str
    fold: int
    split: str
    split_key: str
    """Shared by the trials that had the same split."""
    scores: dict[str, Any] = field(default_factory=dict)
    error: str = ""


def compare(
    specs: Mapping[str, RunSpec],
    *,
    folds: int | None = None,
    baselines: bool = True,
    report: Report = unreported,
) -> Iterator[Trial]:
    """Fold by fold, every run on the split of the first one that learns from labels."""
    if not specs:
        raise InputError("There are no runs to compare.")
    lead = max(specs.values(), key=lambda spec: _method(spec).supervised)
    if any(getattr(spec, key) != getattr(lead, key) for spec in specs.values() for key in _SHARED):
        raise InputError("Runs can be compared only on the same data, with the same filters.")
    opened = open_data(lead, report)
    data, label = opened.data, opened.label
    if baselines and _method(lead).supervised and isinstance(data, Dataset):
        specs = {**specs, **_baselines(lead, data, {spec.method for spec in specs.values()})}
    for fold in range(folds or 1):
        like = _selection(lead, data, label, (fold, folds) if folds else None)
        key = uuid.uuid4().hex
        for place, (name, spec) in enumerate(specs.items()):
            watch = _part_of(report, name, fold * len(specs) + place, (folds or 1) * len(specs))
            trial = Trial(name, fold, like.split.description, key)
            try:
                scores = _scores(spec, data if spec is lead else None, like, watch)
            except InputError as error:
                yield replace(trial, error=str(error))
            else:
                yield replace(trial, scores=scores | {"split": trial.split})


def _method(spec: RunSpec) -> Method:
    return registry.find(Method, spec.method)


def _baselines(lead: RunSpec, data: Dataset, present: set[str]) -> dict[str, RunSpec]:
    """On the lead's features and scaling, and with their own default parameters."""
    plain = replace(lead, preset=None, params={}, start=None)
    if (features := data.features) is not None:
        plain = replace(plain, features=features.name, feature_settings=features.settings)
    return {
        f"{method.name} (baseline)": replace(plain, method=method.name)
        for method in registry.every(Method)
        if method.baseline and method.name not in present
    }


def _selection(
    spec: RunSpec, data: Dataset | Corpus, label: str | None, fold: tuple[int, int] | None
) -> Partition:
    if fold is not None:
        return select(replace(spec, fold=fold), data, label)
    if not len((like := select(spec, data, label)).split.test):
        like = select(replace(spec, holdout=DEFAULT_HOLDOUT), data, label)
    if not len(like.split.test):
        raise InputError("There is too little data to hold any out for a comparison.")
    return like


def _scores(
    spec: RunSpec, data: Dataset | Corpus | None, like: Partition, report: Report
) -> dict[str, Any]:
    spec = replace(spec, label=spec.label or like.label)
    if spec.label != like.label and _method(spec).supervised:
        raise InputError(f"It learns {spec.label}, but the others learn {like.label}.")
    if data is None:
        data = open_data(spec, report).data
    spec, data = imposed(spec, data, like)
    if spec.start is not None:
        selection = select(spec, data, spec.label)
        require_unseen_by_start(spec, selection, selection.split)
    runner = Runner(spec, report, data=data)
    for snapshot in runner.steps():
        report(snapshot.progress, snapshot.phase)
    scores: dict[str, Any] = runner.model().provenance["scores"]
    return scores


def _part_of(report: Report, name: str, place: int, count: int) -> Report:
    """The phases of a run each count from 0 to 1, so the share is kept from falling back."""
    reached = 0.0

    def watch(share: float, text: str) -> None:
        nonlocal reached
        reached = max(reached, share)
        report((place + reached) / count, f"{name}: {text}")

    return watch
