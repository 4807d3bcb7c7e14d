"""Finds the table in rows of cells: below any title, with or without a header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonotope.plugin import (
    InputError,
    Ints,
    Mask,
    Table,
    as_written,
    numbered_names,
    require_table_size,
    unique_names,
)
from phonotope_plugins.readers.cells import fields_of
from phonotope_plugins.readers.separated import HEAD_ROWS, MISSING, NumberedRow, Row, first_rows

_NUMBER = re.compile(r"[+\-−]?(\d[\d.,'’\s]*|[.,]\d+)([eE][+-]?\d+)?|[+-]?inf", re.IGNORECASE)
_DAMAGED_NUMBER = re.compile(r"#[A-Z]|[<>~≈]? ?-?\d(?!/)")
_SUMMARIES = {"total", "totals", "grand total"}
_HEADINGS = {"label", "class", "name", "speaker", "vowel", "phone", "word", "file", "id"}
_CELLS_AT_ONCE = 200_000
BYTES_PER_CELL = 80
"""The peak memory while cells are held as text and turned into numbers."""


@dataclass(frozen=True, kw_only=True)
class TableHeader:
    """What the first rows say about the columns, and where the data starts."""

    names: list[str]
    cells: Row
    """The header's row as written; empty if the file has none, and the names are numbers."""
    line: int
    """The line of that row, or 0."""
    line_above_data: int
    """The last line of any title, header and units, or 0."""
    keeps_empty_rows: bool
    """With no column of text, a row of empty cells is how a row of missing values is written."""


@dataclass(frozen=True, eq=False)
class BodyCells:
    """The text of the rows below the header. A line with nothing on it is no row."""

    columns: list[pl.Series]
    lines: Ints

    def only(self, kept: Mask) -> "BodyCells":
        if kept.all():
            return self
        mask = pl.Series(kept)
        return BodyCells([column.filter(mask) for column in self.columns], self.lines[kept])

    def rows_where(self, test: Callable[[int, pl.Series], pl.Series]) -> Mask:
        """The rows in which every cell passes. `test` takes a column's number and its cells."""
        rows = np.flatnonzero(test(0, self.columns[0]).to_numpy())
        for number, column in enumerate(self.columns[1:], 1):
            if len(rows):
                rows = rows[test(number, column.gather(rows)).to_numpy()]
        return np.bincount(rows, minlength=len(self.lines)) > 0


def table_of(path: Path, rows: Sequence[NumberedRow], decimal: str) -> Table:
    """A table from a file that holds its cells apart, as a workbook does."""
    header = find_header(path, first_rows(rows))
    return table_of_cells(path, header, cells_of(path, rows, header), decimal, "point")


