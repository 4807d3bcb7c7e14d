"""Praat's TextGrid, long or short.

As in Praat, only free-standing numbers, quoted texts and <flags> count; all else is comment.
"""

import re
from pathlib import Path

from phonotope.data.corpus import Tier
from phonotope.data.tables.table import unique_names
from phonotope.errors import InputError
from phonotope_plugins.readers.labels import label_text, tier_of

_TOKEN = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"'
    r"|![^\n]*"
    r"|(?<![^\s=])(?P<number>[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?)(?![^\s!])"
    r"|<(?P<flag>exists|absent)>"
)


class _Tokens:
    def __init__(self, path: Path) -> None:
        self._path, self._text = path, label_text(path)
        self._matches = (match for match in _TOKEN.finditer(self._text) if match.lastgroup)

    def take(self, kind: str) -> str:
        match = next(self._matches, None)
        if match is None:
            raise InputError(f"{self._path.name} is not a whole TextGrid: it ends too early.")
        if match.lastgroup != kind:
            line = self._text.count("\n", 0, match.start()) + 1
            raise InputError(f"Line {line} of {self._path.name} should hold a TextGrid's {kind}.")
        return match[kind]

    def text(self) -> str:
        return self.take("text").replace('""', '"')

    def number(self) -> float:
        return float(self.take("number"))

    def count(self) -> int:
        return int(min(max(self.number(), 0), len(self._text)))

    def expect_end(self) -> None:
        if next(self._matches, None) is not None:
            raise InputError(f"{self._path.name} holds more entries than its sizes say.")


def read_textgrid(path: Path, rate: int) -> dict[str, Tier]:
    """Every tier, with its empty intervals. A point is a span of no length."""
    with path.open("rb") as file:
        if file.read(12) == b"ooBinaryFile":
            raise InputError(f"{path.name} is binary. In Praat, use Save as text file.")
    tokens = _Tokens(path)
    if not tokens.text().startswith("ooTextFile") or tokens.text() != "TextGrid":
        raise InputError(f"{path.name} is not a TextGrid. In Praat, use Save as text file.")
    tokens.number(), tokens.number()
    names, tiers = [], []
    for _ in range(tokens.count() if tokens.take("flag") == "exists" else 0):
        intervals = tokens.text() == "IntervalTier"
        names.append(tokens.text())
        tokens.number(), tokens.number()
        spans = []
        for _ in range(tokens.count()):
            start = tokens.number()
            spans.append((start, tokens.number() if intervals else start, tokens.text()))
        tiers.append(tier_of(path, spans))
    tokens.expect_end()
    return dict(zip(unique_names(names), tiers, strict=True))
