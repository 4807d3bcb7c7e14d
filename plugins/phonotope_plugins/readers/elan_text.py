"""ELAN's export as tab-delimited text.

A line holds a tier, perhaps a participant, the begin time, the end time, perhaps the duration, and
the annotation. Each time is repeated in every format that the user ticked: hh:mm:ss.ms, ss.ms or
milliseconds. With "separate column for each tier", a header names the times and then the tiers.
"""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.plugin import Floats, InputError, Span, Tier
from phonotope_plugins.readers.spans import parse_number, tier_of

_TIME = re.compile(r"(\d{1,9}:){0,2}\d{1,12}([.,]\d+)?")
_TIME_HEADING = re.compile(r"(begin time|end time|duration)\b.*", re.IGNORECASE)
_TOLERANCE = 0.0021
"""Seconds. ELAN rounds each time to a millisecond."""

_Rows = list[list[str]]


def elan_text_tiers(path: Path, text: str) -> dict[str, Tier]:
    """The tiers of such an export, and none for any other text."""
    rows = _cells(text)
    for index, row in enumerate(rows[:10]):
        if row[0].lower().startswith("begin time") and row[2:]:
            return _from_columns(path, row, rows[index + 1 :])
    first = next((index for index, row in enumerate(rows) if _is_annotation(row)), len(rows))
    if first == len(rows) or any(_TIME.fullmatch(row[0]) for row in rows[: first + 1]):
        return {}
    if any(_TIME.fullmatch(cell) for row in rows[:first] if row[3:] for cell in row[1:]):
        first = 0  # That is a damaged annotation, not a title.
    rows = rows[first:]
    for column in (2, 1):
        time_columns = _find_times(rows, column)
        if time_columns is not None:
            starts, ends, label = time_columns
            spans: dict[tuple[str, str], list[Span]] = defaultdict(list)
            for row, start, end in zip(rows, starts.tolist(), ends.tolist(), strict=True):
                speaker = row[1] if column == 2 else ""
                spans[row[0], speaker].append((start, end, _cell(row, label)))
            return {
                name: replace(tier_of(path, tier_spans), speaker=speaker)
                for (name, speaker), tier_spans in spans.items()
            }
    if all(map(_TIME.fullmatch, (row[0] for row in rows[1:]))) and rows[1:]:
        return {}  # `start end label` lines, of which the first is damaged.
    raise InputError(f"{path.name} looks like ELAN's text export, but a line lacks its times.")


def _cells(text: str) -> _Rows:
    """The lines that have several cells. A spreadsheet may have saved them with `;` or `,`."""
    lines = [line for line in text.split("\n") if line.strip("\t;, ")]
    if "\t" in text:
        return [[_unquoted(x.strip()) for x in line.split("\t")] for line in lines if "\t" in line]
    separator = ","
    if 2 * sum(";" in line for line in lines) > len(lines):
        separator = ";"
    try:
        rows = [next(csv.reader([line], delimiter=separator)) for line in lines]
    except csv.Error:
        return []
    return [[cell.strip() for cell in row] for row in rows if row[1:]]


def _is_annotation(row: list[str]) -> bool:
    return len(row) > 3 and any(all(map(_TIME.fullmatch, row[at : at + 2])) for at in (1, 2))


def _find_times(rows: _Rows, column: int) -> tuple[Floats, Floats, int] | None:
    """The starts and ends in seconds if they begin at `column`, and the annotations' column."""
    if _seconds(rows, column) is None:
        return None
    formats = 1
    while formats < 3 and _are_equal(rows, column, column + formats):
        formats += 1
    times = _seconds(rows, column, column + formats)
    if times is None or (times[1] < times[0]).any():
        return None
    label = column + 2 * formats
    with_duration = _seconds(rows, column + formats, label)
    # The duration is optional, and an annotation may be a number too.
    if with_duration is not None and np.allclose(
        with_duration[1], times[1] - times[0], 0, _TOLERANCE
    ):
        label += formats
    # Clock times where the annotations should be mean that the columns were misjudged.
    misjudged = all(":" in x and _TIME.fullmatch(x) for x in (_cell(row, label) for row in rows))
    if misjudged or not any(row[label:] for row in rows):
        return None
    return times[0], times[1], label


def _are_equal(rows: _Rows, first: int, second: int) -> bool:
    """Whether two columns give the same times in different formats."""
    one, other = _seconds(rows, first), _seconds(rows, second)
    return one is not None and other is not None and np.allclose(one, other, 0, _TOLERANCE)


def _seconds(rows: _Rows, *columns: int) -> Floats | None:
    """The (columns, rows) times of columns in one format; None unless every cell is a time."""
    cells = [[_cell(row, column) for row in rows] for column in columns]
    if not all(_TIME.fullmatch(cell) for column in cells for cell in column):
        return None
    per_second = 1
    if all(cell.isdigit() for column in cells for cell in column):
        per_second = 1000
    return np.array([[_clock(cell) / per_second for cell in column] for column in cells])


def _clock(cell: str) -> float:
    return sum(parse_number(part) * 60.0**power for power, part in enumerate(cell.split(":")[::-1]))


def _from_columns(path: Path, header: list[str], rows: _Rows) -> dict[str, Tier]:
    end = next((at for at, name in enumerate(header) if name.lower().startswith("end time")), None)
    if end is None or (times := _seconds(rows, 0, end)) is None:
        raise InputError(f"{path.name} needs a begin time and an end time on every line.")
    starts, ends = times.tolist()
    tiers = {}
    for column, name in enumerate(header):
        if name and not _TIME_HEADING.fullmatch(name) and name.lower() not in ("file", "file path"):
            spans = zip(starts, ends, (_cell(row, column) for row in rows), strict=True)
            tiers[name] = tier_of(path, (span for span in spans if span[2]))
    if not tiers:
        raise InputError(f"{path.name} has times, but no column of annotations.")
    return tiers


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    if quoted:
        return cell[1:-1].replace('""', '"')
    return cell
