"""Edits to an interval tier, as Praat makes them. Each returns a new tier; times are in seconds.

The functions take a tier without gaps, from `filled`, so that every time lies in an interval.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Span, Tier

MIN_INTERVAL_SECONDS = 0.001
_SAME_TIME = 1e-6


def filled(tier: Tier, duration: float) -> Tier:
    """The tier with its blanks, and an unlabelled interval in each gap between 0 and `duration`."""
    blanks = [(start, end, "") for start, end in tier.blanks if end > start or tier.points]
    divisions = np.array([start for start, end in tier.blanks if end == start])
    if tier.blanks:
        tier = _replaced(replace(tier, blanks=()), [], blanks)
    reached = np.maximum.accumulate(np.append(0.0, tier.ends))
    following = np.append(tier.starts, duration)
    gaps = []
    for gap in np.flatnonzero(following - reached > _SAME_TIME):
        start, end = reached[gap], following[gap]
        within = slice(np.searchsorted(divisions, start, "right"), np.searchsorted(divisions, end))
        gaps += [(left, right, "") for left, right in pairwise([start, *divisions[within], end])]
    # A boundary beyond the recording's end cannot be shown, but an edit must not remove it.
    unseen = divisions[divisions >= max(duration, reached[-1])].tolist()
    return replace(_replaced(tier, [], gaps), blanks=tuple((time, time) for time in unseen))


def boundaries(tier: Tier) -> Floats:
    """The sorted times at which intervals meet, without the tier's own start and end."""
    times = np.unique(np.append(tier.starts, tier.ends))
    inner: Floats = times[np.diff(times, prepend=-1) > _SAME_TIME][1:-1]
    return inner


def has_boundary(tier: Tier, time: float) -> bool:
    return bool((np.abs(boundaries(tier) - time) <= _SAME_TIME).any())


def interval_at(tier: Tier, time: float) -> int:
    """The index of the interval that holds `time`; at a boundary, the one that starts there."""
    started = tier.starts <= time + _SAME_TIME
    holding = np.flatnonzero(started & (tier.ends > time + _SAME_TIME))
    if len(holding):
        return int(holding[-1])
    return max(0, int(started.sum()) - 1)


def with_label(tier: Tier, index: int, label: str) -> Tier:
    return replace(tier, labels=(*tier.labels[:index], label, *tier.labels[index + 1 :]))


def with_boundary(tier: Tier, time: float) -> Tier:
    """Split the interval at `time`, whose label stays on the left. Too near an edge, do nothing."""
    index = interval_at(tier, time)
    start, end = tier.starts[index], tier.ends[index]
    if min(time - start, end - time) < MIN_INTERVAL_SECONDS:
        return tier
    return _replaced(tier, [index], [(start, time, tier.labels[index]), (time, end, "")])


def without_boundary(tier: Tier, time: float) -> Tier:
    """Merge the two intervals that meet at `time`, and join their labels if they differ.

    In a tier of points, remove the point.
    """
    left = np.flatnonzero(np.abs(tier.ends - time) <= _SAME_TIME)
    right = np.flatnonzero(np.abs(tier.starts - time) <= _SAME_TIME)
    if not len(left) or not len(right):
        return tier
    first, second = left[0], right[-1]
    start, end = tier.starts[first], tier.ends[second]
    if tier.points:
        return _replaced(tier, [*left, *right], [(start, end, "")] if end > start else [])
    if first == second:
        return tier
    label = "".join(dict.fromkeys([tier.labels[first], tier.labels[second]]))
    return _replaced(tier, [first, second], [(start, end, label)])


def reachable_time(tier: Tier, boundary: float, wanted: float) -> float:
    """The time nearest to `wanted` that a boundary can move to without passing a neighbour."""
    times = np.append(tier.starts, tier.ends)
    low = times[times < boundary - _SAME_TIME].max(initial=0) + MIN_INTERVAL_SECONDS
    high = times[times > boundary + _SAME_TIME].min(initial=np.inf) - MIN_INTERVAL_SECONDS
    return float(np.clip(wanted, min(low, boundary), max(high, boundary)))


def with_boundary_moved(tier: Tier, boundary: float, wanted: float) -> Tier:
    time = reachable_time(tier, boundary, wanted)
    starts, ends = (
        np.where(np.abs(times - boundary) <= _SAME_TIME, time, times)
        for times in (tier.starts, tier.ends)
    )
    return replace(tier, starts=starts, ends=ends)


def _replaced(tier: Tier, removed: list[int], added: list[Span]) -> Tier:
    """Remove spans by index, and add others. The rest keep their speakers and corrections."""
    kept = tier.take(np.delete(np.arange(len(tier)), removed))
    new = Tier.of_spans(added)
    combined = replace(
        kept,
        starts=np.append(kept.starts, new.starts),
        ends=np.append(kept.ends, new.ends),
        labels=kept.labels + new.labels,
        speakers=kept.speakers + ("",) * len(new) if kept.speakers else (),
    )
    return combined.take(np.lexsort((combined.ends, combined.starts)))
