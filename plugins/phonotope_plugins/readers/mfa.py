"""The CSV and JSON files that the Montreal Forced Aligner writes in place of TextGrids.

Any other file with such a suffix gives no tiers, since a corpus holds many tables and settings.
"""

import csv
import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from phonotope.plugin import InputError, Span, Tier, clean_label, unique_names
from phonotope_plugins.readers.spans import label_text, parse_number, tier_of

_COLUMNS = "begin", "end", "label", "type", "speaker"
_HEADER = re.compile(r"^(?=[^\n]*\bbegin\b)(?=[^\n]*\blabel\b)[^\n]*\btype\b[^\n]*", re.I | re.M)


def read_mfa_csv(path: Path, rate: int) -> dict[str, Tier]:
    """The columns Begin, End, Label, Type and Speaker. Type names the tier."""
    text = label_text(path)
    header = _HEADER.search(text)
    if header is None:
        return {}
    rows = csv.reader(
        text[header.start() :].split("\n"), delimiter=max(",;\t|", key=header[0].count)
    )
    spans: dict[tuple[str, str], list[Span]] = defaultdict(list)
    spellings: dict[str, tuple[str, str]] = {}  # A spreadsheet may have changed a letter's case.
    try:
        names = [name.strip().lower() for name in next(rows)]
        if not set(_COLUMNS[:4]) <= set(names):
            return {}
        for row in rows:
            cells = dict(zip(names, map(str.strip, row), strict=False))
            begin, end, label, kind, speaker = (cells.get(name, "") for name in _COLUMNS)
            if end or kind:  # Else it is an empty line or a footnote.
                folded = clean_label(f"{speaker} - {kind}").casefold()
                owner = spellings.setdefault(folded, (speaker, kind))
                spans[owner].append((parse_number(begin), parse_number(end), label))
    except (ValueError, csv.Error):
        line = text.count("\n", 0, header.start()) + rows.line_num
        raise InputError(f"Line {line} of {path.name} lacks a begin time or an end time.") from None
    # As in the aligner's TextGrids, tiers are named after speakers only where there are several.
    if len({speaker for speaker, _ in spans}) == 1:
        return {kind: tier_of(path, tier) for (_, kind), tier in spans.items()}
    return {
        f"{speaker} - {kind}": replace(tier_of(path, tier), speaker=speaker)
        for (speaker, kind), tier in spans.items()
    }


def read_mfa_json(path: Path, rate: int) -> dict[str, Tier]:
    """`{"tiers": {NAME: {"entries": [[start, end, label], ...]}}}`, or praatio's list of tiers."""
    text = label_text(path)
    if '"tiers"' not in text or '"entries"' not in text:
        return {}
    try:
        tiers = json.loads(text)["tiers"]
        if isinstance(tiers, dict):
            named = list(tiers.items())
        else:
            named = [(x["name"], x) for x in tiers]
        names = unique_names(str(name) for name, _ in named)
        return {name: _tier(path, tier) for name, (_, tier) in zip(names, named, strict=True)}
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError) as error:
        raise InputError(f"{path.name} is not a whole file of tiers: {error}.") from error


def _tier(path: Path, tier: Any) -> Tier:
    """A point is a time and a label."""
    entries = tier["entries"]
    spans = [(float(entry[0]), float(entry[-2]), str(entry[-1])) for entry in entries]
    points = bool(entries) and all(len(entry) == 2 for entry in entries)
    return replace(tier_of(path, spans), points=points)
