"""Runs kernels side by side on plain threads.

numba's own pools abort when two threads enter them, or after a fork; these do neither.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import threadpoolctl

T = TypeVar("T")

_MIN_CHUNK_WORK = 4e6  # Multiply-adds; waking a thread costs about as much.
_MAX_CHUNKS = 32
_FEW_THREADS = 4
_PROCESSORS = os.cpu_count() or 1
_SLAB_WORK = 3e9
_thread_limit: int | None = None
_thread_state = threading.local()


@cache
def _asked_threads() -> int | None:
    asked = os.environ.get("PHONOTOPE_THREADS") or os.environ.get("OMP_NUM_THREADS") or ""
    if asked.isdecimal():
        return max(1, int(asked))
    return None


@cache
def _cores() -> int:
    import joblib  # It knows a container's limits, but is slow to import.

    return int(joblib.cpu_count())


def thread_count() -> int:
    """How many threads kernels use: as set, or PHONOTOPE_THREADS, or one for each core."""
    return _thread_limit or _asked_threads() or _cores()


def _threads_for(pieces: int) -> int:
    """A few threads do no harm beyond a container's limit, so short work does not ask for it."""
    if pieces <= _FEW_THREADS:
        return min(pieces, _thread_limit or _asked_threads() or _PROCESSORS)
    return min(pieces, thread_count())


def set_thread_count(count: int | None) -> None:
    """Use this many threads from now on; None for one per core."""
    global _thread_limit
    _thread_limit = count


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(max(_asked_threads() or 1, _PROCESSORS), thread_name_prefix="kernel")


def chunks(
    count: int, cost: float, *, multiple: int = 64, max_chunks: int = _MAX_CHUNKS
) -> list[range]:
    """Ranges over `count` items of `cost` multiply-adds each.

    They never depend on the number of threads, so neither do sums reduced in their order.
    """
    if count * cost < 2 * _MIN_CHUNK_WORK:
        return [range(count)] if count else []
    pieces = max(1, min(max_chunks, int(count * cost / _MIN_CHUNK_WORK)))
    pieces = 1 << (pieces.bit_length() - 1)
    size = max(1, -(-count // (pieces * multiple))) * multiple
    return [range(start, min(count, start + size)) for start in range(0, count, size)]


def slabs(count: int, cost: float) -> list[slice]:
    """Slices of a long pass over rows of `cost` multiply-adds each.

    A learner that yields between them stops promptly.
    """
    size = max(1024, int(_SLAB_WORK / (cost + 2000)))
    size = -(-count // max(1, round(count / size))) or 1
    return [slice(start, min(count, start + size)) for start in range(0, count, size)]


def in_parallel(work: Callable[[int, int], T], pieces: list[range]) -> list[T]:
    """`work(start, stop)` for every piece, with the results in order."""
    extra_threads = _threads_for(len(pieces)) - 1
    if extra_threads < 1 or getattr(_thread_state, "busy", False):
        return [work(piece.start, piece.stop) for piece in pieces]
    results: list[Any] = [None] * len(pieces)
    waiting = iter(list(enumerate(pieces)))

    def drain() -> None:
        _thread_state.busy = True
        try:
            for index, piece in waiting:
                results[index] = work(piece.start, piece.stop)
        finally:
            _thread_state.busy = False

    futures = [_pool(os.getpid()).submit(drain) for _ in range(extra_threads)]
    try:
        drain()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return results


@cache
def _blas(with_scipy: bool) -> Any:
    """The BLAS libraries that are loaded. SciPy brings its own, and may be imported late."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextmanager
def single_blas() -> Iterator[None]:
    """For matrix products between or inside kernels: idle BLAS threads spin, and slow ours."""
    with _blas("scipy.linalg" in sys.modules).limit(limits=1):
        yield
