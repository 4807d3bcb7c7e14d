"""Parquet and Arrow tables, in which pandas, polars and R save data frames."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from phonotope.plugin import Column, Field, InputError, Table, array_field, require_table_size


def read_arrow(path: Path, options: Mapping[str, Any]) -> Table:
    """Columns of numbers can be features, and all others are text. Lists are left out."""
    scan = pl.scan_parquet if path.suffix.lower() == ".parquet" else pl.scan_ipc
    try:
        # An open file, because polars would take the brackets in a name for a pattern.
        with path.open("rb") as file:
            lazy = scan(file)
            schema = lazy.collect_schema()
            require_table_size(path, lazy.select(pl.len()).collect().item(), len(schema))
            columns = [column for column in lazy.collect() if not column.dtype.is_nested()]
            fields = tuple(map(_field, columns))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path.name} cannot be read as a data frame: {error}") from error
    if not columns or not len(columns[0]):
        raise InputError(f"{path.name} has no rows.")
    return Table(name=path.name, folder=path.parent, fields=fields, count=len(columns[0]))


def _field(column: pl.Series) -> Field:
    if column.dtype.is_decimal():
        column = column.cast(pl.Float64)
    if column.dtype.is_numeric():
        return array_field(column.name, column.to_numpy())
    return Field(column.name, partial(Column.of, column.cast(pl.String).fill_null("")))
