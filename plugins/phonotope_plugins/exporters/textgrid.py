"""A model's answers as a Praat TextGrid, in the long text form."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from phonotope.data.corpus import Tier
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.plugin.stage import Analysis


def write(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    if len(analyses) != 1:
        raise InputError(
            f"A TextGrid holds one recording, not {len(analyses)}. "
            "For one each, use -o FOLDER --each TextGrid."
        )
    (analysis,) = analyses.values()
    if (times := analysis.times) is None:
        raise InputError("A TextGrid needs a recording; a table's rows have no times.")
    # The last frame ends as far after its centre as the first begins before its own.
    end = float(times[-1] + max(times[0], analysis.hop / 2)) if len(times) else analysis.hop
    tiers = {}
    if analysis.units is not None:
        names = [str(unit) for unit in range(analysis.units.max(initial=-1) + 1)]
        tiers["unit"] = Tier.of_frames(analysis.units, names, times, analysis.hop)
    if analysis.labels is not None:
        tiers["label"] = Tier.of_frames(analysis.labels, analysis.classes, times, analysis.hop)
    tiers |= analysis.tiers
    if analysis.verdict is not None:
        tiers["answer"] = Tier(np.zeros(1), np.array([end]), (analysis.verdict,))
    if not tiers:
        raise InputError("This model gives numbers, not units or labels. Write them as .csv.")
    end = max(end, *(float(tier.ends.max(initial=0)) for tier in tiers.values()))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in _lines(tiers, round(end, 9)))


def _lines(tiers: Mapping[str, Tier], end: float) -> Iterator[str]:
    yield 'File type = "ooTextFile"\nObject class = "TextGrid"\n'
    yield f"xmin = 0\nxmax = {end}\ntiers? <exists>\nsize = {len(tiers)}\nitem []:"
    for place, (name, tier) in enumerate(tiers.items(), 1):
        intervals = list(_intervals(tier, end))
        yield f"    item [{place}]:"
        head = 'class = "IntervalTier"', f"name = {_quoted(name)}", "xmin = 0", f"xmax = {end}"
        yield from (" " * 8 + line for line in (*head, f"intervals: size = {len(intervals)}"))
        for number, (start, stop, label) in enumerate(intervals, 1):
            yield f"        intervals [{number}]:"
            fields = f"xmin = {start}", f"xmax = {stop}", f"text = {_quoted(label)}"
            yield from (" " * 12 + line for line in fields)


def _intervals(tier: Tier, end: float) -> Iterator[tuple[float, float, str]]:
    """Praat wants no gap, no overlap and no interval of no length."""
    reached = 0.0
    for start, stop, label in zip(
        tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True
    ):
        start, stop = max(reached, round(start, 9)), round(stop, 9)
        if stop > start:
            if start > reached:
                yield reached, start, ""
            yield start, stop, label
            reached = stop
    if reached < end:
        yield reached, end, ""


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
