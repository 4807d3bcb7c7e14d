"""CSV, TSV and other text tables."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonotope.plugin import (
    MAX_TEXT_BYTES,
    InputError,
    Table,
    TableOptions,
    parse_options,
    require_memory,
    require_table_size,
)
from phonotope_plugins.readers.grid import BodyCells, cells_of, find_header, table_of_cells
from phonotope_plugins.readers.separated import find_separator, first_rows, split_rows
from phonotope_plugins.readers.text import read_utf8

_LARGE_BYTES = 1 << 20
_BYTES_PER_CELL = 24
_POLARS_BYTES = 400 << 20
"""The address space that polars takes for its threads and their heaps."""


def read_delimited(path: Path, options: Mapping[str, Any]) -> Table:
    text = read_utf8(path, MAX_TEXT_BYTES)
    decimal = parse_options(TableOptions, options).decimal
    try:
        separator = find_separator(text)
        header = find_header(path, first_rows(split_rows(text, separator)), spaced=separator == " ")
        cells = None
        if len(text) > _LARGE_BYTES:
            shape = text.count(b"\n") - header.line_above_data, len(header.names)
            require_table_size(path, *shape)
            # Polars aborts the process when an allocation fails, so the check must come first.
            needed = 3 * len(text) + _BYTES_PER_CELL * shape[0] * shape[1] + _POLARS_BYTES
            require_memory(needed, f"Reading {path.name}")
            cells = _split_by_polars(text, separator, header.line_above_data, shape[1])
        if cells is None:
            cells = cells_of(path, split_rows(text, separator), header)
    except csv.Error as error:
        raise InputError(f"{path.name} has a quotation mark out of place: {error}.") from error
    return table_of_cells(path, header, cells, decimal, "comma" if separator == ";" else "point")


def _split_by_polars(text: bytes, separator: str, skipped: int, width: int) -> BodyCells | None:
    """The cells of the lines after the first `skipped`, several times as fast as `split_rows`.

    None unless each line is one row, with quotation marks only around whole cells.
    """
    stray_quote = rb'"(?<![%b\n"]")(?![%b\n"])' % (2 * (re.escape(separator).encode(),))
    if separator == " " or re.search(stray_quote, b"\n" + text if text[:1] == b'"' else text):
        return None
    start = 0
    for _ in range(skipped):
        start = text.find(b"\n", start) + 1
    while text[start : start + 1] == b"\n":
        skipped, start = skipped + 1, start + 1
    body = text[start:].rstrip(b"\n")
    schema = {str(column): pl.String for column in range(width)}
    try:
        frame = pl.read_csv(body, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != body.count(b"\n") + 1:
        return None
    cells = BodyCells(frame.fill_null("").get_columns(), skipped + 1 + np.arange(frame.height))
    if b"\n\n" not in body:
        return cells
    line_lengths = np.diff(np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n")), prepend=-1)
    return cells.only(np.append(line_lengths > 1, True))
