"""Trains many runs on shared splits, in parallel, and resumes after an interruption.

Comparisons, sweeps and replications all run their trials here.
"""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import joblib
import msgspec

from phonotope.base import registry
from phonotope.base.arrays import Array, Report, unreported
from phonotope.base.descriptors import Method
from phonotope.base.version import __version__
from phonotope.data.corpus.recordings import file_digest
from phonotope.data.rows.dataset import Dataset
from phonotope.data.sources import are_tables, dataset_name, resolve
from phonotope.errors import InputError
from phonotope.experiments import cluster
from phonotope.experiments.journal import Journal
from phonotope.experiments.shared_split import space_key, with_split_of
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.training import speed_copies
from phonotope.training.partition import Partition, open_data
from phonotope.training.runner import Runner
from phonotope.training.split import SplitRows

Key = TypeVar("Key")

_MIN_VALUES_FOR_WORKERS = 1_000_000
"""Trials that together see fewer feature values end sooner than a worker process starts."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SharedSplit:
    """The split on which several runs are trained and scored, and the run whose rows it divides."""

    spec: RunSpec
    partition: Partition


@dataclass(frozen=True, eq=False)
class PlannedTrial:
    """One run to train on a shared split, whatever its own front end."""

    spec: RunSpec
    split: SharedSplit


class TrialResult(msgspec.Struct, frozen=True):
    """The scores of a trial, or the reason why it has none."""

    scores: Scores | None = None
    space_key: str = ""
    """Shared by the runs whose distances are in the same units."""
    details: dict[str, Any] = {}
    """Further measurements, as JSON values."""
    error: str = ""
    resumed: bool = False
    """It was finished before an interruption."""


Measurement = Callable[[Runner], TrialResult]
"""Trains a run and scores it. Workers import it, so it must be at the top level of a module."""


def train_and_score(runner: Runner) -> TrialResult:
    """The usual measurement: the scores of the finished model on the held-out rows."""
    model = runner.run()
    return TrialResult(model.scores, space_key(model))


def run_trials(
    trials: Mapping[Key, PlannedTrial],
    measurement: Measurement = train_and_score,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: Report = unreported,
) -> Iterator[tuple[Key, TrialResult]]:
    """Each trial's key and result, in the order in which they finish.

    `jobs` is the number of trials at once, by default one for each core. `scheduler` is the address
    of a Dask cluster. A trial that fails gives its error, and the others go on. Results are kept on
    disk until all are in, so the same call after an interruption trains only the rest.
    """
    remote = scheduler is not None
    if remote and any(trial.spec.start is not None for trial in trials.values()):
        raise InputError("Runs on a cluster cannot start from a model file.")
    # Only one front end's rows are open at a time.
    batches: dict[str, dict[Key, PlannedTrial]] = {}
    for key, trial in trials.items():
        batches.setdefault(_rows_key(trial.spec), {})[key] = trial
    trainer = _BatchTrainer(measurement, jobs, remote)
    finished = 0

    def report_count() -> None:
        report(finished / len(trials), f"{finished:,} of {len(trials):,} runs finished")

    with cluster.on_cluster(scheduler):
        for batch in batches.values():
            try:
                data = _open_rows(next(iter(batch.values())), report)
            except InputError as error:
                results = iter([(key, TrialResult(error=str(error))) for key in batch])
            else:
                results = trainer.train(batch, data)
            report_count()
            for key, result in results:
                if result.error:
                    _log.info("The trial %s failed: %s", key, result.error)
                yield key, result
                finished += 1
                report_count()
    for journal in trainer.journals:
        journal.discard()


class _BatchTrainer:
    """Trains trials that learn from the same rows, and keeps their results in journals."""

    def __init__(self, measurement: Measurement, jobs: int | None, remote: bool) -> None:
        self._measurement = measurement
        self._jobs = jobs
        self._remote = remote
        self.journals: list[Journal] = []

    def train(
        self, batch: Mapping[Key, PlannedTrial], data: Dataset
    ) -> Iterator[tuple[Key, TrialResult]]:
        # Which rows a run may use depends on its method and its starting model.
        partitions: dict[tuple[SharedSplit, str, str | None], tuple[Partition, Journal]] = {}
        waiting: dict[Key, tuple[RunSpec, Partition, Journal]] = {}
        for key, trial in batch.items():
            spec = trial.spec
            use = (trial.split, spec.method, spec.start)
            if use not in partitions:
                try:
                    partition = with_split_of(trial.split.partition, spec, data)
                except InputError as error:
                    yield key, TrialResult(error=str(error))
                    continue
                self.journals.append(Journal("trials", self._journal_name(spec, partition)))
                partitions[use] = partition, self.journals[-1]
            partition, journal = partitions[use]
            if _journal_key(spec) in journal:
                result = msgspec.convert(journal[_journal_key(spec)], TrialResult)
                yield key, msgspec.structs.replace(result, resumed=True)
            else:
                waiting[key] = spec, partition, journal
        runs = {key: (spec, partition) for key, (spec, partition, _) in waiting.items()}
        for key, arrived in self._run(runs, data):
            result = arrived or TrialResult(error=cluster.WORKER_KILLED)
            if not result.error:
                spec, _, journal = waiting[key]
                journal[_journal_key(spec)] = msgspec.to_builtins(result)
            yield key, result

    def _run(
        self, runs: Mapping[Key, tuple[RunSpec, Partition]], data: Dataset
    ) -> Iterator[tuple[Key, TrialResult | None]]:
        if not runs:
            return iter(())
        jobs = self._jobs
        function: Callable[..., TrialResult]
        if self._remote:
            with_sound = any(speed_copies.may_be_made(spec, data) for spec, _ in runs.values())
            payload = cluster.packed_data(data, with_sound=with_sound)
            function = _measure_remotely
            arguments = {
                key: (_without_paths(spec), payload, partition.split)
                for key, (spec, partition) in runs.items()
            }
            tasks = {key: partial(tuple, values) for key, values in arguments.items()}
        else:
            function = _measure
            tasks = {key: partial(tuple, values) for key, values in runs.items()}
            values_seen = len(runs) * len(data) * len(data.feature_names)
            if jobs is None and data.has_features and values_seen < _MIN_VALUES_FOR_WORKERS:
                jobs = 1
        function = partial(function, self._measurement)
        return cluster.run_tasks(function, tasks, jobs=jobs, remote=self._remote)

    def _journal_name(self, spec: RunSpec, partition: Partition) -> str:
        """A digest of all that a result depends on, apart from the run's settings."""
        data, split = partition.data, partition.split
        content: Any = data.fingerprint
        if data.corpus is not None and not data.has_features:
            content = [
                (recording.fingerprint, recording.tiers, recording.tags)
                for recording in data.corpus.recordings
            ]
        start = spec.start and file_digest(resolve(spec.start))
        run = __version__, self._measurement, spec.method, start
        rows = content, data.label, data.speaker, split.train, split.test
        return str(joblib.hash((run, rows), "sha1", coerce_mmap=True))


