"""Praat's TextGrid, in the long text form: a model's answers, or a recording's tiers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.plugin import (
    MARK_TIER,
    Analysis,
    InputError,
    Model,
    Recording,
    Tier,
    escape_trigraphs,
    mark_text,
)
from phonotope_plugins.exporters.tier_layout import tiers_to_write, without_overlaps


def write(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    """A tier for the units, the labels and each stage, all marked as model-labelled."""
    if len(analyses) != 1:
        raise InputError(
            f"A TextGrid holds one recording, not {len(analyses)}. "
            "For one each, use -o FOLDER --each TextGrid."
        )
    (analysis,) = analyses.values()
    if (times := analysis.times) is None:
        raise InputError("A TextGrid needs a recording; a table's rows have no times.")
    if analysis.durations is not None:
        end = float((times + analysis.durations / 2).max(initial=analysis.hop))
    else:
        # The last frame ends as far after its centre as the first begins before its own.
        end = float(times[-1] + max(times[0], analysis.hop / 2)) if len(times) else analysis.hop
    tiers = {}
    if analysis.units is not None:
        names = [str(unit) for unit in range(analysis.units.max(initial=-1) + 1)]
        tiers["unit"] = analysis.as_tier(analysis.units, names)
    if analysis.labels is not None:
        tiers["label"] = analysis.as_tier(analysis.labels, analysis.classes)
    tiers |= analysis.tiers
    if analysis.verdict is not None:
        tiers["answer"] = Tier(np.zeros(1), np.array([end]), (analysis.verdict,))
    if not tiers:
        raise InputError("This model gives numbers, not units or labels. Write them as .csv.")
    _save({name: _as_answer(tier) for name, tier in tiers.items()}, round(end, 9), path)


def write_tiers(recording: Recording, path: Path) -> None:
    """All of a recording's tiers. One without any gets an empty tier, since Praat needs one."""
    empty = Tier(np.zeros(0), np.zeros(0), ())
    _save(tiers_to_write(recording) or {"labels": empty}, recording.seconds, path)


def _as_answer(tier: Tier) -> Tier:
    """Marked as a model's, with times free of rounding errors and no span of no length."""
    starts, ends = (
        np.maximum(times.astype(float), 0).round(9) for times in (tier.starts, tier.ends)
    )
    kept = ends > starts
    labels = tuple(label for label, keep in zip(tier.labels, kept, strict=True) if keep)
    return replace(tier, starts=starts[kept], ends=ends[kept], labels=labels, origin="model")


def _save(tiers: Mapping[str, Tier], seconds: float, path: Path) -> None:
    tiers = without_overlaps(tiers)
    start = min(float(tier.starts.min(initial=0)) for tier in tiers.values())
    end = max(float(tier.ends.max(initial=seconds)) for tier in tiers.values())
    if by_model := [name for name, tier in tiers.items() if tier.origin == "model"]:
        tiers[MARK_TIER] = Tier(np.array([start]), np.array([end]), (mark_text(by_model),))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in _lines(tiers, start, end))


def _lines(tiers: Mapping[str, Tier], start: float, end: float) -> Iterator[str]:
    domain = f"xmin = {_number(start)}", f"xmax = {_number(end)}"
    yield from ('File type = "ooTextFile"\nObject class = "TextGrid"\n', *domain)
    yield f"tiers? <exists>\nsize = {len(tiers)}\nitem []:"
    for index, (name, tier) in enumerate(tiers.items(), 1):
        kind, noun = ("TextTier", "points") if tier.points else ("IntervalTier", "intervals")
        items = list(_points(tier) if tier.points else _intervals(tier, start, end))
        yield f"    item [{index}]:"
        head = f'class = "{kind}"', f"name = {_quoted(name)}", *domain
        yield from (" " * 8 + line for line in (*head, f"{noun}: size = {len(items)}"))
        for number, fields in enumerate(items, 1):
            yield f"        {noun} [{number}]:"
            yield from (" " * 12 + line for line in fields)


def _points(tier: Tier) -> Iterator[tuple[str, ...]]:
    for time, label in zip(tier.starts.tolist(), tier.labels, strict=True):
        yield f"number = {_number(time)}", f"mark = {_quoted(label)}"


def _intervals(tier: Tier, start: float, end: float) -> Iterator[tuple[str, ...]]:
    """Each interval's lines. Empty intervals fill the gaps, since Praat allows none."""

    def fields(first: float, last: float, label: str) -> tuple[str, ...]:
        return f"xmin = {_number(first)}", f"xmax = {_number(last)}", f"text = {_quoted(label)}"

    reached = start
    for first, last, label in zip(
        tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True
    ):
        if first > reached + 1e-9:
            yield fields(reached, first, "")
            reached = first
        yield fields(reached, last, label)
        reached = last
    if reached < end:
        yield fields(reached, end, "")


def _number(seconds: float) -> str:
    """Every digit, and no exponent, which some readers of TextGrids do not take."""
    return np.format_float_positional(seconds, trim="-")


def _quoted(text: str) -> str:
    return '"' + escape_trigraphs(text).replace('"', '""') + '"'
