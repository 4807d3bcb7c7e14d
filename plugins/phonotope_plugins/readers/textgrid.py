"""Praat's TextGrid: long, short, chronological or binary."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.plugin import InputError, Span, Tier, from_trigraphs, unique_names
from phonotope_plugins.readers.model_marks import is_mark, model_tiers
from phonotope_plugins.readers.praat_file import BINARY_MARK, BinaryValues, TextValues, Values
from phonotope_plugins.readers.spans import MAX_LABEL_BYTES, label_text, tier_of
from phonotope_plugins.readers.text import read_limited

_RawTier = tuple[str, bool, list[Span]]
"""The name, whether it holds points, and the spans."""

_TRANSCRIBER_TIERS = {"quasi-phonemes", "focused", "merged", "spelling", "phones"}
_FRAME_SECONDS = 0.01


def read_textgrid(path: Path, rate: int) -> dict[str, Tier]:
    """Every tier, with its empty intervals. A point is a span of no length."""
    values: Values
    if is_binary(path):
        values = BinaryValues(path, read_limited(path, MAX_LABEL_BYTES))
    else:
        values = TextValues(path, label_text(path))
    chronological = read_heading(path, values)
    values.number(), values.number()
    if chronological:
        raw = _chronological_tiers(path, values)
    else:
        raw = _tiers(values)
    if not values.at_end():
        raise InputError(f"{path.name} holds more entries than its sizes say.")
    names = unique_names(from_trigraphs(name) for name, _, _ in raw)
    tiers = {
        name: replace(tier_of(path, spans), points=points)
        for name, (_, points, spans) in zip(names, raw, strict=True)
    }
    marks = [tiers.pop(name) for name in names if is_mark(name, tiers[name].labels)]
    texts = " ".join(text for tier in marks for text in tier.labels)
    if marks:
        by_model = model_tiers(texts, {name: tier.spans() for name, tier in tiers.items()})
    else:
        by_model = _unmarked_model_tiers(tiers)
    return {
        name: replace(tier, origin="model") if name in by_model else tier
        for name, tier in tiers.items()
    }


def is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(BINARY_MARK)) == BINARY_MARK


def read_heading(path: Path, values: Values) -> bool:
    """Take the values that say what kind of file it is. Returns whether it is chronological."""
    if isinstance(values, BinaryValues):
        kind = "ootextfile"
    else:
        kind = values.text().lower()
    chronological = kind.startswith("praat chronological textgrid")
    if chronological or (
        kind.startswith("ootextfile") and values.class_name().lower() == "textgrid"
    ):
        return chronological
    raise InputError(f"{path.name} is not a TextGrid. In Praat, save one TextGrid as a text file.")


def _tiers(values: Values) -> list[_RawTier]:
    tiers = []
    for _ in range(values.count() if values.exists() else 0):
        name, points, spans = _tier_heading(values)
        spans += (_span(values, points) for _ in range(values.count()))
        tiers.append((name, points, spans))
    return tiers


def _chronological_tiers(path: Path, values: Values) -> list[_RawTier]:
    """All headings come first. Each span then starts with the number of its tier."""
    tiers = [_tier_heading(values) for _ in range(values.count())]
    while not values.at_end():
        if not 1 <= (number := values.count()) <= len(tiers):
            raise InputError(f"{path.name} has a label for tier {number}, of {len(tiers)} tiers.")
        _, points, spans = tiers[number - 1]
        spans.append(_span(values, points))
    return tiers


def _tier_heading(values: Values) -> _RawTier:
    points = values.class_name().lower() != "intervaltier"
    name = values.text()
    values.number(), values.number()
    return name, points, []


def _span(values: Values, point: bool) -> Span:
    start = values.number()
    return start, start if point else values.number(), from_trigraphs(values.text())


def _unmarked_model_tiers(tiers: dict[str, Tier]) -> set[str]:
    """The tiers that Phonotope 0.1 wrote, known by their names and their frame-based boundaries."""
    if "quasi-phonemes" in tiers:
        model_tiers = set(_TRANSCRIBER_TIERS)
    else:
        model_tiers = set()
    unit, label, answer = (tiers.get(name) for name in ("unit", "label", "answer"))
    if unit and all(map(str.isdigit, filter(None, unit.labels))) and _follows_frames(unit):
        model_tiers.add("unit")
    if label and _follows_frames(label, certain=bool(model_tiers)):
        model_tiers.add("label")
    if answer and len(answer) == 1 and (model_tiers or len(tiers) == 1):
        model_tiers.add("answer")
    return model_tiers


def _follows_frames(tier: Tier, *, certain: bool = False) -> bool:
    """Whether a tier's boundaries lie a whole number of frames apart, as only a model's do.

    An aligner's do as well, but they start from zero and it makes no intervals of one frame.
    """
    frames = tier.starts[1:] / _FRAME_SECONDS
    steps = np.diff(frames)
    if not len(steps) or np.abs(steps - steps.round()).max() > 1e-4:
        return certain and not len(steps)
    shifted = abs(frames[0] - round(frames[0])) > 1e-4
    return bool(certain or (shifted and len(steps) > 2) or (steps < 2.5).sum() > 2)
