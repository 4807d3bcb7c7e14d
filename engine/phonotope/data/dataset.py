"""A float32 matrix whose rows can be traced to their sound."""

import mmap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from phonotope.arrays import Array, Floats, Ints, Mask
from phonotope.data.corpus import Corpus
from phonotope.data.frontend import Features
from phonotope.errors import InputError

Scaling = Literal["standard", "range", "none"]

_BLOCK_VALUES = 1 << 21


@dataclass(frozen=True, eq=False)
class Column:
    """One name per row, as places in `names`; -1 for none."""

    codes: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        """From one text per row, with sorted names. Empty text is none."""
        texts = list(texts)
        names = sorted(set(texts) - {""})
        places = {name: place for place, name in enumerate(names)} | {"": -1}
        return cls(np.fromiter(map(places.__getitem__, texts), np.int32, len(texts)), tuple(names))

    def take(self, rows: Array) -> "Column":
        return Column(self.codes[rows], self.names)

    def among(self, names: Iterable[str]) -> Mask:
        wanted = set(names)
        chosen: Mask = np.array([*(name in wanted for name in self.names), False])[self.codes]
        return chosen

    def present(self) -> tuple[str, ...]:
        """The names that some row has."""
        counts = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]
        return tuple(name for name, count in zip(self.names, counts, strict=True) if count)

    def coded_as(self, names: Iterable[str], unknown: int = -1) -> Ints:
        """Each row's place in another list of names."""
        places = {name: place for place, name in enumerate(names)}
        table = np.array([*(places.get(name, unknown) for name in self.names), -1], dtype=np.int32)
        return table[self.codes]


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    X: Floats
    """Unscaled; NaN where a value is missing. Often a read-only memory map."""
    feature_names: tuple[str, ...]
    fingerprint: str
    """Of the content that gave the rows, in their order; not of paths, nor of the labels."""
    label: Column | None = None
    label_name: str | None = None
    speaker: Column | None = None
    test: Mask | None = None
    excluded: Mask | None = None
    scaling: Scaling = "standard"
    """The default for this kind of data."""
    notes: tuple[str, ...] = ()
    """What the reader did that the user should know."""

    # Tables only.
    names: Column | None = None
    """A name for each row, such as the word that it stands for."""
    image_shape: tuple[int, int] | None = None
    """Where each row is an image."""
    gaussians: Mapping[str, Array] | None = None
    """The true means, covariances, weights and labels of generated data."""

    # Speech only. A recording's rows are together and in time order.
    corpus: Corpus | None = None
    recording: Column | None = None
    """Its codes are places in `corpus.recordings`."""
    time: Floats | None = None
    """The centre of each frame, in seconds from the start of its recording."""
    features: Features | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __getstate__(self) -> dict[str, Any]:
        """A mapped matrix passes between processes as its path."""
        X = self.X
        if isinstance(X, np.memmap) and is_mapped(X):
            return vars(self) | {"X": (X.filename, X.dtype, "r", X.offset, X.shape)}
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["X"], tuple):
            try:
                vars(self)["X"] = np.memmap(*state["X"])
            except (OSError, ValueError) as error:
                raise InputError("The data has left the cache. Open it again.") from error

    def blocks(self, rows: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
        """The chosen rows (default: all) in pieces, each with its place among them."""
        count = len(self) if rows is None else len(rows)
        size = max(1, _BLOCK_VALUES // max(1, self.X.shape[1]))
        for start in range(0, count, size):
            place = slice(start, min(count, start + size))
            yield place, np.asarray(self.X[place] if rows is None else self.X.take(rows[place], 0))
            release(self.X)


def is_mapped(matrix: Array) -> bool:
    """Whether it is a whole read-only memory map. A slice of one keeps a wrong offset."""
    mapped = isinstance(matrix, np.memmap) and matrix.mode == "r" and matrix.flags.c_contiguous
    return mapped and isinstance(matrix.base, mmap.mmap)


def release(matrix: Array) -> None:
    """Let go of a read-only map's pages, which would otherwise count as the process's memory."""
    if isinstance(matrix, np.memmap) and matrix.mode == "r" and hasattr(mmap, "MADV_DONTNEED"):
        base: object = matrix
        while isinstance(base, np.ndarray):
            base = base.base
        if isinstance(base, mmap.mmap):
            base.madvise(mmap.MADV_DONTNEED)
