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
_LONG_WORD = re.compile(r"[A-Za-z]{5,}[:.]?|IPA")
"""No phone is written so. Before the first entry, it marks a title or the headings of columns."""


def read_dictionary(path: Path) -> list[tuple[str, tuple[str, ...]]]:
    """A word and its phones from each line. A word may have several lines.

    Up to four probabilities may stand before the phones, and are ignored. CMUdict's `word(2)` and
    its comments are understood, and so are two columns that a spreadsheet has saved.
    """
    lines = [_COMMENT.sub("", line.strip()) for line in label_text(path).split("\n")]
    separator = _separator(lines)
    rows = [_cells(line, separator) for line in lines]
    # Where spaces divide the phones, any later cell is a remark.
    has_phone_column = any(" " in cells[1] for cells in rows if len(cells) > 1)
    entries: list[tuple[str, tuple[str, ...]]] = []
    for number, cells in enumerate(rows, 1):
        fields = clean_label(" ".join(cells[:2] if has_phone_column else cells)).split()
        if not fields:
            continue
        word, *phones = fields
        while len(phones) > 1 and _PROBABILITY.fullmatch(phones[0]):
            del phones[0]
        is_title = not entries and any(map(_LONG_WORD.fullmatch, phones or [word]))
        if is_title and any(rows[number:]) and (phones or has_phone_column):
            continue
        if not phones:
            raise InputError(
                f"Line {number} of {path.name} has the word {word[:40]!r} but no phones. Write a "
                "word, then a tab, then its phones with spaces between them."
            )
        entries.append((_VARIANT_NUMBER.sub("", word), tuple(phones)))
    return entries


def _cells(line: str, separator: str) -> list[str]:
    """The cells of a line that are neither empty nor probabilities."""
    cells = line.split(separator)
    # In SAMPA a quotation mark stands for stress, so it quotes only where it ends a cell too.
    if any(len(cell) > 1 and cell.endswith('"') for cell in cells):
        cells = next(csv.reader([line], delimiter=separator))
    cells = [cell.strip() for cell in cells if cell.strip()]
    while len(cells) > 2 and _PROBABILITY.fullmatch(cells[1]):
        del cells[1]
    return cells


def _separator(lines: list[str]) -> str:
    """A comma or a semicolon if one follows the word on most lines, and otherwise a tab."""
    filled = [line for line in lines if line.strip(",;")]
    separators = [match[2] for match in map(_FIRST_CELL.match, filled) if match]
    for separator in ",;":
        if 2 * separators.count(separator) > len(filled):
            return separator
    return "\t"
