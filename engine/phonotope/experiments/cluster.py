"""Sends joblib's work to a Dask cluster, whose workers need not see our files."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np

from phonotope.arrays import Array
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.errors import InputError

_PATIENCE = 10
"""Seconds to wait for the scheduler, and then for a first worker."""


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within this, sweeps and feature extraction run at that address; with None, here."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: install phonotope[dask].") from None
    try:
        client = Client(scheduler, timeout=_PATIENCE)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {scheduler} has no workers.") from None
        with joblib.parallel_config(backend="dask", client=client):
            yield


def packed(data: Dataset | Corpus) -> Array:
    """The data with all that it refers to, as one array, which Dask sends once to each worker."""
    if isinstance(data, Dataset):
        data, sounds = replace(data, X=np.asarray(data.X)), []
    else:
        sounds = [each.path.read_bytes() for each in data.recordings]
    return np.frombuffer(pickle.dumps((data, sounds), protocol=5), dtype=np.uint8)


@contextmanager
def unpacked(parcel: Array) -> Iterator[Dataset | Corpus]:
    data, sounds = pickle.loads(parcel.data)
    if isinstance(data, Dataset):
        yield data
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        moved = []
        for place, (recording, sound) in enumerate(zip(data.recordings, sounds, strict=True)):
            path = Path(folder, f"{place}{recording.path.suffix}")
            path.write_bytes(sound)
            moved.append(replace(recording, path=path))
        yield data.only(moved)
