"""Label files with one span to a line: TIMIT, HTK, xlabel and Audacity."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

import numpy as np

from phonotope.data.corpus import Tier
from phonotope.errors import InputError
from phonotope_plugins.readers.text import read_utf8

Span = tuple[float, float, str]

MAX_LABEL_BYTES = 200_000_000

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_TIMED = re.compile(rf'^[ \t]*"?{_NUMBER}"?[ \t]+"?{_NUMBER}"?(?!\S)', re.MULTILINE)
_TABBED = re.compile(rf'^ *"?{_NUMBER}"? *\t *"?{_NUMBER}"?(?!\S)', re.MULTILINE)
_FROM_A_SHEET = re.compile(
    rf'^(?:"{_NUMBER}"([\t;,])"{_NUMBER}"|{_NUMBER}(;){_NUMBER};|[\d.]+(,)\d+\.\d+,)', re.MULTILINE
)
"""Saved by a spreadsheet, with quotes or another separator."""
_SCORED = re.compile(rf"(\S+) +{_NUMBER}(?!\S)")
_ENDED = re.compile(rf"[^\t]*\t{_NUMBER}\t")
"""A span with a spoilt start, and so no title."""
_HTK_TICKS = 1e7
_MIN_HTK_END = 1e5
"""10 ms in HTK's units. As seconds it would be longer than any recording."""


def read_timit(path: Path, rate: int) -> dict[str, Tier]:
    """`start end label`, in samples."""
    name = "words" if path.suffix.lower() == ".wrd" else "phones"
    text = label_text(path)
    # Festival and EMU write xlabel files under these suffixes too.
    spans = _xlabel_spans(path, text)
    return {
        name: tier_of(path, _spans(path, text), rate) if spans is None else tier_of(path, spans)
    }


def read_lab(path: Path, rate: int) -> dict[str, Tier]:
    """xlabel's `end colour label` under a header, or HTK's `start end label [score]`."""
    text = label_text(path)
    spans = _xlabel_spans(path, text)
    if path.suffix.lower() == ".tone" and spans is not None:
        return {"tones": tier_of(path, [(end, end, label) for _, end, label in spans])}
    if spans is not None:
        return {"labels": tier_of(path, spans)}
    if not _TIMED.search(text):
        return {}  # A transcript, as aligners take.
    spans = list(_spans(path, text))
    if max((end for _, end, _ in spans), default=0) < _MIN_HTK_END:
        return {"labels": tier_of(path, spans)}
    unscored = ((start, end, _without_score(label)) for start, end, label in spans)
    return {"labels": tier_of(path, unscored, _HTK_TICKS)}


def read_audacity(path: Path, rate: int) -> dict[str, Tier]:
    """`start<tab>end<tab>label`, in seconds. Any other text file is taken for a transcript."""
    text = label_text(path)
    if found := _FROM_A_SHEET.search(text):
        rows = (
            csv.reader([line], delimiter=found[found.lastindex or 0]) for line in text.split("\n")
        )
        with suppress(csv.Error):
            text = "\n".join("\t".join(row) for each in rows for row in each)
    return {"labels": tier_of(path, _spans(path, text))} if _TABBED.search(text) else {}


def label_text(path: Path) -> str:
    return read_utf8(path, MAX_LABEL_BYTES).decode()


def tier_of(path: Path, spans: Iterable[Span], per_second: float = 1) -> Tier:
    ordered = sorted(spans, key=itemgetter(0))
    for start, end, label in ordered:
        if not -math.inf < start <= end < math.inf:
            raise InputError(f"In {path.name}, {label[:40]!r} runs from {start:g} to {end:g}.")
    starts, ends, labels = zip(*ordered, strict=True) if ordered else ((), (), ())
    return Tier(np.array(starts) / per_second, np.array(ends) / per_second, labels)


def _spans(path: Path, text: str, skip: int = 0) -> Iterator[Span]:
    """Two numbers and a label from each line. Titles may come before the first."""
    first = _TIMED.search(text)
    titles = text.count("\n", 0, first.start()) if first else 0
    for number, line in enumerate(text.split("\n")[skip:], skip + 1):
        words = line.split(None, 2)
        try:
            yield _number(words[0]), _number(words[1]), words[2].strip() if words[2:] else ""
        except (ValueError, IndexError):
            # Audacity puts a label's frequencies after a backslash; HTK may end with a full stop.
            comment = line.lstrip().startswith("#") and not _ENDED.match(line)
            if not words or words[0] in ("\\", ".") or comment:
                continue
            if number > titles or words[0][0].isdigit() or _ENDED.match(line):
                raise InputError(
                    f"Line {number} of {path.name} is not two numbers and a label: {line[:60]!r}"
                ) from None


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return float(word.strip('"').replace(",", "."))


def _xlabel_spans(path: Path, text: str) -> list[Span] | None:
    """None unless a line with only `#` closes a header."""
    mark = re.search(r"^[ \t]*#[ \t]*$", text, re.MULTILINE) if "#" in text else None
    if mark is None or _TIMED.search(text, 0, mark.start()):
        return None
    marks = list(_spans(path, text, skip=text.count("\n", 0, mark.start()) + 1))
    starts = [0.0, *(end for end, _, _ in marks)]
    return [(start, end, label) for start, (end, _, label) in zip(starts, marks, strict=False)]


def _without_score(label: str) -> str:
    match = _SCORED.match(label)
    return match[1] if match else label
