"""Runs a sweep, here or on a cluster, and keeps its results so that it can be resumed."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import joblib
import msgspec

from phonotope.base import registry
from phonotope.base.arrays import Array, Report, unreported
from phonotope.base.descriptors import Method
from phonotope.base.version import __version__
from phonotope.data.corpus.recordings import file_digest
from phonotope.data.rows.dataset import Dataset
from phonotope.data.sources import dataset_name, resolve
from phonotope.errors import InputError
from phonotope.evaluation.abx import abx_metrics
from phonotope.experiments import cluster
from phonotope.experiments.grid import Sweep, is_front_end_key
from phonotope.experiments.journal import Journal
from phonotope.experiments.shared_split import space_key, with_split_of
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.records import SweepResult
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.runner import Runner
from phonotope.training.split import DEFAULT_HOLDOUT, SplitRows, hold_out

Point = tuple[dict[str, Any], int]
Outcome = tuple[Scores, str] | str
"""A run's scores and the key of its feature space, or why it failed."""

_log = logging.getLogger(__name__)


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
    if scheduler is not None and sweep.spec.start is not None:
        raise InputError("A sweep on a cluster cannot start from a model file.")
    by_front_end: dict[str, list[Point]] = {}
    for values, seed in (points := sweep.points()):
        front_end = [item for item in values.items() if is_front_end_key(item[0])]
        by_front_end.setdefault(repr(front_end), []).append((values, seed))
    reference: Partition | None = None
    journals, count = [], 0
    with cluster.on_cluster(scheduler):
        for group in by_front_end.values():
            first = sweep.spec_of(*group[0])
            try:
                opened = open_data(first, report)
                reference = reference or _validation_partition(first, opened)
                partition = with_split_of(reference, first, opened)
            except InputError as error:
                # One front end may lack a block that the others have.
                if len(by_front_end) == 1:
                    raise
                results = iter([SweepResult(*point, error=str(error)) for point in group])
            else:
                journals.append(Journal("sweeps", _identity(first, partition)))
                results = _results(
                    sweep, group, partition, journals[-1], jobs, scheduler is not None
                )
            report(*_progress(count, len(points)))
            for result in results:
                yield result
                report(*_progress(count := count + 1, len(points)))
    for journal in journals:
        journal.discard()


def _progress(done: int, total: int) -> tuple[float, str]:
    return done / total, f"{done:,} of {total:,} runs finished"


def _validation_partition(spec: RunSpec, opened: Dataset) -> Partition:
    """A split within the run's training part."""
    whole = select(spec, opened)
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


def _identity(spec: RunSpec, partition: Partition) -> str:
    """A digest of all in the data that a result depends on."""
    data, split = partition.data, partition.split
    content: Any = data.fingerprint
    if data.corpus is not None and not data.has_features:
        content = [(one.fingerprint, one.tiers, one.tags) for one in data.corpus.recordings]
    start = spec.start and file_digest(resolve(spec.start))
    facts = __version__, spec.method, start, content, data.label, data.speaker
    return str(joblib.hash((*facts, split.train, split.test), "sha1", coerce_mmap=True))


def _results(
    sweep: Sweep,
    points: Sequence[Point],
    partition: Partition,
    journal: Journal,
    jobs: int | None,
    remote: bool,
) -> Iterator[SweepResult]:
    with_abx, waiting = sweep.metric in ("abx", "abx_within"), {}
    name = dataset_name(sweep.spec.paths)
    for point in points:
        spec = sweep.spec_of(*point)
        facts = replace(spec, paths=(), params=spec.chosen_params()).to_json(), with_abx
        if (key := str(joblib.hash(json.dumps(facts, sort_keys=True), "sha1"))) in journal:
            scores, space = msgspec.convert(journal[key], tuple[Scores, str])
            yield SweepResult(*point, scores, resumed=True, space_key=space)
        else:
            # A worker needs only the data's name, and could not parse another system's path.
            waiting[key] = point, replace(spec, paths=(name,)) if remote else spec
    function: Any = _run_remotely if remote else _run
    data: tuple[Any, ...] = (partition,)
    if remote and waiting:
        data = cluster.packed_data(partition.data), partition.split
    tasks = {key: lambda spec=spec: (spec, with_abx, *data) for key, (_, spec) in waiting.items()}
    for key, outcome in cluster.run_tasks(function, tasks, jobs=jobs, remote=remote):
        point = waiting[key][0]
        if isinstance(outcome, tuple):
            journal[key] = msgspec.to_builtins(outcome)
            yield SweepResult(*point, outcome[0], space_key=outcome[1])
        else:
            _log.info("The run with %s and seed %d failed: %s", *point, outcome)
            yield SweepResult(*point, error=outcome or cluster.WORKER_KILLED)


def _run_remotely(spec: RunSpec, with_abx: bool, payload: Array, split: SplitRows) -> Outcome:
    with cluster.unpacked_data(payload) as data:
        return _run(spec, with_abx, Partition(data, split))


def _run(spec: RunSpec, with_abx: bool, partition: Partition) -> Outcome:
    """Units of labelled speech always get their ABX error, and other models only `with_abx`."""
    try:
        model = Runner(spec, partition=partition).run()
    except (InputError, MemoryError) as error:
        return str(error) or "It ran out of memory."
    assert model.scores is not None
    metrics = dict(model.scores.metrics)
    if partition.data.has_features and (with_abx or model.answer == "units"):
        with suppress(InputError):  # The data has no labelled tokens.
            metrics |= abx_metrics(model, partition.data, partition.split.test)
    return msgspec.structs.replace(model.scores, metrics=metrics, confusion=None), space_key(model)