def find_header(path: Path, head: Sequence[NumberedRow], *, spaced: bool = False) -> TableHeader:
    """From the first rows that are not empty.

    If the cells were `spaced`, that is split at spaces, a line of prose looks like a row too.
    """
    if not head:
        raise InputError(f"{path.name} is empty.")
    rows = [row for _, row in head]
    body = rows[len(rows) // 2 :]
    width = max(map(_extent, body))
    require_table_size(path, 1, width)
    numeric = []
    for column in range(width):
        kinds = Counter(_kind(row, column) for row in body)
        numeric.append(kinds["number"] >= max(1, kinds["text"]))
    header_row, first_data_row = _header_and_first_row(rows, numeric, spaced=spaced)
    if header_row is not None and 2 * _filled(rows[header_row]) < width - 1:
        header_row = None
    names = list(numbered_names(width))
    if header_row is not None:
        names = _column_names(rows[header_row], body, width)
    line, cells = (0, ()) if header_row is None else head[header_row]
    return TableHeader(
        names=names,
        cells=cells,
        line=line,
        line_above_data=head[first_data_row - 1][0] if first_data_row else 0,
        keeps_empty_rows=all(numeric) and len(names) == width and not spaced,
    )


def cells_of(path: Path, rows: Iterable[NumberedRow], header: TableHeader) -> BodyCells:
    """The rows below the header, as columns."""
    width = len(header.names)
    data = ((line, row) for line, row in rows if row and line > header.line_above_data)
    lines = [np.empty(0, np.int32)]
    parts = [[pl.Series(dtype=pl.String)] * width]
    count = 0
    while batch := list(islice(data, _CELLS_AT_ONCE // width)):
        for line, row in batch:
            if len(row) > width and _extent(row) > width:
                raise InputError(
                    f"{path.name}, line {line}: there are {_extent(row)} cells, but the table has "
                    f"{width} columns."
                )
        count += len(batch)
        require_table_size(path, count, width, BYTES_PER_CELL)
        lines.append(np.array([line for line, _ in batch], np.int32))
        cells = [row if len(row) == width else _padded(row, width) for _, row in batch]
        parts.append([pl.Series(column, dtype=pl.String) for column in zip(*cells, strict=True)])
    return BodyCells(
        [pl.concat(pieces) for pieces in zip(*parts, strict=True)], np.concatenate(lines)
    )


def table_of_cells(
    path: Path, header: TableHeader, cells: BodyCells, decimal: str, usual: str
) -> Table:
    """The table, without repeated headers, empty rows, footnotes and a last row of totals.

    `usual` is the decimal mark that goes with the file's separator.
    """
    if header.cells:
        titles = _padded(header.cells, len(header.names))
        is_title = cells.rows_where(
            lambda at, column: column.str.strip_chars() == titles[at].strip()
        )
        cells = cells.only(~is_title)
    empty = cells.rows_where(lambda _, column: column.str.strip_chars() == "")
    filled = np.flatnonzero(~empty)
    if not len(filled):
        raise InputError(f"{path.name} has no rows of numbers.")
    kept = ~empty | header.keeps_empty_rows
    notes = []
    count = _count_data_rows(cells, filled)
    if count < len(filled):
        kept[filled[count - 1] + 1 :] = False
        notes.append(f"The text from line {cells.lines[filled[count]]} on was left out.")
    if header.cells and header.line_above_data != header.line:
        notes.append(f"Line {header.line_above_data}, below the header, was not read as data.")
    cells = cells.only(kept)
    lines = cells.lines.astype(np.int32)
    fields = fields_of(
        header.names, cells.columns, decimal, usual, lambda row: f"{path.name}, line {lines[row]}"
    )
    return Table(
        name=path.name,
        folder=path.parent,
        fields=tuple(fields),
        count=len(lines),
        lines=lines,
        head=tuple(zip(*(column[:HEAD_ROWS] for column in cells.columns), strict=True)),
        named=bool(header.cells),
        notes=tuple(notes),
    )


def _count_data_rows(cells: BodyCells, filled: Ints) -> int:
    """How many of the `filled` rows come before any footnotes and totals."""
    count = len(filled)
    first_column = cells.columns[0]
    # If the first row has a phrase in the first column, a phrase there is data.
    if len(cells.columns) > 1 and " " not in first_column[int(filled[0])].strip():
        while count > 1 and _is_footnote([cell[int(filled[count - 1])] for cell in cells.columns]):
            count -= 1
    if count > 2 and _is_summary(first_column[: int(filled[count - 1]) + 1]):
        count -= 1
    return count


def _header_and_first_row(
    head: Sequence[Row], numeric: Sequence[bool], *, spaced: bool
) -> tuple[int | None, int]:
    """The indices of the header, if there is one, and of the first row of data."""
    width = len(numeric)
    body = head[len(head) // 2 :]
    for index, row in enumerate(head[:-1]):
        # A row that numbers the columns ends a preamble, as in Hillenbrand's vowdata.dat.
        after_prose = spaced and index > 0 and _is_prose(head[index - 1])
        unnamed = index == 0 or _extent(head[index - 1]) != width
        if _numbers_columns(row, width) and (after_prose or (unnamed and not all(numeric))):
            return None, index + 1
    header, first = None, len(head)
    for index, row in enumerate(head):
        if spaced and header is None and _is_prose(row) and not _has_number(row, numeric):
            continue
        kinds = Counter(_kind(row, column) for column in range(width) if numeric[column])
        words = {cell.strip().lower() for cell in row} & _HEADINGS
        named = kinds["text"] > 0 if kinds else header is None
        if not named and header is None and index + 1 < len(head):
            named = _counts_columns(row) or any(_is_heading(word, body) for word in words)
        if header is not None and _is_data(row, numeric, _filled(head[header]) >= width):
            first = index
            break
        if named:
            if header is None or _filled(row) > _filled(head[header]):
                header = index
        elif 2 * _filled(row) > width:
            first = index
            break
    # Rows with a number are data, however sparse; a title or a row of units has none.
    top = 0 if header is None else header + 1
    first = next((at for at in range(top, first) if _has_number(head[at], numeric)), first)
    if header is not None and first == top < len(head) - 1 and _is_dashes(head[first]):
        first += 1
    # Below a header, so are rows whose numbers are all missing.
    while header is not None and first > top and _lacks_numbers(head[first - 1], numeric):
        first -= 1
    return header, first


def _column_names(header: Row, body: Sequence[Row], width: int) -> list[str]:
    cells = [as_written(" ".join(cell.split())) for cell in header]
    if len(cells) == width - 1 and all(len(row) == width for row in body):
        cells.insert(0, "")  # R names no column of row names.
    cells[0] = cells[0].removeprefix("# ")
    cells = _padded(cells, max(width, _extent(cells)))
    return unique_names(cell or f"Unnamed {at + 1}" for at, cell in enumerate(cells))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _kind(row: Row, column: int) -> str:
    cell = row[column].strip() if column < len(row) else ""
    if cell in MISSING:
        return "missing"
    return "number" if is_number(cell) else "text"


def _extent(row: Row) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _padded(values: Sequence[Any], width: int, filler: Any = "") -> list[Any]:
    return [*values[:width], *[filler] * (width - len(values))]


def _has_number(row: Row, numeric: Sequence[bool]) -> bool:
    kinds = {_kind(row, column) for column, wanted in enumerate(numeric) if wanted}
    return "number" in kinds and "text" not in kinds


def _is_data(row: Row, numeric: Sequence[bool], after_full_header: bool) -> bool:
    """Whether a row below a possible header is data, perhaps with a damaged cell, and not units."""
    kinds = Counter(_kind(row, column) for column, wanted in enumerate(numeric) if wanted)
    cells = (cell.strip() for cell, wanted in zip(row, numeric, strict=False) if wanted)
    damaged = kinds["number"] > 0 or any(map(_DAMAGED_NUMBER.match, cells))
    return kinds["number"] > kinds["text"] or (after_full_header and damaged)


def _lacks_numbers(row: Row, numeric: Sequence[bool]) -> bool:
    kinds = {_kind(row, column) for column, wanted in enumerate(numeric) if wanted}
    return kinds == {"missing"} and not _is_dashes(row)


def _is_dashes(row: Row) -> bool:
    """Whether it is a row of units, for columns that have none."""
    return not "".join(row).strip("-–— ")


def _counts_columns(row: Row) -> bool:
    """pandas names columns 0, 1, 2 and so on."""
    cells = list(row[1:] if not row[0] else row)
    return len(row) > 2 and cells == [str(index) for index in range(len(cells))]


def _numbers_columns(row: Row, width: int) -> bool:
    return width > 2 and [cell.strip() for cell in row] == [str(n + 1) for n in range(width)]


def _is_prose(row: Row) -> bool:
    """Whether the cells are the words of a sentence, which was split at its spaces."""
    words = [cell for cell in row if cell]
    if 2 * sum(word.strip(".,:").isalpha() for word in words) <= len(words):
        return False
    sentence = re.fullmatch(r"[^\W\d_]{4,}[.!]", words[-1]) is not None
    return sentence or any(re.fullmatch(r"\w+[:,]", word) for word in words[:-1])


def _is_heading(word: str, body: Sequence[Row]) -> bool:
    return not any(word == cell.strip().lower() for row in body for cell in row)


def _is_summary(names: pl.Series) -> bool:
    """Whether the last of a first column's cells starts a row of totals."""
    return names[-1].strip(" :").lower() in _SUMMARIES and (names == names[-1]).sum() == 1


def _is_footnote(row: Row) -> bool:
    return _extent(row) == 1 and " " in row[0].strip() and not is_number(row[0])
