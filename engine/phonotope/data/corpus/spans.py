"""Finds and compares spans, `(start, end, label)` in seconds, by their times.

The functions work on sorted lists of spans. Such a list holds a tier's labelled intervals and its
`Tier.blanks`, which have an empty label.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Span, Tier

SAME_SECONDS = 0.00051
"""Times this close are the same, because an ELAN file rounds them to whole milliseconds."""


class SpanIndex:
    """Finds spans by time in a sorted list, in which they may overlap."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self._starts = [span[0] for span in spans]
        self._latest_ends = list(accumulate((span[1] for span in spans), max))

    def overlapping(self, start: float, end: float, tolerance: float = 1e-6) -> list[Span]:
        """The spans that reach into this stretch by more than `tolerance` seconds."""
        first = bisect_right(self._latest_ends, start + tolerance)
        stop = bisect_left(self._starts, end - tolerance)
        return [span for span in self.spans[first:stop] if span[1] > start + tolerance]

    def best_match(self, start: float, end: float) -> Span | None:
        """The span with these times, or else the one that covers most of this stretch."""
        candidates = self.at(start, end) or self.overlapping(start, end)
        return max(candidates, key=lambda span: overlap(span, start, end), default=None)

    def at(self, start: float, end: float) -> list[Span]:
        """The spans that have these times."""
        first = bisect_left(self._starts, start - SAME_SECONDS)
        stop = bisect_right(self._starts, start + SAME_SECONDS)
        return [span for span in self.spans[first:stop] if abs(span[1] - end) <= SAME_SECONDS]

    def find(self, wanted: Span) -> Span | None:
        """The span with these times and this label."""
        for span in self.at(wanted[0], wanted[1]):
            if span[2] == wanted[2]:
                return span
        return None

    def covers(self, time: float) -> bool:
        """Whether a span holds the time, or starts or ends there."""
        stop = bisect_right(self._starts, time + SAME_SECONDS)
        return stop > 0 and self._latest_ends[stop - 1] >= time - SAME_SECONDS


def overlap(span: Span, start: float, end: float) -> float:
    """The seconds that a span shares with a stretch of time; negative if they lie apart."""
    return min(span[1], end) - max(span[0], start)


def snapped(times: Floats, stored: Floats, tolerance: float = SAME_SECONDS) -> Floats:
    """Each time as the sorted `stored` has it, if it does. ELAN rounds times to milliseconds."""
    nearest = np.append(stored, np.inf)[np.searchsorted(stored, times - tolerance)]
    return np.where(nearest <= times + tolerance, nearest, times)


def same_times(first: Span, second: Span) -> bool:
    return abs(first[0] - second[0]) <= SAME_SECONDS and abs(first[1] - second[1]) <= SAME_SECONDS


def parts_outside(span: Span, others: Iterable[Span]) -> list[Span]:
    """The parts of a span that the sorted spans `others` leave free."""
    start, end, label = span
    parts = []
    for other in others:
        parts.append((start, min(other[0], end), label))
        start = max(start, other[1])
    parts.append((start, end, label))
    return [part for part in parts if part[1] > part[0]]


def is_bare_boundary(span: Span, tier: Tier) -> bool:
    """Whether a span only stands for a boundary between two unlabelled intervals."""
    return span[0] == span[1] and not span[2] and not tier.points


def without_needless_boundaries(spans: Sequence[Span], tier: Tier) -> list[Span]:
    """Drops the bare boundaries that lie within an interval, or where one starts or ends."""
    bare = {span for span in spans if is_bare_boundary(span, tier)}
    if not bare:
        return list(spans)
    intervals = SpanIndex([span for span in spans if span not in bare])
    return sorted([*intervals.spans, *(span for span in bare if not intervals.covers(span[0]))])
