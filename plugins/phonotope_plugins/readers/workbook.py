"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from phonotope.plugin import (
    MAX_TEXT_BYTES,
    InputError,
    Table,
    TableOptions,
    cell_text,
    parse_options,
    require_memory,
    require_unpacked_size,
)
from phonotope_plugins.readers.grid import table_of
from phonotope_plugins.readers.separated import NumberedRow


def read_workbook(path: Path, options: Mapping[str, Any]) -> Table:
    settings = parse_options(TableOptions, options)
    with suppress(zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_unpacked_size(size, path.name, "workbook", MAX_TEXT_BYTES)
        require_memory(3 * size, f"Reading {path.name}")
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in names
            if settings.sheet in ("", name)
        }
    except Exception as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from error
    if not sheets:
        raise InputError(f"{path.name} has no sheet {settings.sheet!r}, only {', '.join(names)}.")
    name = max(sheets, key=lambda name: _has_numbers(sheets[name]))
    table = table_of(path, list(_rows(sheets[name])), settings.decimal)
    if len(sheets) > 1:
        note = [f"The sheet {name!r} was read, of {len(names)}."]
    else:
        note = []
    return replace(table, sheet=name, notes=(*table.notes, *note))


def _has_numbers(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=200)
    return sum(any(type(cell) in (int, float) for cell in row) for row in rows) > 1


def _rows(sheet: Any) -> Iterator[NumberedRow]:
    for line, row in enumerate(sheet.to_python(), 1 + (sheet.start or (0,))[0]):
        yield line, [cell_text(cell) for cell in row]
