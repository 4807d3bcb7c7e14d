"""A model's answers for one recording as a TextGrid."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.plugin import Analysis, InputError, Model, Tier, without_overlaps
from phonotope_plugins.readers.textgrid_export import new_textgrid


def write(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    """A tier for the units, the labels and each stage, all marked as model-labelled."""
    if len(analyses) != 1:
        raise InputError(
            f"A TextGrid holds one recording, not {len(analyses)}. "
            "For one each, use -o FOLDER --each TextGrid."
        )
    (analysis,) = analyses.values()
    times = analysis.times
    if times is None:
        raise InputError("A TextGrid needs a recording; a table's rows have no times.")
    if analysis.durations is not None:
        end = float((times + analysis.durations / 2).max(initial=analysis.hop))
    else:
        # The last frame ends as far after its centre as the first begins before its own.
        if len(times):
            end = float(times[-1] + max(times[0], analysis.hop / 2))
        else:
            end = analysis.hop
    tiers = {}
    if analysis.units is not None:
        names = [str(unit) for unit in range(analysis.units.max(initial=-1) + 1)]
        tiers["unit"] = analysis.as_tier(analysis.units, names)
    if analysis.labels is not None:
        tiers["label"] = analysis.as_tier(analysis.labels, analysis.classes)
    tiers |= analysis.tiers
    if analysis.verdict is not None and not analysis.tiers:
        tiers["answer"] = Tier(np.zeros(1), np.array([end]), (analysis.verdict,))
    if not tiers:
        raise InputError("This model gives numbers, not units or labels. Write them as .csv.")
    written: dict[str, Tier] = {}
    for name, tier in tiers.items():
        written |= without_overlaps(name, _as_answer(tier))
    path.write_bytes(new_textgrid(written, round(end, 9)))


def _as_answer(tier: Tier) -> Tier:
    """Marked as a model's, with times free of rounding errors and no span of no length."""
    starts, ends = (
        np.maximum(times.astype(float), 0).round(9) for times in (tier.starts, tier.ends)
    )
    answer = replace(tier, starts=starts, ends=ends, origin="model")
    return answer.take(np.flatnonzero(ends > starts)).with_blanks_apart()
