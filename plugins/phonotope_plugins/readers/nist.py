"""NIST's CTM and RTTM files, each of which may label many recordings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from phonotope.plugin import InputError, Span, Tier
from phonotope_plugins.readers.spans import label_text, parse_number, tier_of

_RTTM_TIERS = {"SPEAKER": ("speaker", 7), "LEXEME": ("words", 5)}
"""For each type of line that is read, its tier and the index of the field with the label."""


def read_ctm(path: Path) -> dict[str, dict[str, Tier]]:
    """`recording channel start duration label [confidence]`, in seconds, by recording.

    Of alternatives, the first is kept. Several channels are several speakers.
    """
    spans: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    skipping = False
    for number, words in _lines(path):
        label = words[4] if words[4:] else ""
        if label.upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            skipping = label.upper() == "<ALT>"
        elif not skipping and (times := _times(path, number, words, 2, 5, titles=not spans)):
            spans[words[0]][words[1]].append((*times, label))
    return {name: _by_channel(path, name, channels) for name, channels in spans.items()}


def read_rttm(path: Path) -> dict[str, dict[str, Tier]]:
    """`type recording channel start duration word subtype speaker ...`, by recording."""
    spans: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for number, words in _lines(path):
        if words[0].upper() in _RTTM_TIERS:
            tier, field = _RTTM_TIERS[words[0].upper()]
            times = _times(path, number, words, 3, field + 1, titles=False)
            if times:
                spans[words[1]][tier].append((*times, words[field]))
    return {
        name: {tier: tier_of(path, tier_spans) for tier, tier_spans in tiers.items()}
        for name, tiers in spans.items()
    }


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(label_text(path).split("\n"), 1):
        if (words := line.split()) and not words[0].startswith((";;", "#")):
            yield number, words


def _times(
    path: Path, number: int, words: list[str], index: int, count: int, *, titles: bool
) -> tuple[float, float] | None:
    """The start and end, from a start at `index` and a duration, on a line of `count` fields.

    None for a title, where `titles` may still come.
    """
    try:
        start, duration = map(parse_number, words[index : index + 2])
    except ValueError:
        if titles and not any(re.fullmatch(r"\d+[.,]\d+", word) for word in words):
            return None
    else:
        if len(words) >= count:
            return start, round(start + duration, 9)
    raise InputError(f"Line {number} of {path.name} lacks a start, a duration or a label.")


def _by_channel(path: Path, recording: str, channels: dict[str, list[Span]]) -> dict[str, Tier]:
    if len(channels) == 1:
        return {"labels": tier_of(path, next(iter(channels.values())))}
    return {
        f"{recording}-{key} - labels": replace(tier_of(path, spans), speaker=f"{recording}-{key}")
        for key, spans in channels.items()
    }
