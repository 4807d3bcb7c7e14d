"""Gives spans of a corpus a label, as annotation layers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus import annotations
from phonotope.data.corpus.recordings import Corpus, Tier
from phonotope.data.rows.keys import Interval

_SAME_TIME = 1e-5
_NO_TIER = Tier(np.empty(0), np.empty(0), (), "edit")


def relabelled(
    corpus: Corpus,
    options: Mapping[str, Any],
    tier: str,
    intervals: Iterable[Interval],
    label: str,
    snap: float = 0.0,
) -> dict[str, Any]:
    """New reader options in which the intervals have `label` in a tier, which may be new.

    `corpus` is as `options` give it. A model-labelled tier stays so, since a few corrections do not
    make the rest the user's. See `with_spans` for `snap`.
    """
    spans = defaultdict(list)
    for name, start, end in intervals:
        spans[name].append((start, end))
    edited: dict[annotations.Origin, dict[str, Tier]] = defaultdict(dict)
    for recording in corpus.recordings:
        if recording.name in spans:
            old = recording.tiers.get(tier, _NO_TIER)
            times = np.array(spans[recording.name]).clip(0, recording.seconds)
            origin: annotations.Origin = "model" if old.origin == "model" else "edit"
            edited[origin][recording.name] = with_spans(old, times, label, snap)
    for origin, tiers in edited.items():
        options = annotations.with_tiers(options, tier, tiers, origin)
    return dict(options)


def with_spans(tier: Tier, spans: Floats, label: str, snap: float = 0.0) -> Tier:
    """The tier with (n, 2) starts and ends labelled, and what lay there cut back to make room.

    An end within `snap` seconds of a boundary moves to it, so that spans made of whole frames leave
    no slivers of the old label. Spans that overlap are joined. An empty label leaves a gap.
    """
    snapped = _snapped(spans, np.union1d(tier.starts, tier.ends), snap + _SAME_TIME)
    spans = np.where(snapped[:, 1:] > snapped[:, :1], snapped, spans)
    old = list(zip(tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True))
    wanted = {(start, end) for start, end in spans.tolist() if end > start}
    # An interval that only changes its label cuts nothing, though it may overlap another voice.
    whole = wanted & {each[:2] for each in old}
    starts, ends = _joined(wanted - whole)
    found = [(*span, label) for span in zip(starts, ends, strict=True)] if label else []
    firsts, stops = np.searchsorted(ends, tier.starts, "right"), np.searchsorted(starts, tier.ends)
    for (start, end, text), first, stop in zip(old, firsts.tolist(), stops.tolist(), strict=True):
        if (start, end) in whole and not (text := label):
            continue
        if first >= stop or start == end:
            found.append((start, end, text))
        else:
            pieces = zip([start, *ends[first:stop]], [*starts[first:stop], end], strict=True)
            found += [(left, right, text) for left, right in pieces if right > left]
    found.sort()
    times = np.array([each[:2] for each in found], dtype=float).reshape(-1, 2)
    labels = tuple(each[2] for each in found)
    return replace(tier, starts=times[:, 0], ends=times[:, 1], labels=labels)


def label_of(tier: Tier | None, start: float, end: float) -> str:
    """The label that fills most of a span; empty if most of it has none."""
    if tier is None:
        return ""
    overlaps = np.minimum(tier.ends, end) - np.maximum(tier.starts, start)
    seconds: dict[str, float] = defaultdict(float)
    for index in np.flatnonzero(overlaps > 0).tolist():
        seconds[tier.labels[index]] += overlaps[index]
    seconds[""] += end - start - sum(seconds.values())
    return max(seconds, key=seconds.__getitem__)


def _snapped(times: Floats, boundaries: Floats, reach: float) -> Floats:
    if not len(boundaries):
        return times
    nearest = boundaries[np.searchsorted((boundaries[1:] + boundaries[:-1]) / 2, times)]
    return np.where(np.abs(nearest - times) <= reach, nearest, times)


def _joined(spans: Iterable[tuple[float, float]]) -> tuple[list[float], list[float]]:
    """Sorted starts and ends without overlaps. Spans that only touch stay apart."""
    starts: list[float] = []
    ends: list[float] = []
    for start, end in sorted(spans):
        if ends and start < ends[-1] - _SAME_TIME:
            ends[-1] = max(ends[-1], end)
        else:
            starts.append(max(start, ends[-1]) if ends else start)
            ends.append(end)
    return starts, ends
