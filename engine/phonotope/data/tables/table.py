"""A table as a reader finds it, before its columns have roles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.base.memory import require_memory
from phonotope.data.rows.dataset import Column, Scaling
from phonotope.errors import InputError

Role = Literal["feature", "label", "speaker", "ignored"]
ROLES: tuple[Role, ...] = ("feature", "label", "speaker", "ignored")

MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 20_000
MAX_TEXT_BYTES = 2_000_000_000

_MAX_ROUNDING = 1e-4
"""As a fraction of a column's range."""


@dataclass(frozen=True, eq=False)
class Field:
    """One column."""

    name: str
    texts: Callable[[], Column]
    """The cells as written. Called only for the few columns that need it."""
    numbers: Floats | None = None
    """From `narrowed`, with NaN where a cell has no number; None for a column of text."""
    fault: str = ""
    """Why `numbers` cannot be trusted, such as a cell that is not a number."""
    role: Role | None = None
    """Where the format itself says."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    name: str
    folder: Path = Path()
    """Where the file lies. Relative paths in the table and in its options start here."""
    fields: tuple[Field, ...]
    count: int
    lines: Ints | None = None
    """Each row's line in the file, counted from 1. None stands for 1, 2, 3 and so on."""
    sheet: str = ""
    """The sheet that was read, if the file is a workbook."""
    files: Column | None = None
    """Each row's file, in a table that was stacked from several."""
    head: tuple[tuple[str, ...], ...] | None = None
    """The first rows as written, where the fields cannot give them cheaply."""
    named: bool = True
    """False if the file has no names, and the fields are called as in `numbered_names`."""
    matrix: Floats | None = None
    """The first fields as one array, where the file holds them so."""
    scaling: Scaling = "standard"
    notes: tuple[str, ...] = ()
    image_shape: tuple[int, int] | None = None
    gaussians: Mapping[str, Array] | None = None

    def field(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)


@dataclass(frozen=True)
class TablePreview:
    names: tuple[str, ...]
    roles: tuple[Role, ...]
    numeric: tuple[bool, ...]
    """Whether each column could be a feature."""
    rows: tuple[tuple[str, ...], ...]
    """The first few, as text."""
    count: int
    notes: tuple[str, ...]
    scaling: Scaling = "standard"


def numbered_names(count: int) -> tuple[str, ...]:
    """x1, x2 and so on, for columns that have no names."""
    return tuple(f"x{index + 1}" for index in range(count))


def cell_text(value: object) -> str:
    """A whole number has no decimals, so that the class 1.0 of an array is the 1 of a CSV file."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def narrowed(values: Array) -> Floats:
    """A (rows,) or (rows, columns) array as float32, or as float64 where float32 would lose digits.

    Digits are lost when rounding moves a value by a noticeable fraction of its column's spread, as
    it does to time stamps and map coordinates.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        single: Floats = values.astype(np.float32, copy=False)
        if np.can_cast(values.dtype, np.float32) or not values.size:
            return single
        double: Floats = values.astype(np.float64, copy=False)
        spread = np.fmax.reduce(double) - np.fmin.reduce(double)
        largest = np.fmax(np.fmax.reduce(single), -np.fmin.reduce(single))
        tolerance = _MAX_ROUNDING * np.where(spread > 0, spread, 1)
        if not (np.spacing(largest) > tolerance).any():
            return single
        if (np.abs(double - single) > tolerance).any():
            return double
        return single


def array_field(name: str, values: Array, role: Role | None = None) -> Field:
    """A column from a (rows,) array of numbers or texts."""

    def texts() -> Column:
        distinct, indices = np.unique(values, return_inverse=True)
        return Column.of(map(cell_text, distinct)).take(indices)

    numeric = values.dtype.kind in "biuf"
    return Field(name, texts, narrowed(values) if numeric else None, role=role)


def require_table_size(path: Path, rows: int, columns: int, bytes_per_cell: int = 8) -> None:
    """Refuse a table that is past a limit, or that would not fit in memory."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{path.name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{path.name} has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")
    require_memory(bytes_per_cell * rows * columns, f"Reading {path.name}")
