"""Chooses and arranges the tiers that go into a TextGrid or an ELAN file."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from phonotope.plugin import Recording, Tier, unique_names

_MAX_ROUNDING = 1e-6
"""Seconds by which two spans may overlap through rounding alone."""


def tiers_to_write(recording: Recording) -> dict[str, Tier]:
    """The tiers of a recording's label files as they are there, with its edits and additions.

    An edited tier takes the name and position of the one that it replaces. A model's tier never
    replaces one of the user's.
    """
    named: list[tuple[str, Tier]] = []
    remaining = dict(recording.tiers)
    for each in recording.file_tiers:
        current = remaining.get(each.key)
        if current is not None and current.origin == "model" and each.tier.origin != "model":
            named.append((each.name, each.tier))
            remaining[f"{each.key} (model)"] = remaining.pop(each.key)
            continue
        remaining.pop(each.key, None)
        if current is None or current.origin == "file":
            named.append((each.name, each.tier))
        else:
            points = each.tier.points and bool((current.starts == current.ends).all())
            named.append((each.name, replace(current, speaker=each.tier.speaker, points=points)))
    named += ((name, tier) for name, tier in remaining.items() if not tier.derived)
    if recording.speaker_tier is not None and not recording.file_tiers:
        named.append(("speaker", recording.speaker_tier))
    names = unique_names(name for name, _ in named)
    return {name: tier for name, (_, tier) in zip(names, named, strict=True)}


def without_overlaps(tiers: Mapping[str, Tier]) -> dict[str, Tier]:
    """Tiers that each hold only points, or only intervals that do not overlap.

    Praat and ELAN allow nothing else. What does not fit goes into a further tier, `NAME_2`.
    """
    firsts, others = {}, []
    for name, tier in tiers.items():
        firsts[name], *rest = _layers(tier)
        others += [(name, layer) for layer in rest]
    names = unique_names([*firsts, *(name for name, _ in others)])[len(firsts) :]
    return firsts | {name: layer for name, (_, layer) in zip(names, others, strict=True)}


def _layers(tier: Tier) -> list[Tier]:
    """Divide a tier's spans greedily into tiers without overlaps, with those of points last."""
    starts, ends = tier.starts.tolist(), tier.ends.tolist()
    layers: list[tuple[bool, list[int]]] = []
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        point = end - start <= _MAX_ROUNDING
        if point and not tier.points and not tier.labels[index]:
            continue
        earliest = start - _MAX_ROUNDING if point else start + _MAX_ROUNDING
        free = (
            indices for kind, indices in layers if kind == point and ends[indices[-1]] < earliest
        )
        if (members := next(free, None)) is None:
            layers.append((point, members := []))
        members.append(index)
    return [
        replace(
            tier,
            starts=tier.starts[np.array(members, dtype=int)],
            ends=tier.ends[np.array(members, dtype=int)],
            labels=tuple(tier.labels[index] for index in members),
            points=points,
        )
        for points, members in sorted(layers, key=lambda layer: layer[0]) or [(tier.points, [])]
    ]
