"""Weka's ARFF tables, dense or sparse."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonotope.plugin import MAX_TEXT_BYTES, InputError, Table, require_table_size, unique_names
from phonotope_plugins.readers.cells import fields_of
from phonotope_plugins.readers.grid import BYTES_PER_CELL
from phonotope_plugins.readers.text import read_utf8

_VALUE = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,{}%]+)|(%.*)""")
_NUMERIC = ("numeric", "real", "integer")


def read_arff(path: Path, options: Mapping[str, Any]) -> Table:
    """Numeric attributes are features. As in Weka, the last nominal one is the class."""
    text = read_utf8(path, MAX_TEXT_BYTES).decode()
    lines = _lines(text)
    names, kinds, defaults = [], [], []
    for _, line in lines:
        keyword, *words = _values(line)
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute" and len(words) > 1:
            names.append(words[0])
            kinds.append("nominal" if "{" in line else words[1].lower())
            defaults.append(words[1] if kinds[-1] == "nominal" else "0")
    if not names or "relational" in kinds:
        raise InputError(f"{path.name} must declare plain attributes, as `@attribute F1 numeric`.")
    require_table_size(path, text.count("\n"), len(names), BYTES_PER_CELL)
    rows, numbers = [], []
    for number, line in lines:
        rows.append(_row(line, defaults, f"{path.name}, line {number}"))
        numbers.append(number)
    if not rows:
        raise InputError(f"{path.name} has no rows after `@data`.")
    columns = [pl.Series(cells, dtype=pl.String) for cells in zip(*rows, strict=True)]
    fields = fields_of(
        unique_names(names), columns, "point", "point", lambda i: f"{path.name}, line {numbers[i]}"
    )
    for index, kind in enumerate(kinds):
        if kind not in _NUMERIC:
            fields[index] = replace(fields[index], numbers=None, fault="")
    if kinds[-1] == "nominal":
        fields[-1] = replace(fields[-1], role="label")
    return Table(
        name=path.name,
        folder=path.parent,
        fields=tuple(fields),
        count=len(rows),
        lines=np.array(numbers, np.int32),
    )


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold more than a comment."""
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    return ((number, line) for number, line in numbered if line and not line.startswith("%"))


def _values(line: str) -> list[str]:
    """The words and quoted texts before any comment. `?` is a missing value, and gives ""."""
    values = []
    for single, double, word, comment in _VALUE.findall(line):
        if not comment:
            values.append("" if word == "?" else word or re.sub(r"\\(.)", r"\1", single or double))
    return values or [""]


def _row(line: str, defaults: list[str], where: str) -> list[str]:
    """A row's cells. A sparse row, `{index value, ...}`, leaves out those that have the default."""
    values = _values(re.sub(r",\s*\{[^{}]*\}$", "", line))  # An instance weight may follow.
    if not line.startswith("{"):
        if len(values) != len(defaults):
            raise InputError(f"{where}: there are {len(values)} values, not {len(defaults)}.")
        return values
    row = list(defaults)
    if values == [""]:
        return row
    try:
        for index, value in zip(values[::2], values[1::2], strict=True):
            row[int(index)] = value
    except (ValueError, IndexError):
        raise InputError(f"{where} is not pairs of a column's number and its value.") from None
    return row
