"""Feature rows with their named columns, and the sound or the lines that they come from."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Mask, sample_evenly
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.frontend import Features
from phonotope.data.rows.matrices import by_reference, dereferenced, release
from phonotope.data.rows.table_audio import TableAudio
from phonotope.results import Per

Scaling = Literal["standard", "range", "none"]

_BLOCK_VALUES = 1 << 21
_RUNS_CHECKED, _RUN_LENGTH = 16, 256


@dataclass(frozen=True, eq=False)
class Column:
    """One name per row, as indices into `names`; -1 for none."""

    codes: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        """From one text per row, with sorted names. Empty text is none."""
        texts = list(texts)
        names = sorted(set(texts) - {""})
        indices = {name: index for index, name in enumerate(names)} | {"": -1}
        return cls(np.fromiter(map(indices.__getitem__, texts), np.int32, len(texts)), tuple(names))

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
        """Each row's index in another list of names."""
        indices = {name: index for index, name in enumerate(names)}
        table = np.array([*(indices.get(name, unknown) for name in self.names), -1], dtype=np.int32)
        return table[self.codes]

    def renamed(self, mapping: Mapping[str, str]) -> "Column":
        """With names replaced, and so perhaps merged. Those not in `mapping` stay."""
        new = Column.of(mapping.get(name, name) for name in self.names)
        return Column(np.append(new.codes, np.int32(-1))[self.codes], new.names)

    def texts(self) -> Array:
        """Each row's name, as an array of objects; empty text for none."""
        texts: Array = np.array([*self.names, ""], dtype=object)[self.codes]
        return texts


class LazyColumns(Mapping[str, Column]):
    """Named columns, each made when it is first read, since most jobs read few of them."""

    def __init__(self, makers: Mapping[str, Callable[[], Column]]) -> None:
        self._makers = dict(makers)
        self._made: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def extended(self, makers: Mapping[str, Callable[[], Column]]) -> "LazyColumns":
        """With more columns, which replace any of the same name."""
        return LazyColumns({**{name: partial(self.__getitem__, name) for name in self}, **makers})

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Every array and column here has one value for each row of `X`.

    A row's key is (recording, start, end) for speech, and (file, line) for a table.
    """

    X: Floats
    """(rows, features), unscaled, with NaN for a missing value. Often a read-only memory map.

    It is float32, except for a table whose values would lose digits in it.
    """
    feature_names: tuple[str, ...]
    fingerprint: str
    """Of the content that gave the rows, in their order; not of paths, nor of the labels."""
    per: Per = "row"
    label: Column | None = None
    label_name: str | None = None
    speaker: Column | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    """Every tier, the speaker and the speaker's attributes; or a table's columns of text."""
    test: Mask | None = None
    excluded: Mask | None = None
    """Rows that are neither trained on nor scored, as TIMIT's SA sentences are not."""
    scaling: Scaling = "standard"
    """The default for this kind of data."""
    notes: tuple[str, ...] = ()
    """What the reader did that the user should know."""

    # Tables only.
    file: Column | None = None
    """The file, with the sheet of a workbook, that holds each row."""
    line: Ints | None = None
    """Each row's line in that file, counted from 1."""
    audio: TableAudio | None = None
    """The sound of each row, if a column names recordings."""
    unnormalised: Floats | None = None
    """`X` as the file has it, if it was normalised by speaker. A row is recognised by this."""
    names: Column | None = None
    """A name for each row, such as the word that it stands for."""
    image_shape: tuple[int, int] | None = None
    """(height, width), where each row is an image."""
    gaussians: Mapping[str, Array] | None = None
    """The true means, covariances, weights and labels of generated data."""

    # Speech only. A recording's rows are together and in time order.
    corpus: Corpus | None = None
    recording: Column | None = None
    """Its codes are indices into `corpus.recordings`."""
    time: Floats | None = None
    """The centre of each row, in seconds from the start of its recording."""
    duration: Floats | None = None
    """The length of each segment or recording in seconds; None for frames, which last one hop."""
    features: Features | None = None

    def __len__(self) -> int:
        return len(self.X)

    def intervals(self, rows: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """The start and the end of these rows of speech, in seconds."""
        assert self.time is not None
        half = self.hop / 2 if self.duration is None else self.duration[rows] / 2
        return np.maximum(self.time[rows] - half, 0), self.time[rows] + half

    @cached_property
    def hop(self) -> float:
        """Seconds between the front end's frames; 0 for a table."""
        return self.features.build().hop if self.features else 0.0

    @cached_property
    def first_rows(self) -> Ints:
        """(recordings + 1,): recording i has the rows from `first_rows[i]` up to the next."""
        assert self.recording is not None
        return np.searchsorted(self.recording.codes, np.arange(len(self.recording.names) + 1))

    @cached_property
    def blank(self) -> Mask | None:
        """The rows that have no feature value, and so no answer; None if there are none."""
        if self.per == "frame" and not self.has_gaps:
            return None
        blank = np.zeros(len(self), dtype=bool)
        for part, block in self.blocks():
            blank[part] = blank_rows(block)
        return blank if blank.any() else None

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any value is missing. Frames are judged by a sample, since they are many."""
        if self.per == "frame":
            # A few runs, since scattered rows would bring all of a mapped matrix into memory.
            starts = _RUN_LENGTH * sample_evenly(-(-len(self) // _RUN_LENGTH), _RUNS_CHECKED)
            return any(np.isnan(self.X[at : at + _RUN_LENGTH]).any() for at in starts.tolist())
        return any(np.isnan(block.min()) for _, block in self.blocks())

    def __getstate__(self) -> dict[str, Any]:
        """A mapped matrix passes between processes as its path."""
        return vars(self) | {"X": by_reference(self.X)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {"X": dereferenced(state["X"])})

    def blocks(self, rows: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
        """The chosen rows (default: all) in blocks, each with its slice of the chosen rows."""
        count = len(self) if rows is None else len(rows)
        size = max(1, _BLOCK_VALUES // max(1, self.X.shape[1]))
        for start in range(0, count, size):
            part = slice(start, min(count, start + size))
            yield part, np.asarray(self.X[part] if rows is None else self.X.take(rows[part], 0))
            release(self.X)


def blank_rows(rows: Floats) -> Mask:
    """Which of the (n, features) rows have no value at all."""
    blank: Mask = np.isnan(rows[:, 0])
    blank[blank] = np.isnan(rows[blank]).all(axis=1)
    return blank
