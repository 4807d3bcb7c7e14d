"""Finds the table in rows of cells: below any title, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from phonotope.data.tables.table import Table, place_names, require_size, unique_names
from phonotope.errors import InputError
from phonotope_plugins.readers.cells import MISSING, fields_of

HEAD_ROWS = 200
Row = Sequence[str]

_NUMBER = re.compile(r"[+\-−]?(\d[\d.,'’\s]*|[.,]\d+)([eE][+-]?\d+)?|[+-]?inf", re.IGNORECASE)
_HEADINGS = {"label", "class", "name", "speaker", "vowel", "phone", "word", "file", "id"}
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Layout:
    names: list[str]
    named: bool
    first: int
    """The place of the first row of data."""
    numeric: list[bool]
    header: Row


def find_layout(head: Sequence[Row]) -> Layout:
    """From the first rows that are not empty."""
    body = head[len(head) // 2 :]
    width = max(map(_extent, body))
    numeric = []
    for column in range(width):
        kinds = Counter(_kind(row, column) for row in body)
        numeric.append(kinds["number"] >= max(1, kinds["text"]))
    header, first = None, len(head)
    for place, row in enumerate(head):
        kinds = Counter(_kind(row, column) for column in range(width) if numeric[column])
        words = {cell.strip().lower() for cell in row} & _HEADINGS
        named = kinds["text"] > 0 if kinds else header is None
        if not named and header is None and place + 1 < len(head):
            named = _counts_columns(row) or any(_is_heading(word, body) for word in words)
        if named and not (header is not None and kinds["number"] > kinds["text"]):
            if header is None or _filled(row) > _filled(head[header]):
                header = place
        elif 2 * _filled(row) > width:
            first = place
            break
    # Rows with a number are data, however sparse; a title or a row of units has none.
    top = 0 if header is None else header + 1
    first = next((at for at in range(top, first) if _has_number(head[at], numeric)), first)
    if header is None or 2 * _filled(head[header]) < width - 1:
        return Layout(list(place_names(width)), False, first, numeric, ())
    cells = [" ".join(cell.split()) for cell in head[header]]
    if len(cells) == width - 1 and all(len(row) == width for row in body):
        cells.insert(0, "")  # R names no column of row names.
    cells[0] = cells[0].removeprefix("# ")
    width = max(width, _extent(cells))
    names = [cell or f"Unnamed {at + 1}" for at, cell in enumerate(_padded(cells, width))]
    return Layout(unique_names(names), True, first, _padded(numeric, width, False), head[header])


def table_of(path: Path, rows: Iterable[tuple[int, Row]], decimal: str, usual: str) -> Table:
    """From rows with their line numbers."""
    rest = filled_rows(rows)
    head = list(islice(rest, HEAD_ROWS))
    if not head:
        raise InputError(f"{path.name} is empty.")
    layout = find_layout([row for _, row in head])
    width, lines, parts = len(layout.names), [], []
    require_size(path, 1, width)
    rest = (each for each in chain(head[layout.first :], rest) if each[1] != layout.header)
    while batch := list(islice(rest, _CELLS_AT_ONCE // width)):
        for line, row in batch:
            if len(row) > width and _extent(row) > width:
                raise InputError(
                    f"{path.name}, line {line}: there are {_extent(row)} cells, but the table has "
                    f"{width} columns."
                )
        lines += [line for line, _ in batch]
        require_size(path, len(lines), width)
        cells = [row if len(row) == width else _padded(row, width) for _, row in batch]
        parts.append([pl.Series(column, dtype=pl.String) for column in zip(*cells, strict=True)])
    if not parts:
        raise InputError(f"{path.name} has no rows of numbers.")
    columns = [pl.concat(pieces) for pieces in zip(*parts, strict=True)]
    count = len(lines)
    while width > 1 and count > 1 and _is_footnote([column[count - 1] for column in columns]):
        count -= 1
    notes = [f"The text from line {lines[count]} on was left out."] if count < len(lines) else []
    columns = [column[:count] for column in columns]
    fields = fields_of(
        layout.names, columns, decimal, usual, lambda row: f"{path.name}, line {lines[row]}"
    )
    shown = tuple(zip(*(column[:HEAD_ROWS] for column in columns), strict=True))
    return Table(
        name=path.name,
        fields=tuple(fields),
        count=count,
        head=shown,
        named=layout.named,
        notes=tuple(notes),
    )


def filled_rows(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    return (each for each in rows if any(map(str.strip, each[1])))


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


def _counts_columns(row: Row) -> bool:
    """pandas names columns 0, 1, 2 and so on."""
    cells = list(row[1:] if not row[0] else row)
    return len(row) > 2 and cells == [str(place) for place in range(len(cells))]


def _is_heading(word: str, body: Sequence[Row]) -> bool:
    return not any(word == cell.strip().lower() for row in body for cell in row)


def _is_footnote(row: Row) -> bool:
    return _extent(row) == 1 and " " in row[0].strip() and not is_number(row[0])
