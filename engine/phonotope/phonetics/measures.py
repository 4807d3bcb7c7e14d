"""Recognises pitch, formants and intensity among the names of columns."""

import re
from collections.abc import Sequence

PITCH = "f0"
CEILING = "ceiling"
FORMANT_DETAILS = ("b1", "b2", "b3", CEILING)
"""The columns that say how the formants were found: their bandwidths, and the ceiling."""
OF_FORMANT_ANALYSIS = ("f1", "f2", "f3", *FORMANT_DETAILS)
"""The columns that depend on the formant ceiling."""

_MEASURE = re.compile(r"(?P<measure>f[0-5]|intensity)(?P<suffix>[._ (@].*)?", re.IGNORECASE)
_POINT = re.compile(r"[._ (@]+(?P<number>\d+(\.\d+)?)[% )]*")


def measure_of(column: str) -> str | None:
    """Such as "f1" for the columns "f1", "f1_3", "F1 (Hz)" and "F1@20%"; None for any other."""
    match = _MEASURE.fullmatch(column)
    if match is None:
        return None
    return match["measure"].lower()


def has_measures(columns: Sequence[str]) -> bool:
    """Whether there are pitch or formants among the columns, and not just features f1, f2, … f9."""
    measures = set(map(measure_of, columns))
    return bool(measures & {PITCH, "f1"}) and "f7" not in map(str.lower, columns)


def contour_columns(columns: Sequence[str], measure: str) -> list[int]:
    """The indices of a measure's numbered points, such as f1_1 and f1_2, in order of time.

    The list is empty unless there are at least two.
    """
    numbered = []
    for index, column in enumerate(columns):
        if measure_of(column) == measure:
            point = _POINT.fullmatch(column[len(measure) :])
            if point is not None:
                numbered.append((float(point["number"]), index))
    if len(numbered) < 2:
        return []
    return [index for _, index in sorted(numbered)]
