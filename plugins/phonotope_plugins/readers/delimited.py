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

import polars as pl

from phonotope.data.dataset import Column
from phonotope.data.options import TableOptions, chosen
from phonotope.data.tables.table import MAX_TEXT_BYTES, Field, Table, require_size
from phonotope.errors import InputError
from phonotope_plugins.readers.cells import MISSING, text_column
from phonotope_plugins.readers.grid import HEAD_ROWS, Row, filled_rows, find_layout, table_of
from phonotope_plugins.readers.text import read_utf8

_SEPARATORS = "\t;|, "
"""Of those that fit, the first: a comma or a space may also lie within cells."""
_LARGE = 1 << 20


def read_delimited(path: Path, options: Mapping[str, Any]) -> Table:
    text, decimal = read_utf8(path, MAX_TEXT_BYTES), chosen(TableOptions, options).decimal
    try:
        separator = _separator(path, text)
        if len(text) > _LARGE and decimal != "comma" and (table := _plain(path, text, separator)):
            return table
        usual = "comma" if separator == ";" else "point"
        return table_of(path, _rows(text, separator), decimal, usual)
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
    """The one that gives most rows the same number of cells, above one."""
    fits = {}
    for separator in _SEPARATORS:
        try:
            head = [row for _, row in islice(filled_rows(_rows(text, separator)), HEAD_ROWS)]
        except csv.Error:
            continue
        widths = Counter(map(len, head[len(head) // 2 :]))
        fits[separator] = sum(count for width, count in widths.items() if width > 1)
        if 2 * fits[separator] > widths.total():
            if separator == "," and _is_one_column(head):
                return ";"
            return separator
    return ","


def _is_one_column(head: list[Row]) -> bool:
    """One name over numbers with decimal commas."""
    pairs = (re.fullmatch(r"[+-]?\d+(,\d+)?", ",".join(row)) for row in head[1:])
    return len(head) > 1 and len(head[0]) == 1 and all(pairs)


def _plain(path: Path, text: bytes, separator: str) -> Table | None:
    """A large file whose numbers need no repair is parsed without holding its cells as text."""
    head = list(islice(filled_rows(_rows(text, separator)), HEAD_ROWS))
    if separator == " " or len(head) < 2:
        return None
    layout, start = find_layout([row for _, row in head]), 0
    require_size(path, text.count(b"\n") - head[0][0], len(layout.names))
    stray = rb'"(?<![%b\n"]")(?![%b\n"])' % (2 * (re.escape(separator).encode(),))
    if layout.first == len(head) or re.search(stray, b"\n" + text if text[0] == 34 else text):
        return None
    for _ in range(head[layout.first][0] - 1):
        start = text.index(b"\n", start) + 1
    kinds = dict(zip(layout.names, layout.numeric, strict=True))
    read = partial(pl.read_csv, text[start:].rstrip(b"\n"), has_header=False, separator=separator)
    try:
        frame = read(
            schema={name: pl.Float32 if numeric else pl.String for name, numeric in kinds.items()},
            null_values={name: "NA" for name, numeric in kinds.items() if numeric},
        )
    except pl.exceptions.PolarsError:
        return None
    if any(not kinds[name] and _mostly_numbers(frame[name]) for name in kinds):
        return None
    kept = frame.select(~pl.all_horizontal(pl.all().is_null())).to_series()

    def texts(name: str) -> Column:
        if not kinds[name]:
            return text_column(frame[name].filter(kept))
        cells = read(columns=[layout.names.index(name)], infer_schema=False).to_series()
        return text_column(cells.filter(kept))

    fields = (
        Field(name, partial(texts, name), frame[name].filter(kept).to_numpy() if numeric else None)
        for name, numeric in kinds.items()
    )
    return Table(name=path.name, fields=tuple(fields), count=int(kept.sum()), named=layout.named)


def _mostly_numbers(cells: pl.Series) -> bool:
    """A column may be empty in all the first rows."""
    present = cells.filter(~cells.is_in(MISSING))
    return 2 * present.cast(pl.Float32, strict=False).null_count() < len(present)
