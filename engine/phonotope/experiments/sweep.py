"""Runs a sweep on joblib, and keeps its results until it ends so that it can be resumed."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from phonotope import __version__
from phonotope.arrays import Array, Report, unreported
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.errors import InputError
from phonotope.experiments.cluster import on_cluster, packed, unpacked
from phonotope.experiments.grid import FEATURES, Result, Sweep
from phonotope.experiments.shared_split import imposed, require_unseen_by_start
from phonotope.jobs.process import exit_with_parent
from phonotope.plugin.params import plain
from phonotope.spec import RunSpec
from phonotope.system.folders import state_folder
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.split import DEFAULT_HOLDOUT, hold_out


@dataclass(frozen=True)
class _Task:
    key: str
    values: dict[str, Any]
    spec: RunSpec
    split: str


def run_sweep(
    sweep: Sweep,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: Report = unreported,
) -> Iterator[Result]:
    """Results in the order they arrive. The test part is neither trained on nor scored."""
    if scheduler is not None and sweep.spec.start is not None:
        raise InputError("A sweep on a cluster cannot start from a model file.")
    groups: dict[str, list[tuple[dict[str, Any], int]]] = {}
    for values, seed in (points := sweep.points()):
        front_end = [value for name, value in values.items() if name.startswith(FEATURES)]
        groups.setdefault(repr(front_end), []).append((values, seed))
    journals, count = [], 0
    with on_cluster(scheduler):
        for group in groups.values():
            data, tasks, journal = _prepare(sweep, group, report)
            journals.append(journal)
            report(count / len(points), "Sweeping")
            for result in _results(tasks, data, journal, jobs, remote=scheduler is not None):
                yield result
                report((count := count + 1) / len(points), "Sweeping")
    # Kept longer, they could outlive a change to a plugin's code.
    for journal in journals:
        journal.unlink(missing_ok=True)


def _prepare(
    sweep: Sweep, points: Sequence[tuple[dict[str, Any], int]], report: Report
) -> tuple[Dataset | Corpus, list[_Task], Path]:
    """For points with the same features: their data, with the validation part marked as test."""
    first = sweep.spec_of(*points[0])
    opened = open_data(first, report)
    data, label = opened.data, opened.label
    whole = select(first, data, label)
    inner = hold_out(whole.items, whole.split.train, DEFAULT_HOLDOUT, seed=first.split_seed)
    if not len(inner.test):
        raise InputError("There is too little training data to hold any out for validation.")
    require_unseen_by_start(first, whole, inner)
    like = replace(whole, split=inner)
    held, marked = imposed(first, data, like)
    how, tasks = f"validation data, {inner.description}", []
    for values, seed in points:
        spec = sweep.spec_of(values, seed)
        key = _digest([replace(spec, paths=(), params=spec.chosen_params()).to_json()])
        spec = replace(spec, holdout=None, fold=None, spans=held.spans, label=label)
        tasks.append(_Task(key, values, spec, how))
    return marked, tasks, state_folder("sweeps") / f"{_identity(like, first.method)}.jsonl"


def _identity(like: Partition, method: str) -> str:
    """Of all in the data that a result depends on."""
    data = like.data
    content: Any = (
        data.fingerprint
        if isinstance(data, Dataset)
        else [(each.fingerprint, each.tiers, each.tags) for each in data.recordings]
    )
    facts = __version__, method, content, like.items.label, like.split.train, like.split.test
    return str(joblib.hash(facts, "sha1", coerce_mmap=True))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _results(
    tasks: list[_Task], data: Dataset | Corpus, journal: Path, jobs: int | None, *, remote: bool
) -> Iterator[Result]:
    known: dict[str, Any] = {}
    for line in journal.read_bytes().splitlines() if journal.exists() else ():
        with suppress(ValueError):  # A crash may have cut a line short.
            known |= json.loads(line)
    for task in tasks:
        if task.key in known:
            yield Result(task.values, task.spec.seed, known[task.key], resumed=True)
    waiting = {task.key: task for task in tasks if task.key not in known}
    for key, result in _execute(waiting, packed(data) if remote else data, jobs):
        if not result.error:
            with journal.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps({key: result.scores}))
        yield result


def _execute(
    waiting: dict[str, _Task], data: Dataset | Corpus | Array, jobs: int | None
) -> Iterator[tuple[str, Result]]:
    """After a worker's death one run goes alone, so that only a run that kills it is given up."""
    losses: tuple[type[BaseException], ...] = (BrokenExecutor, CancelledError)
    if remote := isinstance(data, np.ndarray):
        from distributed import KilledWorker

        losses += (KilledWorker,)
    count = jobs or (-1 if remote else min(len(waiting), joblib.cpu_count()))
    local = {} if remote else {"initializer": exit_with_parent, "initargs": (os.getpid(),)}
    alone = False
    while batch := list(waiting.values())[: 1 if alone else None]:
        # With one job, joblib would stay in this process and leave a cluster idle.
        parallel = joblib.Parallel(
            2 if remote and count == 1 else count,
            return_as="generator_unordered",
            batch_size=1,
            **local,
        )
        try:
            with closing(parallel(joblib.delayed(_trial)(task, data) for task in batch)) as done:
                for key, result in done:
                    del waiting[key]
                    yield key, result
            alone = False
        except losses:
            if alone:
                task = waiting.pop(batch[0].key)
                cause = "Its worker was killed, perhaps for lack of memory."
                yield task.key, Result(task.values, task.spec.seed, error=cause)
            alone = not alone


def _trial(task: _Task, data: Dataset | Corpus | Array) -> tuple[str, Result]:
    from phonotope.training.runner import Runner

    result = Result(task.values, task.spec.seed)
    try:
        with unpacked(data) if isinstance(data, np.ndarray) else nullcontext(data) as opened:
            scores = Runner(task.spec, data=opened).run().provenance["scores"]
    except (InputError, MemoryError) as error:
        return task.key, replace(result, error=str(error) or "It ran out of memory.")
    kept = {name: value for name, value in plain(scores).items() if name != "confusion"}
    return task.key, replace(result, scores=kept | {"split": task.split})
