"""Long tables as CSV, written block by block through polars."""

import codecs
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from phonotope.base.arrays import Array
from phonotope.base.spreadsheet import as_text

if TYPE_CHECKING:
    import polars as pl

Block = Mapping[str, Array]
"""Columns of equal length by name. Empty text, NaN and a negative integer are blank cells."""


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
    """Every block has the first one's columns. No text is left for a spreadsheet to compute."""
    import polars as pl

    only_ascii = True
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            frame = as_frame(block).rename(as_text)
            only_ascii &= "".join(frame.columns).isascii()
            for series in frame.select(pl.col(pl.String)):
                texts = series.drop_nulls().unique().to_list()
                only_ascii &= "".join(texts).isascii()
                if guarded := {text: as_text(text) for text in texts if as_text(text) != text}:
                    frame = frame.with_columns(series.replace(guarded))
            frame.write_csv(file, include_header=index == 0, line_terminator="\r\n")
    if not only_ascii:
        _prepend_byte_order_mark(path)


def _prepend_byte_order_mark(path: Path) -> None:
    """Excel reads IPA only after one."""
    with path.open("r+b") as file, tempfile.TemporaryFile(dir=path.parent) as rest:
        shutil.copyfileobj(file, rest)
        file.seek(0)
        rest.seek(0)
        file.write(codecs.BOM_UTF8)
        shutil.copyfileobj(rest, file)
