"""Columns of cells as written, turned into numbers where they hold them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from phonotope.plugin import Column, Field, Floats, as_written, narrowed, sample_evenly
from phonotope_plugins.readers.separated import MISSING

_THOUSANDS = r"^[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?$"
_DATE = r"^\d+\.\d\d?\.\d+$"
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}
"""The decimal mark and the mark of thousands."""
_MARKED_NUMBER = r"^[+-]?\d+[.,][\d.,]+ ?%?$"
_SAMPLE_ROWS = 2000


def text_column(cells: pl.Series) -> Column:
    cells = cells.fill_null("").str.strip_chars().str.normalize("NFC")
    names = tuple(sorted(set(cells.unique()) - {""}))
    codes = cells.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
    column = Column(codes.to_numpy(), names)
    guarded = {name: as_written(name) for name in names if name.startswith("'")}
    if guarded:
        return column.renamed(guarded)
    return column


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
    samples = [_sample(cells) for cells in columns]
    doubt = ""
    if decimal == "auto":
        decimal, doubt = _decimal_mark(samples, usual)
    fields = []
    for name, cells, sample in zip(names, columns, samples, strict=True):
        texts = partial(text_column, cells)
        if len(cells) > _SAMPLE_ROWS and _is_all_text(sample, decimal):
            fields.append(Field(name, texts))
        else:
            fields.append(Field(name, texts, *_column_numbers(name, cells, decimal, doubt, where)))
    return fields


def _sample(cells: pl.Series) -> pl.Series:
    """Cells from all parts of a long column, as from `_plain`."""
    if len(cells) > _SAMPLE_ROWS:
        cells = cells.gather(sample_evenly(len(cells), _SAMPLE_ROWS))
    return _plain(cells)


def _is_all_text(sample: pl.Series, decimal: str) -> bool:
    present = sample.drop_nulls()
    has_number = _numbers(present, decimal).is_not_null() | present.str.contains(_MARKED_NUMBER)
    return len(present) > _SAMPLE_ROWS // 10 and not has_number.any()


def _column_numbers(
    name: str, cells: pl.Series, decimal: str, doubt: str, where: Callable[[int], str]
) -> tuple[Floats | None, str]:
    """A column's numbers, or None if it holds text; and why they cannot be trusted, if so."""
    values = np.full(len(cells), np.nan)
    if decimal == "point" and doubt != r"\.":
        values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    # Only the cells that are not plain numbers take the slow way, through regular expressions.
    rows = np.flatnonzero(np.isnan(values))
    if not len(rows):
        return narrowed(values), ""
    cleaned = _plain(cells.gather(rows))
    numbers = _numbers(cleaned, decimal)
    values[rows] = numbers.to_numpy()
    wrong = numbers.is_null() & cleaned.is_not_null()
    # Numbers with the other mark, or with a unit, must not pass for a column of text.
    marked = cleaned.str.contains(_MARKED_NUMBER) & ~cleaned.str.contains(_DATE)
    if np.count_nonzero(~np.isnan(values)) < wrong.sum() and not marked.all():
        return None, ""
    faulty = wrong
    problem = "is not a number."
    if doubt and not wrong.any():
        faulty = cleaned.str.contains(doubt)
        problem = (
            "could have a decimal mark or a mark of thousands. Set the option decimal to point or "
            "comma."
        )
    if not faulty.any():
        return narrowed(values), ""
    row = int(rows[faulty.arg_true()[0]])
    return narrowed(values), f"{where(row)}: {cells[row][:40]!r} in the column {name!r} {problem}"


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
