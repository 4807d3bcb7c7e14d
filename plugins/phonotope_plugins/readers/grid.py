"""Finds the table in rows of cells: below any title, with or without a header."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonotope.plugin import InputError, Table, numbered_names, require_table_size, unique_names
from phonotope_plugins.readers.cells import MISSING, fields_of

HEAD_ROWS = 200
Row = Sequence[str]

_NUMBER = re.compile(r"[+\-−]?(\d[\d.,'’\s]*|[.,]\d+)([eE][+-]?\d+)?|[+-]?inf", re.IGNORECASE)
_DAMAGED_NUMBER = re.compile(r"#[A-Z]|[<>~≈]? ?-?\d(?!/)")
_SUMMARIES = {"total", "totals", "grand total"}
_HEADINGS = {"label", "class", "name", "speaker", "vowel", "phone", "word", "file", "id"}
_CELLS_AT_ONCE = 200_000
BYTES_PER_CELL = 80
"""The peak memory while cells are held as text and turned into numbers."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    named: bool
    first: int
    """The index of the first row of data."""
    numeric: list[bool]
    header: Row


def find_layout(head: Sequence[Row], *, spaced: bool = False) -> Layout:
    """The header and the start of the data, from the first rows that are not empty.

    If the cells were `spaced`, that is split at spaces, a line of prose looks like a row too.
    """
    body = head[len(head) // 2 :]
    width = max(map(_extent, body))
    numeric = []
    for column in range(width):
        kinds = Counter(_kind(row, column) for row in body)
        numeric.append(kinds["number"] >= max(1, kinds["text"]))
    for index, row in enumerate(head[:-1]):
        # A row that numbers the columns ends a preamble, as in Hillenbrand's vowdata.dat.
        after_prose = spaced and index > 0 and _is_prose(head[index - 1])
        unnamed = index == 0 or _extent(head[index - 1]) != width
        if _numbers_columns(row, width) and (after_prose or (unnamed and not all(numeric))):
            return Layout(list(numbered_names(width)), False, index + 1, numeric, ())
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
    # Below a header, so are rows whose numbers are all missing.
    while header is not None and first > top and _lacks_numbers(head[first - 1], numeric):
        first -= 1
    if header is None or 2 * _filled(head[header]) < width - 1:
        return Layout(list(numbered_names(width)), False, first, numeric, ())
    cells = [" ".join(cell.split()) for cell in head[header]]
    if len(cells) == width - 1 and all(len(row) == width for row in body):
        cells.insert(0, "")  # R names no column of row names.
    cells[0] = cells[0].removeprefix("# ")
    width = max(width, _extent(cells))
    names = [cell or f"Unnamed {at + 1}" for at, cell in enumerate(_padded(cells, width))]
    return Layout(unique_names(names), True, first, _padded(numeric, width, False), head[header])


def table_of(
    path: Path, rows: Iterable[tuple[int, Row]], decimal: str, usual: str, *, spaced: bool = False
) -> Table:
    """A table from rows of cells, each with its line number."""
    empty_lines = array("i")
    rest = filled_rows(rows, empty_lines)
    head = list(islice(rest, HEAD_ROWS))
    if not head:
        raise InputError(f"{path.name} is empty.")
    layout = find_layout([row for _, row in head], spaced=spaced)
    width, lines, parts = len(layout.names), array("i"), []
    require_table_size(path, 1, width)
    rest = (each for each in chain(head[layout.first :], rest) if each[1] != layout.header)
    while batch := list(islice(rest, _CELLS_AT_ONCE // width)):
        for line, row in batch:
            if len(row) > width and _extent(row) > width:
                raise InputError(
                    f"{path.name}, line {line}: there are {_extent(row)} cells, but the table has "
                    f"{width} columns."
                )
        lines.extend(line for line, _ in batch)
        require_table_size(path, len(lines), width, BYTES_PER_CELL)
        cells = [row if len(row) == width else _padded(row, width) for _, row in batch]
        parts.append([pl.Series(column, dtype=pl.String) for column in zip(*cells, strict=True)])
    if not parts:
        raise InputError(f"{path.name} has no rows of numbers.")
    columns = [pl.concat(pieces) for pieces in zip(*parts, strict=True)]
    count = len(lines)
    phrases = " " in columns[0][0].strip()  # Then a phrase in the first column is data.
    while width > 1 and count > 1 and not phrases:
        if not _is_footnote([column[count - 1] for column in columns]):
            break
        count -= 1
    if count > 2 and _is_summary(columns[0][:count]):
        count -= 1
    notes = [f"The text from line {lines[count]} on was left out."] if count < len(lines) else []
    columns = [column[:count] for column in columns]
    numbers = np.array(lines[:count], dtype=np.int32)
    if all(layout.numeric) and empty_lines and not spaced:
        # With no column of text, a row of empty cells is how a row of missing values is written.
        above = head[layout.first - 1][0] if layout.first else 0
        below = lines[count - 1] if notes else math.inf
        blanks = np.array([line for line in empty_lines if above < line < below], np.int32)
        order = np.argsort(np.append(numbers, blanks))
        numbers, count = np.append(numbers, blanks)[order], len(order)
        columns = [column.extend_constant("", len(blanks)).gather(order) for column in columns]
    fields = fields_of(
        layout.names, columns, decimal, usual, lambda row: f"{path.name}, line {numbers[row]}"
    )
    if layout.named and layout.first and head[layout.first - 1][1] != layout.header:
        notes.append(f"Line {head[layout.first - 1][0]}, below the header, was not read as data.")
    shown = tuple(zip(*(column[:HEAD_ROWS] for column in columns), strict=True))
    return Table(
        name=path.name,
        folder=path.parent,
        fields=tuple(fields),
        count=count,
        lines=numbers,
        head=shown,
        named=layout.named,
        notes=tuple(notes),
    )


def filled_rows(
    rows: Iterable[tuple[int, Row]], empty_lines: MutableSequence[int] | None = None
) -> Iterator[tuple[int, Row]]:
    """The rows that hold something. The lines of rows of empty cells go into `empty_lines`."""
    for line, row in rows:
        if any(map(str.strip, row)):
            yield line, row
        elif empty_lines is not None and (len(row) > 1 or row == [""]):
            empty_lines.append(line)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _kind(row: Row, column: int) -> str:
    cell = row[column].strip() if column < len(row) else ""
    return "missing" if cell in MISSING else "number" if is_number(cell) else "text"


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
    only_dashes = not "".join(row).strip("-–— ")  # A row of units, for columns that have none.
    return kinds == {"missing"} and not only_dashes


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
