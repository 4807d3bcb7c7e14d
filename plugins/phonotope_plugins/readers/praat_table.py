"""Praat's Table, saved as a tab-separated file or as a Praat text file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from phonotope.plugin import (
    MAX_TEXT_BYTES,
    InputError,
    Table,
    TableOptions,
    parse_options,
    require_table_size,
)
from phonotope_plugins.readers.delimited import read_delimited
from phonotope_plugins.readers.grid import BYTES_PER_CELL, table_of
from phonotope_plugins.readers.praat_file import TextValues
from phonotope_plugins.readers.text import read_utf8


def read_praat_table(path: Path, options: Mapping[str, Any]) -> Table:
    text = read_utf8(path, MAX_TEXT_BYTES)
    if b'"ooTextFile' not in text[:100]:
        return read_delimited(path, options)
    values = TextValues(path, text.decode())
    values.text()
    kind = values.class_name()
    if kind != "Table":
        raise InputError(f"{path.name} holds a {kind}, not a Table.")
    rows = [[values.text() for _ in range(values.count())]]
    count = values.count()
    require_table_size(path, count, len(rows[0]), BYTES_PER_CELL)
    rows += ([values.text() for _ in range(values.count())] for _ in range(count))
    # Praat writes "?" in an empty cell. Lines are the table's row numbers.
    cleaned = (["" if cell == "?" else cell for cell in row] for row in rows)
    return table_of(path, list(enumerate(cleaned)), parse_options(TableOptions, options).decimal)
