"""Lets samples, arrays and data frames stand wherever a path does.

They are written to temporary files and read by the usual readers. Data in memory therefore gets
the same column roles, splits and scores as the same data on disk.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from phonotope.audio.samples import SampleArray, checked_samples
from phonotope.errors import InputError

if TYPE_CHECKING:
    import polars

_LABEL = "label"
_SECONDS_WRITTEN_AT_ONCE = 60


class DataPaths(NamedTuple):
    """Data as the readers take it."""

    paths: list[str]
    label: str | None
    """The name of the tier or column that holds the labels, if the caller chose one."""
    are_temporary: bool


@contextmanager
def as_paths(data: Sequence[Any], rate: float | None, label: Any = None) -> Iterator[DataPaths]:
    """Paths to all of the `data`, which last until the block ends.

    Each item is a path, samples at `rate` Hz, a (rows, features) array, a pandas or polars data
    frame, or a list of paths or of samples. `label` is a name, or one label for each row.
    """
    items = [item for entry in data if entry is not None for item in _unpacked(entry, rate)]
    if not items:
        raise InputError("Give recordings, a table, samples, an array or a data frame.")
    row_labels = None
    if label is not None and not isinstance(label, str):
        if len(items) > 1 or rate is not None or _is_path(items[0]):
            raise InputError(
                "A sequence of labels goes with one array of rows or one data frame. For other "
                "data, label is the name of a tier or column."
            )
        row_labels = label
        label = _LABEL
    if all(map(_is_path, items)):
        if rate is not None:
            raise InputError("A file has its own sample rate, so leave out the rate.")
        yield DataPaths([fspath(item) for item in items], label, are_temporary=False)
        return
    with tempfile.TemporaryDirectory(prefix="phonotope-", ignore_cleanup_errors=True) as folder:
        paths = []
        for number, item in enumerate(items, 1):
            numbering = f" {number}" if len(items) > 1 else ""
            if _is_path(item):
                paths.append(fspath(item))
            elif rate is not None:
                paths.append(_write_samples(Path(folder, f"samples{numbering}.wav"), item, rate))
            elif _has_column_names(item):
                path = Path(folder, f"data frame{numbering}.arrow")
                paths.append(_write_frame(path, item, row_labels))
            else:
                paths.append(_write_rows(Path(folder, f"array{numbering}.npz"), item, row_labels))
        yield DataPaths(paths, label, are_temporary=True)


def _is_path(item: object) -> bool:
    return isinstance(item, str | PathLike)


def _has_column_names(item: object) -> bool:
    """Whether it is a data frame, and not one that pandas has merely numbered."""
    return any(isinstance(name, str) for name in getattr(item, "columns", ()))


def _unpacked(entry: Any, rate: float | None) -> Sequence[Any]:
    """The members of a list of paths or of recordings. Any other list is one array."""
    if not isinstance(entry, list | tuple):
        return [entry]
    if all(map(_is_path, entry)):
        return entry
    if rate is not None and all(isinstance(member, np.ndarray) for member in entry):
        return entry
    if len(entry) == 2 and isinstance(entry[0], np.ndarray) and np.isscalar(entry[1]):
        raise InputError("Give the samples and their rate apart, as in (samples, rate=16000).")
    return [entry]


def _write_samples(path: Path, samples: Any, rate: float) -> str:
    import soundfile

    audio = SampleArray(checked_samples(samples, rate), int(rate))
    # RF64 is a WAV file without the limit of 4 GB.
    with soundfile.SoundFile(path, "w", audio.rate, audio.channels, "FLOAT", format="RF64") as file:
        while file.frames < audio.frames:
            file.write(audio.take(_SECONDS_WRITTEN_AT_ONCE * audio.rate))
    return str(path)


def _write_rows(path: Path, rows: Any, labels: Any) -> str:
    try:
        array = np.asarray(rows)
        if array.dtype.kind not in "biuf":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data must be a path, a data frame or an array of numbers, and this "
            f"{type(rows).__name__} is none of them: {error}"
        ) from None
    if array.ndim == 1:
        raise InputError(
            "Samples need their sample rate, as in rate=16000. Rows of one feature have the shape "
            "(rows, 1)."
        )
    if array.ndim == 0 or not array.size:
        raise InputError(f"The data must have the shape (rows, features), not {array.shape}.")
    arrays: dict[str, Any] = {"X": array}
    if labels is not None:
        arrays[_LABEL] = np.array(_label_series(labels, len(array)).fill_null("").to_list())
    np.savez(path, **arrays)
    return str(path)


def _write_frame(path: Path, frame: Any, labels: Any) -> str:
    import polars

    if isinstance(frame, polars.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, polars.DataFrame):
        names = [str(name) for name in frame.columns]
        repeated = [name for name in names if names.count(name) > 1]
        if repeated:
            raise InputError(f"The data frame has more than one column called {repeated[0]!r}.")
        frame = polars.DataFrame([_from_pandas(frame[name]) for name in frame.columns])
    if labels is not None:
        frame = frame.with_columns(_label_series(labels, len(frame)))
    objects = [name for name, kind in frame.schema.items() if kind == polars.Object]
    frame.drop(objects).write_ipc(path)
    return str(path)


def _from_pandas(column: Any) -> "polars.Series":
    """One column, without pyarrow. Anything but numbers becomes text, categories included."""
    import polars

    name = str(column.name)
    if column.dtype.kind in "biuf":
        if isinstance(column.dtype, np.dtype):
            return polars.Series(name, column.to_numpy())
        return polars.Series(name, column.to_numpy(np.float64, na_value=np.nan))
    texts = column.astype(str).astype(object).where(column.notna(), None)
    return polars.Series(name, texts.tolist(), polars.String)


def _label_series(labels: Any, rows: int) -> "polars.Series":
    """One text for each row, with null where a label is missing."""
    import polars

    from phonotope.data.tables.table import cell_text

    values = np.asarray(labels, dtype=object)
    if values.shape != (rows,):
        raise InputError(f"There are {rows:,} rows, but the labels have the shape {values.shape}.")
    texts = [None if value is None else cell_text(value) for value in values]
    return polars.Series(_LABEL, texts, polars.String)
