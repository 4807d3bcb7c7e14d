"""Edits to an interval tier, as Praat makes them. Each returns a new tier; times are in seconds.

The functions take a tier without gaps, from `filled`, so that every time lies in an interval.
"""

from dataclasses import replace

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Tier

MIN_INTERVAL_SECONDS = 0.001
_SAME_TIME = 1e-6

Interval = tuple[float, float, str]


def filled(tier: Tier, duration: float) -> Tier:
    """The tier with an unlabelled interval in each gap between 0 and `duration`."""
    reached = np.maximum.accumulate(np.append(0.0, tier.ends))
    following = np.append(tier.starts, duration)
    gaps = np.flatnonzero(following - reached > _SAME_TIME)
    if not len(gaps):
        return tier
    return _replaced(tier, [], [(reached[gap], following[gap], "") for gap in gaps])


def unfilled(tier: Tier) -> Tier:
    """Without the unlabelled intervals that `filled` gives back, which leaves gaps as files do."""
    labelled = np.array([*map(bool, tier.labels), True])
    # Only a boundary between two unlabelled intervals needs one of them to hold it.
    needed = labelled[:-1] | ~labelled[1:]
    labels = tuple(label for label, keep in zip(tier.labels, needed, strict=True) if keep)
    return replace(tier, starts=tier.starts[needed], ends=tier.ends[needed], labels=labels)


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
    return int(holding[-1]) if len(holding) else max(0, int(started.sum()) - 1)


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
    """Merge the two intervals that meet at `time`, and join their labels if they differ."""
    left = np.flatnonzero(np.abs(tier.ends - time) <= _SAME_TIME)
    right = np.flatnonzero(np.abs(tier.starts - time) <= _SAME_TIME)
    if not len(left) or not len(right) or (first := left[0]) == (second := right[-1]):
        return tier
    label = "".join(dict.fromkeys([tier.labels[first], tier.labels[second]]))
    return _replaced(tier, [first, second], [(tier.starts[first], tier.ends[second], label)])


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


def _replaced(tier: Tier, removed: list[int], added: list[Interval]) -> Tier:
    kept = np.delete(np.arange(len(tier)), removed)
    new_starts, new_ends, new_labels = zip(*added, strict=True)
    starts, ends = np.append(tier.starts[kept], new_starts), np.append(tier.ends[kept], new_ends)
    labels = [*(tier.labels[index] for index in kept.tolist()), *new_labels]
    order = np.lexsort((ends, starts))
    ordered = tuple(labels[index] for index in order.tolist())
    return replace(tier, starts=starts[order], ends=ends[order], labels=ordered)
