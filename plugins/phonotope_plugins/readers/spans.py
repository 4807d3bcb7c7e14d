"""What the readers of label files share: timed spans from lines of text, and tiers from spans."""

import math
import re
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path

import numpy as np

from phonotope.plugin import InputError, Span, Tier
from phonotope_plugins.readers.text import read_utf8

MAX_LABEL_BYTES = 200_000_000

NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
TIMED_LINE = re.compile(rf'^[ \t]*"?{NUMBER}"?[ \t]+"?{NUMBER}"?(?!\S)', re.MULTILINE)
_BAD_START = re.compile(rf"[^\t]*\t{NUMBER}\t")
"""A line with an end time but no valid start. It is a damaged span, not a title."""


def label_text(path: Path) -> str:
    return read_utf8(path, MAX_LABEL_BYTES).decode()


def parse_number(word: str) -> float:
    """With a decimal point or comma, perhaps in quotes. Raises ValueError for anything else."""
    try:
        return float(word)
    except ValueError:
        return float(word.strip('"').replace(",", "."))


def tier_of(path: Path, spans: Iterable[Span], per_second: float = 1) -> Tier:
    """A tier in seconds, from spans whose times count `per_second` units to the second."""
    ordered = sorted(spans, key=itemgetter(0))
    for start, end, label in ordered:
        if not -math.inf < start <= end < math.inf:
            raise InputError(f"In {path.name}, {label[:40]!r} runs from {start:g} to {end:g}.")
    if ordered:
        starts, ends, labels = zip(*ordered, strict=True)
    else:
        starts, ends, labels = ((), (), ())
    return Tier(np.array(starts) / per_second, np.array(ends) / per_second, labels)


def line_spans(path: Path, text: str, first_line: int = 1) -> Iterator[Span]:
    """Two numbers and a label from each line, after any titles.

    `text` starts at `first_line` of its file.
    """
    first = TIMED_LINE.search(text)
    titles = text.count("\n", 0, first.start()) if first else 0
    for index, line in enumerate(text.split("\n")):
        words = line.split(None, 2)
        try:
            label = words[2].strip() if words[2:] else ""
            yield parse_number(words[0]), parse_number(words[1]), label
        except (ValueError, IndexError):
            # Audacity puts a label's frequencies after a backslash; HTK may end with a full stop.
            comment = line.lstrip().startswith("#") and not _BAD_START.match(line)
            if not words or words[0] in ("\\", ".") or comment:
                continue
            if index >= titles or words[0][0].isdigit() or _BAD_START.match(line):
                raise InputError(
                    f"Line {first_line + index} of {path.name} is not two numbers and a label: "
                    f"{line[:60]!r}"
                ) from None
