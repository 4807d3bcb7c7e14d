"""Runs work on joblib's processes or on a Dask cluster, whose workers need not see our files."""

import io
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

import joblib
import numpy as np

from phonotope.base.arrays import Array
from phonotope.base.file_stamp import file_stamp
from phonotope.base.readers import reading
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.matrices import StackedFrames
from phonotope.errors import InputError
from phonotope.jobs.process import exit_with_parent

K = TypeVar("K")
T = TypeVar("T")

WORKER_KILLED = "Its worker was killed, perhaps for lack of memory."

_TIMEOUT_SECONDS = 10
"""To wait for the scheduler, and then for a first worker."""


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within this, joblib's work runs at that address; with None, on this machine."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: install phonotope[dask].") from None
    try:
        client = Client(scheduler, timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {scheduler} has no workers.") from None
        with joblib.parallel_config(backend="dask", client=client):
            yield


def run_tasks(
    function: Callable[..., T],
    tasks: Mapping[K, Callable[[], tuple[Any, ...]]],
    *,
    jobs: int | None,
    remote: bool,
) -> Iterator[tuple[K, T | None]]:
    """Each task's key and result, as they finish. A task makes its arguments when its turn comes.

    After a worker's death the next task runs alone, so that only one that kills its worker is given
    up. Its result is None.
    """
    waiting = dict(tasks)
    worker_errors: tuple[type[BaseException], ...] = (BrokenExecutor, CancelledError)
    if remote:
        from distributed import KilledWorker

        worker_errors += (KilledWorker,)
    # With one job, joblib would stay in this process and leave a cluster idle.
    count = max(2, jobs) if remote and jobs else -1 if remote else jobs
    count = count or min(len(waiting), joblib.cpu_count())
    if remote:
        local = {}
    else:
        local = {"initializer": exit_with_parent, "initargs": (os.getpid(),)}
    alone = False
    while batch := list(waiting)[: 1 if alone else None]:
        parallel = joblib.Parallel(count, return_as="generator_unordered", batch_size=1, **local)
        calls = (joblib.delayed(_keyed)(function, key, *tasks[key]()) for key in batch)
        try:
            with closing(parallel(calls)) as finished:
                for key, result in finished:
                    del waiting[key]
                    yield key, result
            alone = False
        except worker_errors:
            if alone:
                del waiting[batch[0]]
                yield batch[0], None
            alone = not alone


def _keyed(function: Callable[..., T], key: K, *arguments: Any) -> tuple[K, T]:
    return key, function(*arguments)


def packed(value: object) -> Array:
    """A value for another machine, as one array of bytes, which Dask sends once to each worker."""
    _PortablePickler(buffer := io.BytesIO(), protocol=5).dump(value)
    return np.frombuffer(buffer.getbuffer(), dtype=np.uint8)


def unpacked(payload: Array) -> Any:
    """The reverse of `packed`."""
    return pickle.loads(payload.data)


class _PortablePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Linux cannot make a WindowsPath, nor Windows a PosixPath.
        if isinstance(value, PurePath):
            return (Path, (value.as_posix(),))
        return NotImplemented


def packed_data(data: Dataset, *, with_sound: bool = False) -> Array:
    """A dataset, with its audio files if they are wanted or if it has no features."""
    sounds = []
    if data.corpus is not None and (with_sound or not data.has_features):
        for recording in data.corpus.recordings:
            with reading(recording.path):
                sounds.append(recording.path.read_bytes())
            recording.require_unchanged()
    # A memory map would be pickled as the name of a file in our cache.
    matrix = data.X
    if isinstance(matrix, StackedFrames):
        stacked: Any = StackedFrames(np.asarray(matrix.frames), matrix.first_rows, matrix.context)
        data = replace(data, X=stacked)
    elif data.has_features:
        data = replace(data, X=np.asarray(matrix))
    return packed((data, sounds))


@contextmanager
def unpacked_data(payload: Array) -> Iterator[Dataset]:
    """On a worker. The recordings' paths lie in a temporary folder, with any sound that came."""
    data, sounds = unpacked(payload)
    corpus = data.corpus
    if corpus is None:
        yield data
        return
    with tempfile.TemporaryDirectory(prefix="phonotope-", ignore_cleanup_errors=True) as folder:
        moved = []
        for index, recording in enumerate(corpus.recordings):
            path = Path(folder, f"{index}{recording.path.suffix}")
            stamp = recording.stamp
            if sounds:
                path.write_bytes(sounds[index])
                stamp = file_stamp(path)
            moved.append(replace(recording, path=path, stamp=stamp))
        yield replace(data, corpus=corpus.only(moved))