def _journal_key(spec: RunSpec) -> str:
    settings = replace(spec, paths=(), params=spec.chosen_params()).to_json()
    return str(joblib.hash(json.dumps(settings, sort_keys=True), "sha1"))


def _rows_key(spec: RunSpec) -> str:
    """Equal for runs to which `open_data` gives the same rows."""
    method = registry.find(Method, spec.method)
    if not are_tables(spec.paths):
        features = spec.chosen_features()
        spec = replace(spec, features=features.name, feature_settings=features.settings)
    reading = replace(
        spec, method="", preset=None, params={}, seed=0, scaling=None, components=None, start=None
    )
    facts = [reading.to_json(), method.pipeline, method.pool, method.label]
    return json.dumps(facts, sort_keys=True)


def _open_rows(trial: PlannedTrial, report: Report) -> Dataset:
    """The trial's rows, which are often those that were opened to make the split."""
    partition = trial.split.partition
    # Rows that were divided for a starting model are marked with what that model has learned.
    if partition.start is None and _rows_key(trial.spec) == _rows_key(trial.split.spec):
        return partition.data
    return open_data(trial.spec, report)


def _without_paths(spec: RunSpec) -> RunSpec:
    """A remote worker needs only the data's name, and could not parse another system's path."""
    return replace(spec, paths=(dataset_name(spec.paths),))


def _measure(measurement: Measurement, spec: RunSpec, partition: Partition) -> TrialResult:
    try:
        return measurement(Runner(spec, partition=partition))
    except (InputError, MemoryError) as error:
        return TrialResult(error=str(error) or "It ran out of memory.")


def _measure_remotely(
    measurement: Measurement, spec: RunSpec, payload: Array, split: SplitRows
) -> TrialResult:
    with cluster.unpacked_data(payload) as data:
        return _measure(measurement, spec, Partition(data, split))
