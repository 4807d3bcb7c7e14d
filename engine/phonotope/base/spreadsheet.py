"""CSV that a spreadsheet shows as it was meant."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# A lone sign (SAMPA's schwa is @) and a plain number are no formulas.
_FORMULA = re.compile(r"(?![+-][\d.]+$)\s*[=+\-@].", re.DOTALL)


def as_text(cell: str) -> str:
    """With the apostrophe that keeps a spreadsheet from computing it, where it would."""
    return "'" + cell if _FORMULA.match(cell) else cell


def write_sheet(path: Path, rows: Iterable[Iterable[Any]], *, texts: Iterable[str] = ()) -> None:
    """`texts` are the names that will occur: Excel reads IPA only after a byte-order mark."""
    encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(
            [as_text(cell) if type(cell) is str else cell for cell in row] for row in rows
        )
