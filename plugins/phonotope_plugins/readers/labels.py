"""Label files with one span to a line: TIMIT, xlabel, Buckeye, `.lab` and `.txt`."""

import csv
import re
from contextlib import suppress
from pathlib import Path

from phonotope.plugin import Span, Tier
from phonotope_plugins.readers.elan_text import elan_text_tiers
from phonotope_plugins.readers.htk import first_alternative, htk_tiers
from phonotope_plugins.readers.spans import (
    NUMBER,
    TIMED_LINE,
    label_text,
    line_spans,
    tier_of,
)

_TABBED = re.compile(rf'^ *"?{NUMBER}"? *\t *"?{NUMBER}"?(?!\S)', re.MULTILINE)
_FROM_A_SHEET = re.compile(
    rf'^(?:"{NUMBER}"([\t;,])"{NUMBER}"|{NUMBER}(;){NUMBER};|[\d.]+(,)\d+\.\d+,)', re.MULTILINE
)
"""Saved by a spreadsheet, with quotes or another separator."""
_MIN_HTK_END = 1e5
"""10 ms in HTK's units. As seconds it would be longer than any recording."""


def read_timit(path: Path, rate: int) -> dict[str, Tier]:
    """`start end label`, in samples at `rate` Hz."""
    name = "words" if path.suffix.lower() == ".wrd" else "phones"
    text = label_text(path)
    # Festival and EMU write xlabel files under these suffixes too.
    spans = _xlabel_spans(path, text)
    if spans is not None:
        return {name: tier_of(path, spans)}
    return {name: tier_of(path, line_spans(path, text), rate)}


def read_lab(path: Path, rate: int) -> dict[str, Tier]:
    """xlabel's `end colour label` under a header, or `start end label` in seconds or as in HTK."""
    text = label_text(path)
    spans = _xlabel_spans(path, text)
    if spans is None:
        if not TIMED_LINE.search(text):
            return {}  # A transcript, as aligners take.
        spans = list(line_spans(path, first_alternative(text)))
        if max((end for _, end, _ in spans), default=0) >= _MIN_HTK_END:
            return htk_tiers(path, spans)
    elif path.suffix.lower() == ".tone":
        return {"tones": tier_of(path, [(end, end, label) for _, end, label in spans])}
    return {"labels": tier_of(path, spans)}


def read_buckeye(path: Path, rate: int) -> dict[str, Tier]:
    """xlabel files in which a semicolon follows the label, before pronunciations and remarks."""
    name = path.suffix.lower().removeprefix(".")
    spans = _xlabel_spans(path, label_text(path))
    if spans is None:
        tiers = read_lab(path, rate)
        return {name: tiers["labels"]} if tiers else {}
    return {name: tier_of(path, ((a, b, text.partition(";")[0].strip()) for a, b, text in spans))}


def read_text_labels(path: Path, rate: int) -> dict[str, Tier]:
    """ELAN's text export, or `start end label` in seconds as Audacity writes it.

    Any other text is taken for a transcript, and gives no tiers.
    """
    text = label_text(path)
    tiers = elan_text_tiers(path, text)
    if tiers:
        return tiers
    sheet_mark = _FROM_A_SHEET.search(text)
    if sheet_mark:
        rows = (
            csv.reader([line], delimiter=sheet_mark[sheet_mark.lastindex or 0])
            for line in text.split("\n")
        )
        with suppress(csv.Error):
            text = "\n".join("\t".join(row) for split_rows in rows for row in split_rows)
    if _TABBED.search(text) or _is_spaced(text):
        return {"labels": tier_of(path, line_spans(path, text))}
    return {}


def _is_spaced(text: str) -> bool:
    """Whether most lines are two times and a label, with spaces between them."""
    lines = [line.split(None, 2) for line in text.split("\n") if line.strip()]
    timed = [words for words in lines if words[2:] and TIMED_LINE.match(" ".join(words))]
    # A transcript may start with numbers too. TIMIT's start with their length in samples.
    transcript = len(timed) == 1 and (timed[0][0] + timed[0][1]).isdigit()
    return 2 * len(timed) >= max(1, len(lines)) and not transcript


def _xlabel_spans(path: Path, text: str) -> list[Span] | None:
    """None unless a line with only `#` closes a header."""
    mark = re.search(r"^[ \t]*#[ \t]*$", text, re.MULTILINE) if "#" in text else None
    if mark is None or TIMED_LINE.search(text, 0, mark.start()):
        return None
    marks = list(line_spans(path, text[mark.end() :], text.count("\n", 0, mark.end()) + 1))
    starts = [0.0, *(end for end, _, _ in marks)]
    return [(start, end, label) for start, (end, _, label) in zip(starts, marks, strict=False)]
