"""Columns of cells as written, turned into numbers where they hold them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from phonotope.plugin import Column, Field, narrowed

MISSING = ["", "-", ".", "?", "--undefined--", "#N/A", "<NA>", "n/a", "N/A", "NA", "na", "NaN"]
MISSING += ["nan", "NAN", "NULL", "null", "None", "–", "—"]
"""What stands for a missing value in a column of numbers. Among labels, NA is a label."""

_THOUSANDS = r"^[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?$"
_DATE = r"^\d+\.\d\d?\.\d+$"
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}
"""The decimal mark and the mark of thousands."""


def text_column(cells: pl.Series) -> Column:
    cells = cells.fill_null("").str.strip_chars().str.normalize("NFC")
    names = tuple(sorted(set(cells.unique()) - {""}))
    codes = cells.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
    return Column(codes.to_numpy(), names)


def fields_of(
    names: Sequence[str],
    columns: Sequence[pl.Series],
    decimal: str,
    usual: str,
    where: Callable[[int], str],
) -> list[Field]:
    """A Field for each column of cells.

    `usual` is the decimal mark that goes with the file's separator. `where` gives the file and line
    of a row, for messages.
    """
    plain = [_plain(cells) for cells in columns]
    doubt = ""
    if decimal == "auto":
        decimal, doubt = _decimal_mark(plain, usual)
    fields = []
    for name, cells, cleaned in zip(names, columns, plain, strict=True):
        numbers = _numbers(cleaned, decimal)
        wrong, right = (
            numbers.is_null() & cleaned.is_not_null(),
            len(numbers) - numbers.null_count(),
        )
        fault = ""
        if wrong.any():
            row = wrong.arg_true()[0]
            fault = f"{where(row)}: {cells[row][:40]!r} in the column {name!r} is not a number."
        elif doubt and (odd := cleaned.str.contains(doubt)).any():
            row = odd.arg_true()[0]
            fault = (
                f"{where(row)}: {cells[row]!r} in the column {name!r} could have a decimal mark "
                "or a mark of thousands. Set the option decimal to point or comma."
            )
        # Numbers with the other mark, or with a unit, must not pass for a column of text.
        odd_numbers = cleaned.str.contains(r"^[+-]?\d+[.,][\d.,]+ ?%?$") & ~cleaned.str.contains(
            _DATE
        )
        numeric = right >= wrong.sum() or odd_numbers.all()
        values = narrowed(numbers.to_numpy()) if numeric else None
        texts = partial(text_column, cells)
        fields.append(Field(name, texts, values, fault if numeric else ""))
    return fields


def _plain(cells: pl.Series) -> pl.Series:
    """Null where missing; without the spaces and signs that typesetting puts in numbers."""
    cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
    cells = cells.str.replace_all(r"(\d)[\s'’](\d{3})\b", "${1}${2}")
    return cells.set(cells.is_in(MISSING).fill_null(False), None)


def _numbers(cells: pl.Series, decimal: str) -> pl.Series:
    mark, thousands = _MARKS[decimal]
    grouped = cells.str.contains(_THOUSANDS.format(thousands, mark)).fill_null(False)
    if grouped.any():
        cells = cells.str.replace_all(thousands, "").zip_with(grouped, cells)
    if decimal == "comma":
        cells = cells.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def _decimal_mark(columns: Sequence[pl.Series], usual: str) -> tuple[str, str]:
    """The mark, and a pattern for the cells that leave it in doubt."""
    votes = dict.fromkeys(_MARKS, 0)
    for name, (mark, other) in _MARKS.items():
        for cells in columns:
            marked = cells.str.contains(rf"^[+-]?(\d|{other})*{mark}\d+([eE][+-]?\d+)?$")
            votes[name] += int((marked & ~cells.str.contains(_THOUSANDS.format(mark, other))).sum())
    if any(votes.values()):
        return max(votes, key=votes.__getitem__), ""
    if usual == "point":
        return "point", r"^[^.]*,[^.]*$"
    # Only 2.423 beside 630 suggests thousands.
    mixed = (np.all([c.str.contains(p).any() for p in (r"\d\.\d", r"^\d{3}$")]) for c in columns)
    if any(mixed):
        return "point", r"\."
    return (
        "comma" if any(c.str.contains(r"^[+-]?\d+,\d+$").any() for c in columns) else "point"
    ), ""
