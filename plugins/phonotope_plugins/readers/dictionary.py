"""Pronunciation dictionaries in the format of the Montreal Forced Aligner."""

import csv
import re
from pathlib import Path

from phonotope.plugin import InputError, clean_label
from phonotope_plugins.readers.spans import label_text

_PROBABILITY = re.compile(r"\d+[.,]\d*([eE]-?\d+)?|[01]")
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_COMMENT = re.compile(r"^(;;;|# ).*|\s# .*")
_FIRST_CELL = re.compile(r'("[^"]+"|[^\s",;]+)([\t,;])')
_HEADING = re.compile(r"(phone|pronunciation|transcription)s?", re.IGNORECASE)


def read_dictionary(path: Path) -> list[tuple[str, tuple[str, ...]]]:
    """A word and its phones from each line. A word may have several lines.

    Up to four probabilities may stand before the phones, and are ignored. CMUdict's `word(2)` and
    its comments are understood, and so are two columns that a spreadsheet has saved.
    """
    lines = [_COMMENT.sub("", line.strip()) for line in label_text(path).split("\n")]
    separator = _separator(lines)
    entries = []
    for number, line in enumerate(lines, 1):
        if separator in ",;" or (line.startswith('"') and line.endswith('"')):
            line = " ".join(next(csv.reader([line], delimiter=separator), []))
        fields = [clean_label(field) for field in line.split()]
        if not fields or (len(fields) == 2 and _HEADING.fullmatch(fields[1])):
            continue
        word, *phones = fields
        while len(phones) > 1 and _PROBABILITY.fullmatch(phones[0]):
            del phones[0]
        if not phones:
            raise InputError(
                f"Line {number} of {path.name} has the word {word[:40]!r} but no phones. Write a "
                "word, then a tab, then its phones with spaces between them."
            )
        entries.append((_VARIANT_NUMBER.sub("", word), tuple(phones)))
    return entries


def _separator(lines: list[str]) -> str:
    """A comma or a semicolon if one follows the word on most lines, and otherwise a tab."""
    filled = [line for line in lines if line.strip(",;")]
    separators = [match[2] for match in map(_FIRST_CELL.match, filled) if match]
    for separator in ",;":
        if 2 * separators.count(separator) > len(filled):
            return separator
    return "\t"
