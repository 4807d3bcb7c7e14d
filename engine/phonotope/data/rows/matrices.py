"""Feature matrices that need not fit in memory: memory maps, and frames stacked on the fly."""

import mmap
from typing import Any

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.errors import InputError


class StackedFrames:
    """Each frame side by side with its neighbours, oldest first, made when rows are read.

    It reads like a float32 array of shape (frames, (2 * context + 1) * columns). At the ends of a
    recording, the first or the last frame is repeated.
    """

    ndim = 2
    dtype = np.dtype(np.float32)

    def __init__(self, frames: Floats, first_rows: Ints, context: int) -> None:
        """`first_rows` has each recording's first row in `frames`, and then their number."""
        self.frames = frames
        self.first_rows = first_rows
        self.context = context
        self.shape = (len(frames), (2 * context + 1) * frames.shape[1])
        self.size = self.shape[0] * self.shape[1]
        self.nbytes = 4 * self.size

    def __len__(self) -> int:
        return self.shape[0]

    def take(self, rows: Ints, axis: int = 0) -> Floats:
        recordings = np.searchsorted(self.first_rows, rows, side="right") - 1
        neighbours = np.clip(
            rows[:, None] + np.arange(-self.context, self.context + 1),
            self.first_rows[recordings, None],
            self.first_rows[recordings + 1, None] - 1,
        )
        stacked: Floats = np.asarray(self.frames).take(neighbours, axis=0)
        return stacked.reshape(len(rows), self.shape[1])

    def __getitem__(self, key: Any) -> Floats:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        else:
            rows = np.asarray(rows)
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        taken = self.take(rows.ravel().astype(np.intp) % max(1, len(self)))
        values: Floats = taken.reshape(*rows.shape, self.shape[1])[(..., *columns)]
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype=dtype)

    def __reduce__(self) -> Any:
        return _restacked, (by_reference(self.frames), self.first_rows, self.context)


def _restacked(frames: Any, first_rows: Ints, context: int) -> StackedFrames:
    return StackedFrames(dereferenced(frames), first_rows, context)


def by_reference(matrix: Any) -> Any:
    """What to pickle for a matrix: for a whole read-only memory map, only where it lies."""
    if isinstance(matrix, np.memmap) and is_mapped(matrix):
        return matrix.filename, matrix.dtype, "r", matrix.offset, matrix.shape
    return matrix


def dereferenced(stored: Any) -> Any:
    """The reverse of `by_reference`."""
    if not isinstance(stored, tuple):
        return stored
    try:
        return np.memmap(*stored)
    except (OSError, ValueError) as error:
        raise InputError("The data has left the cache. Open it again.") from error


def is_mapped(matrix: Array) -> bool:
    """Whether it is a whole read-only memory map. A slice of one keeps a wrong offset."""
    mapped = isinstance(matrix, np.memmap) and matrix.mode == "r" and matrix.flags.c_contiguous
    return mapped and isinstance(matrix.base, mmap.mmap)


def release(matrix: Array | StackedFrames) -> None:
    """Let go of a read-only map's pages, which would otherwise count as the process's memory."""
    base: object = matrix.frames if isinstance(matrix, StackedFrames) else matrix
    if isinstance(base, np.memmap) and base.mode == "r" and hasattr(mmap, "MADV_DONTNEED"):
        while isinstance(base, np.ndarray):
            base = base.base
        if isinstance(base, mmap.mmap):
            base.madvise(mmap.MADV_DONTNEED)
