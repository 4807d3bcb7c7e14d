"""Writes CSV that a spreadsheet shows as it was meant. Every table goes through `write_blocks`."""

import codecs
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phonotope.base.arrays import Array

if TYPE_CHECKING:
    import polars as pl

Block = Mapping[str, Array]
"""Columns of equal length by name. Empty text, NaN and a negative integer are blank cells."""

# A lone sign (SAMPA's schwa is @) and a plain number are no formulas.
_FORMULA = re.compile(r"'*(?![+-][\d.]+(e[+-]?\d+)?$)\s*[=+\-@].", re.DOTALL)
_ROWS_AT_ONCE = 10_000


def as_text(cell: str) -> str:
    """With the apostrophe that keeps a spreadsheet from computing it, where it would."""
    return "'" + cell if _FORMULA.match(cell) else cell


def as_written(cell: str) -> str:
    """The inverse of `as_text`, so that SAMPA's `@U` is read back without an apostrophe."""
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    return cell


def as_frame(block: Block) -> "pl.DataFrame":
    """The block as a polars data frame, with null in its blank cells."""
    import polars as pl

    columns = []
    for name, values in block.items():
        if values.dtype.kind in "OU":
            series = pl.Series(name, values.tolist(), pl.String).replace("", None)
        elif values.dtype.kind == "f":
            series = pl.Series(name, values, nan_to_null=True)
        else:
            series = pl.Series(name, values).cast(pl.Int64)
            series = series.set(series < 0, None)
        columns.append(series)
    return pl.DataFrame(columns)


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    """Write a table of any length. Every block has the first one's columns."""
    import polars as pl

    only_ascii = True
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            frame = as_frame(block).rename(as_text)
            only_ascii &= "".join(frame.columns).isascii()
            for series in frame.select(pl.col(pl.String)):
                texts = series.drop_nulls().unique().to_list()
                only_ascii &= "".join(texts).isascii()
                guarded = {text: as_text(text) for text in texts if as_text(text) != text}
                if guarded:
                    frame = frame.with_columns(series.replace(guarded))
            frame.write_csv(file, include_header=index == 0, line_terminator="\r\n")
    if not only_ascii:
        _prepend_byte_order_mark(path)


def write_sheet(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """`write_blocks` for a header and rows of cells, of which None is blank."""
    write_blocks(path, _blocks_of(iter(rows)))


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with _2, _3 and so on added to repeated ones."""
    taken: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            taken[name] += 1
            free = f"{name}_{taken[name]}"
        taken[free] = 1
    return list(taken)


def _blocks_of(rows: Iterator[Iterable[Any]]) -> Iterator[Block]:
    names = unique_names(map(str, next(rows)))
    while True:
        batch = [list(map(_cell_text, row)) for row in islice(rows, _ROWS_AT_ONCE)]
        cells = np.array(batch, dtype=object).reshape(len(batch), len(names))
        yield dict(zip(names, cells.T, strict=True))
        if len(batch) < _ROWS_AT_ONCE:
            return


def _cell_text(cell: object) -> str:
    """A file's name may hold bytes that are not text."""
    if cell is None:
        return ""
    return str(cell).encode(errors="backslashreplace").decode()


def _prepend_byte_order_mark(path: Path) -> None:
    """Excel reads IPA only after one."""
    with path.open("r+b") as file, tempfile.TemporaryFile(dir=path.parent) as rest:
        shutil.copyfileobj(file, rest)
        file.seek(0)
        rest.seek(0)
        file.write(codecs.BOM_UTF8)
        shutil.copyfileobj(rest, file)
