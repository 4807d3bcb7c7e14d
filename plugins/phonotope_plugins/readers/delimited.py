"""CSV, TSV and other text tables."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonotope.plugin import (
    MAX_TEXT_BYTES,
    Column,
    Field,
    InputError,
    Table,
    TableOptions,
    narrowed,
    parse_options,
    require_memory,
    require_table_size,
)
from phonotope_plugins.readers.cells import MISSING, text_column
from phonotope_plugins.readers.grid import (
    BYTES_PER_CELL,
    HEAD_ROWS,
    Layout,
    Row,
    filled_rows,
    find_layout,
    table_of,
)
from phonotope_plugins.readers.text import read_utf8

_SEPARATORS = "\t;|, "
"""In order of preference, since a comma or a space may also lie within cells."""
_LARGE_BYTES = 1 << 20
_POLARS_BYTES = 400 << 20
"""The address space that polars takes for its threads and their heaps."""


def read_delimited(path: Path, options: Mapping[str, Any]) -> Table:
    text, decimal = read_utf8(path, MAX_TEXT_BYTES), parse_options(TableOptions, options).decimal
    try:
        separator = _separator(path, text)
        head = list(islice(filled_rows(_rows(text, separator)), HEAD_ROWS))
        if len(text) > _LARGE_BYTES and len(head) > 1:
            layout = find_layout([row for _, row in head])
            shape = text.count(b"\n") - head[0][0], len(layout.names)
            require_table_size(path, *shape)
            # Polars aborts the process when an allocation fails, so the check must come first.
            parsed = sum(12 if numeric else 64 for numeric in layout.numeric) * shape[0]
            require_memory(2 * len(text) + parsed + _POLARS_BYTES, f"Reading {path.name}")
            quick = decimal != "comma" and separator != " "
            if quick and (table := _read_quickly(path, text, separator, head, layout)):
                return table
            require_table_size(path, *shape, BYTES_PER_CELL)
        usual = "comma" if separator == ";" else "point"
        return table_of(path, _rows(text, separator), decimal, usual, spaced=separator == " ")
    except csv.Error as error:
        raise InputError(f"{path.name} has a quotation mark out of place: {error}.") from error


def _rows(text: bytes, separator: str) -> Iterator[tuple[int, Row]]:
    lines: Any = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        if reader.line_num > line + 50:
            raise csv.Error(f"the one on line {line} is not closed")
        yield line, row
        line = reader.line_num + 1


def _separator(path: Path, text: bytes) -> str:
    """The first separator that splits most rows into several cells."""
    for separator in _SEPARATORS:
        try:
            head = [row for _, row in islice(filled_rows(_rows(text, separator)), HEAD_ROWS)]
        except csv.Error:
            continue
        widths = Counter(map(len, head[len(head) // 2 :]))
        if 2 * sum(count for width, count in widths.items() if width > 1) > widths.total():
            if separator == "," and _is_one_column(head):
                return ";"
            return separator
    return ","


def _is_one_column(head: list[Row]) -> bool:
    """Whether the file is one heading above numbers with decimal commas."""
    pairs = (re.fullmatch(r"[+-]?\d+(,\d+)?", ",".join(row)) for row in head[1:])
    return len(head) > 1 and len(head[0]) == 1 and all(pairs)


def _read_quickly(
    path: Path, text: bytes, separator: str, head: list[tuple[int, Row]], layout: Layout
) -> Table | None:
    """Parse a large file without holding its cells as text. None if its numbers need repair."""
    stray = rb'"(?<![%b\n"]")(?![%b\n"])' % (2 * (re.escape(separator).encode(),))
    if re.search(rb'(?i)\n"?(grand )?total[^\n]*\s*$', text[-10_000:]):
        return None  # `table_of` leaves out a row of totals.
    if layout.first == len(head) or re.search(stray, b"\n" + text if text[:1] == b'"' else text):
        return None
    first_line, start = head[layout.first - 1][0] + 1 if layout.first else 1, 0
    for _ in range(first_line - 1):
        start = text.index(b"\n", start) + 1
    while text[start : start + 1] == b"\n":
        first_line, start = first_line + 1, start + 1
    body = text[start:].rstrip(b"\n")
    kinds = dict(zip(layout.names, layout.numeric, strict=True))
    read = partial(pl.read_csv, body, has_header=False, separator=separator)
    try:
        frame = read(
            schema={name: pl.Float64 if numeric else pl.String for name, numeric in kinds.items()},
            null_values={name: "NA" for name, numeric in kinds.items() if numeric},
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != body.count(b"\n") + 1:
        return None  # A quoted cell spans lines, so the rows' line numbers are not known.
    if any(not kinds[name] and _mostly_numbers(frame[name]) for name in kinds):
        return None
    kept = frame.select(~pl.all_horizontal(pl.all().is_null())).to_series().to_numpy(writable=True)
    if not kept.all():
        # As in `table_of`: NA cells make a row, and so do empty ones if all columns are numbers.
        breaks = np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n"))
        edges = np.concatenate([[-1], breaks, [len(body)]])
        filler = b" " if all(layout.numeric) else b' "' + separator.encode()
        for row in np.flatnonzero(~kept).tolist():
            line = body[edges[row] + 1 : edges[row + 1]]
            kept[row] = b"NA" in line or bool(line.strip(filler))
    mask = pl.Series(kept)

    def texts(name: str) -> Column:
        cells = read(columns=[layout.names.index(name)], infer_schema=False).to_series()
        return text_column(cells.filter(mask))

    fields = []
    for name, numeric in kinds.items():
        cells = frame.drop_in_place(name).filter(mask)  # One column at a time bounds the memory.
        if numeric:
            fields.append(Field(name, partial(texts, name), narrowed(cells.to_numpy())))
        else:
            fields.append(Field(name, partial(text_column, cells)))
    lines = (first_line + np.flatnonzero(kept)).astype(np.int32)
    return Table(
        name=path.name,
        folder=path.parent,
        fields=tuple(fields),
        count=len(lines),
        lines=lines,
        named=layout.named,
    )


def _mostly_numbers(cells: pl.Series) -> bool:
    """A column may be empty in all the first rows."""
    present = cells.filter(~cells.is_in(MISSING))
    return 2 * present.cast(pl.Float32, strict=False).null_count() < len(present)
