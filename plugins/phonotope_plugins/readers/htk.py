"""HTK's label files and master label files, as chapter 6 of the HTK Book describes them."""

import re
from collections.abc import Sequence
from pathlib import Path

from phonotope.plugin import InputError, Span, Tier
from phonotope_plugins.readers.spans import (
    NUMBER,
    TIMED_LINE,
    label_text,
    line_spans,
    tier_of,
)

_TICKS_PER_SECOND = 1e7
_FIELD = re.compile(r'"((?:[^"\\]|\\.)*)"(?!\S)|(\S+)')
_ESCAPE = re.compile(r"""(?:\\[0-3][0-7]{2})+|\\(?P<character>['"\\])""")
_STATE = re.compile(r"s\d|\S+(\[\d\]|_s\d)")
_TRANSCRIPTION = re.compile(r"[ \t]*(\"[^\"]*\"|\S+)[ \t]*([-=]>.*)?")


def first_alternative(text: str) -> str:
    """The best of several transcriptions, which `///` separates."""
    if "///" in text:
        return re.split(r"(?m)^[ \t]*///", text, maxsplit=1)[0]
    return text


def htk_tiers(path: Path, spans: Sequence[Span]) -> dict[str, Tier]:
    """A tier for each level of `name [score] {name [score]}`, from times in units of 100 ns.

    A label of a higher level, such as a word, lasts until the next one on its level.
    """
    levels: list[list[Span]] = [[]]
    for start, end, text in spans:
        names = _names(text)
        levels += ([] for _ in range(len(names) - len(levels)))
        for index, level in enumerate(levels):
            if index < len(names):
                level.append((start, end, names[index]))
            elif level:
                level[-1] = (level[-1][0], max(end, level[-1][1]), level[-1][2])
    states = len(levels) > 1 and all(_STATE.fullmatch(label) for _, _, label in levels[0])
    names = [*(["states"] if states else []), "labels", "words"]
    names += (f"level {index + 1}" for index in range(len(names), len(levels)))
    return {
        name: tier_of(path, level, _TICKS_PER_SECOND)
        for name, level in zip(names, levels, strict=False)
    }


def read_mlf(path: Path) -> dict[str, dict[str, Tier]]:
    """The tiers of each recording that has timed labels, by the path that the file gives."""
    lines = label_text(path).split("\n")
    header = next((index for index, line in enumerate(lines) if "#!MLF!#" in line.upper()), None)
    if header is None:
        raise InputError(f"{path.name} does not start with #!MLF!#.")
    by_recording: dict[str, dict[str, Tier]] = {}
    name, first = "", 0

    def close(stop: int) -> None:
        text = first_alternative("\n".join(lines[first:stop]))
        if name and TIMED_LINE.search(text):
            by_recording.setdefault(name, htk_tiers(path, list(line_spans(path, text, first + 1))))

    for index, line in enumerate(lines[header + 1 :], header + 1):
        if name and line.strip() == ".":
            close(index)
            name = ""
        elif not name and line.strip() and not line.lstrip().startswith("#"):
            match = _TRANSCRIPTION.fullmatch(line)
            if match is None:
                raise InputError(f"Line {index + 1} of {path.name} should name a label file.")
            # With an arrow, the line sends HTK to another folder and no labels follow.
            name = "" if match[2] else match[1].strip('"')
            first = index + 1
    close(len(lines))
    return by_recording


def _names(text: str) -> list[str]:
    """The names on one line, without their scores. A number that follows a name is its score."""
    names: list[str] = []
    after_name = False
    for quoted, word in _FIELD.findall(text):
        after_name = not (after_name and re.fullmatch(NUMBER, word))
        if after_name:
            names.append(_ESCAPE.sub(_unescaped, word or quoted))
    return names or [""]


def _unescaped(escape: re.Match[str]) -> str:
    """HTK writes each byte outside ASCII as a backslash and three octal digits.

    It also puts a backslash before a backslash, and before a quote that would open a string. Any
    other backslash is kept, since SAMPA and Praat's trigraphs have them.
    """
    if escape["character"]:
        return escape["character"]
    raw = bytes(int(digits, 8) for digits in escape[0].split("\\")[1:])
    return raw.decode(errors="backslashreplace")
