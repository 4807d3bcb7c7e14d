"""Splits text into rows of cells, for tables and for lists of speakers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

Row = Sequence[str]
NumberedRow = tuple[int, Row]
"""The line on which a row starts, counted from 1, and its cells."""

HEAD_ROWS = 200
"""The rows from which the separator, the header and the kinds of columns are decided."""

MISSING = ["", "-", ".", "?", "--undefined--", "#N/A", "<NA>", "n/a", "N/A", "NA", "na", "NaN"]
MISSING += ["nan", "NAN", "NULL", "null", "None", "–", "—"]
"""What stands for a missing value in a column of numbers. Among labels, NA is a label."""

_SEPARATORS = "\t;|, "
"""In order of preference, since a comma or a space may also lie within cells."""
_MAX_LINES_IN_ROW = 50


def split_rows(text: bytes, separator: str, *, quoted: bool = True) -> Iterator[NumberedRow]:
    """The rows of UTF-8 text. A quotation mark that is not closed raises `csv.Error`."""
    lines: Any = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    quote = '"' if quoted else None
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    line = 1
    for row in reader:
        if reader.line_num > line + _MAX_LINES_IN_ROW:
            raise csv.Error(f"the one on line {line} is not closed")
        yield line, row
        line = reader.line_num + 1


def first_rows(rows: Iterable[NumberedRow]) -> list[NumberedRow]:
    """The first `HEAD_ROWS` that hold something."""
    return list(islice(((line, row) for line, row in rows if any(map(str.strip, row))), HEAD_ROWS))


def find_separator(text: bytes, *, quoted: bool = True) -> str:
    """The first separator that splits most rows into several cells."""
    for separator in _SEPARATORS:
        try:
            head = [row for _, row in first_rows(split_rows(text, separator, quoted=quoted))]
        except csv.Error:
            continue
        widths = Counter(map(len, head[len(head) // 2 :]))
        if 2 * sum(count for width, count in widths.items() if width > 1) > widths.total():
            if separator == "," and _is_one_column(head):
                return ";"
            return separator
    return ","


def _is_one_column(head: list[Row]) -> bool:
    """Whether the file is one heading above numbers with decimal commas."""
    pairs = (re.fullmatch(r"[+-]?\d+(,\d+)?", ",".join(row)) for row in head[1:])
    return len(head) > 1 and len(head[0]) == 1 and all(pairs)
