"""Changes to single intervals of a tier: how they are found, combined and applied.

The functions work on sorted lists of spans, `(start, end, label)` in seconds. Such a list holds a
tier's labelled intervals and its `Tier.blanks`, which have an empty label.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Change, Span, Tier
from phonotope.errors import InputError

SAME_SECONDS = 0.00051
"""Times this close are the same, because an ELAN file rounds them to whole milliseconds."""


class Merged(NamedTuple):
    """The result of applying changes to a tier that may have changed since they were made."""

    spans: list[Span]
    """With all the changes. Where they conflict with the tier, the changes are used."""
    pending: list[Change]
    """What must be done to the tier, as it is now, to give `spans`."""
    conflicts: list[Change]
    """Those of the original changes whose interval has also changed in the tier."""
    done: list[Change]
    """Those of the original changes that the tier already has, as it does after an export."""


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


def is_bare_boundary(span: Span, tier: Tier) -> bool:
    """Whether a span only stands for a boundary between two unlabelled intervals."""
    return span[0] == span[1] and not span[2] and not tier.points


def is_of_boundary(change: Change, tier: Tier) -> bool:
    """Whether a change only adds, moves or removes such a boundary."""
    return all(span is None or is_bare_boundary(span, tier) for span in change)


def changes_between(old: Iterable[Span], new: Iterable[Span]) -> list[Change]:
    """The changes that turn one list of spans into another.

    A span that has gone is paired with the new span that is most like it, so that an interval
    keeps its identity when its label or one of its boundaries changes.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    removed = sorted((old_counts - new_counts).elements())
    added = sorted((new_counts - old_counts).elements())
    changes: list[Change] = []
    for likeness in _LIKENESSES:
        candidates = defaultdict(list)
        for span in added:
            candidates[likeness(span), span[0] == span[1]].append(span)
        unpaired = []
        for span in removed:
            alike = candidates.get((likeness(span), span[0] == span[1]))
            if alike:
                changes.append(Change(span, alike.pop(0)))
            else:
                unpaired.append(span)
        removed = unpaired
        added = sorted(span for spans in candidates.values() for span in spans)
    free, index = Counter(added), SpanIndex(added)
    for span in removed:
        partners = [other for other in index.overlapping(*span[:2]) if other[1] > other[0]]
        partner = next((other for other in partners if free[other] and span[1] > span[0]), None)
        if partner is not None:
            free[partner] -= 1
        changes.append(Change(span, partner))
    changes += [Change(None, span) for span in free.elements()]
    return in_time_order(changes)


_LIKENESSES: tuple[Callable[[Span], Hashable], ...] = (
    lambda span: span[:2],
    lambda span: (span[0], span[2]),
    lambda span: (span[1], span[2]),
    lambda span: span[0],
    lambda span: span[1],
    lambda span: span[2] if span[0] == span[1] else span,  # A point that has moved.
)
"""What two versions of one interval have in common, from the surest sign to the weakest."""


def changes_of_edit(before: Tier, after: Tier) -> list[Change]:
    """The changes that an edit has made. `after` may have a blank interval in each of its gaps."""
    if before.points:
        return changes_between(before.spans_with_blanks(), _points(after))
    old = [span for span in before.spans_with_blanks() if not is_bare_boundary(span, before)]
    spans = after.spans_with_blanks()
    new = [span for span in spans if span[2]]
    blanks = [span for span in spans if not span[2] and span[1] > span[0]]
    if before.keeps_blanks:
        # A blank interval is an annotation if it continues one, and otherwise only a gap.
        everything = SpanIndex(spans)
        changes = changes_between(old, [*new, *blanks])
        gaps = {change.new for change in changes if change.old is None}
        new = [*new, *(blank for blank in blanks if blank not in gaps)]
        for gone in (change.old for change in changes if change.new is None and change.old):
            if gone[1] > gone[0] and not everything.overlapping(*gone[:2]):
                new.append((gone[0], gone[1], ""))
    times = {span[0] for span in spans if is_bare_boundary(span, before)}
    times |= {span[0] for span in blanks} & {span[1] for span in blanks}
    new = without_needless_boundaries(sorted([*new, *((time, time, "") for time in times)]), before)
    return changes_between(before.spans_with_blanks(), new)


def changes_to_match(tier: Tier, wanted: Tier) -> list[Change]:
    """The changes that give a tier the labels of another version of it.

    Formats differ in which blanks they can hold, so those that `wanted` lacks are left alone.
    """
    labelled = SpanIndex([span for span in wanted.spans_with_blanks() if span[2]])
    blanks = {(start, end, "") for start, end in tier.blanks}
    blanks |= {span for span in wanted.spans_with_blanks() if not span[2] and span[0] == span[1]}
    free = [
        blank
        for blank in blanks
        if not labelled.overlapping(*blank[:2]) and not labelled.at(*blank[:2])
    ]
    return changes_of_edit(tier, tier.with_spans([*labelled.spans, *free]))


def _points(tier: Tier) -> list[Span]:
    """A boundary in a tier of points is a point, and a label belongs to the point before it."""
    spans = tier.spans_with_blanks()
    stretches = [span for span in spans if span[1] > span[0]]
    labels = {span[0]: span[2] for span in spans if span[1] == span[0]}
    for time in {span[0] for span in stretches} & {span[1] for span in stretches}:
        labels.setdefault(time, "")
    for start, _, label in stretches:
        if label and start not in labels:
            raise InputError("This tier holds points. Add one where the label belongs.")
        if label:
            labels[start] = label
    return sorted((time, time, label) for time, label in labels.items())


def in_time_order(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: change.old or change.new or ())


def applied(spans: Iterable[Span], changes: Iterable[Change]) -> list[Span]:
    """The spans after changes that were made to exactly these spans."""
    counts = Counter(spans)
    for old, new in changes:
        if old is not None:
            counts[old] -= 1
        if new is not None:
            counts[new] += 1
    return sorted(counts.elements())


def composed(earlier: Iterable[Change], later: Iterable[Change]) -> list[Change]:
    """One change for each interval, from where `earlier` found it to where `later` leaves it."""
    origins: dict[Span | None, list[Span | None]] = defaultdict(list)
    for old, new in earlier:
        origins[new].append(old)
    changes = []
    for old, new in later:
        if old is not None and origins[old]:
            changes.append(Change(origins[old].pop(), new))
        else:
            changes.append(Change(old, new))
    changes += [Change(old, new) for new, olds in origins.items() for old in olds]
    # An interval that was deleted and then made again is still the file's interval.
    deleted = [old for old, new in changes if old is not None and new is None]
    inserted = [new for old, new in changes if old is None and new is not None]
    altered = [change for change in changes if change.old and change.new]
    changes = altered + changes_between(deleted, inserted)
    if {change.old for change in changes} & {change.new for change in changes} - {None}:
        # An interval has taken the exact place of another, or is back where it was.
        return _without_round_trips(changes)
    return in_time_order(changes)


def _without_round_trips(changes: Sequence[Change]) -> list[Change]:
    twice = {change.old for change in changes} & {change.new for change in changes} - {None}
    involved = [change for change in changes if twice.intersection(change)]
    others = [change for change in changes if not twice.intersection(change)]
    olds = [change.old for change in involved if change.old is not None]
    news = [change.new for change in involved if change.new is not None]
    return in_time_order([*others, *changes_between(olds, news)])


def merged(tier: Tier, changes: Sequence[Change]) -> Merged:
    """Apply changes to a tier that may have been edited elsewhere since they were made."""
    spans = tier.spans_with_blanks()
    if not changes:
        return Merged(spans, [], [], [])
    index = SpanIndex([span for span in spans if not is_bare_boundary(span, tier)])
    with_boundaries = SpanIndex(spans)
    pending: list[Change] = []
    conflicts = []
    done = []
    rounded = []
    origins = {}
    for change in changes:
        old, new = (_unless_gap(span, tier) for span in change)
        in_tier = with_boundaries.find(old) if old else None
        result_in_tier = with_boundaries.find(new) if new else None
        if in_tier is not None and (in_tier == old or result_in_tier is None):
            step = Change(in_tier, new)
        elif result_in_tier is not None:
            # The file may have rounded the times, but a run must get the ones that it had.
            rounded.append(Change(result_in_tier, new))
            done.append(change)
            continue
        elif old is None or is_of_boundary(Change(old, new), tier):
            step = Change(None, new)
        else:
            step = _against_counterpart(old, new, index, changes)
            if step != Change(None, None) and not _is_independent(change, step, tier):
                conflicts.append(change)
        if step.old is None and step.new is None:
            done.append(change)
        else:
            if in_tier != old or old is None:
                step = Change(step.old, _meeting_neighbours(step.new, index))
            if pending:
                step = Change(step.old, _following(step.new, pending[-1].new))
            pending.append(step)
            origins[step] = change
    for step in _needless_blanks(pending, index):
        pending.remove(step)
        done.append(origins[step])
    cuts, cutting = _room_for(pending, index)
    conflicts += [origins[step] for step in cutting if origins[step] not in conflicts]
    pending += cuts
    result = without_needless_boundaries(_unrounded(applied(spans, pending), rounded), tier)
    return Merged(result, in_time_order(pending), conflicts, done)


def _meeting_neighbours(span: Span | None, index: SpanIndex) -> Span | None:
    """With the tier's own version of each time, where a label file has rounded one of the two."""
    if span is None or span[1] - span[0] <= 2 * SAME_SECONDS:
        return span
    start, end, label = span
    for other in index.overlapping(start, end, tolerance=-SAME_SECONDS):
        for time in other[:2]:
            if abs(time - start) <= SAME_SECONDS:
                start = time
            if abs(time - end) <= SAME_SECONDS:
                end = time
    return start, end, label


def _following(span: Span | None, previous: Span | None) -> Span | None:
    """Two changed spans that meet must agree on the time, though one may have been rounded."""
    if span is None or previous is None or span[1] - span[0] <= 2 * SAME_SECONDS:
        return span
    return (previous[1], *span[1:]) if abs(previous[1] - span[0]) <= SAME_SECONDS else span


def _unrounded(spans: Sequence[Span], rounded: Sequence[Change]) -> list[Span]:
    """With the exact version of each rounded span. Its neighbours follow, so they still meet it."""
    exact: dict[float, float] = {}
    for old, new in rounded:
        if old is not None and new is not None and old != new:
            exact |= {old[0]: new[0], old[1]: new[1]}
    if not exact:
        return list(spans)
    return sorted(
        (exact.get(start, start), exact.get(end, end), text) for start, end, text in spans
    )


def _unless_gap(span: Span | None, tier: Tier) -> Span | None:
    """A blank interval from another format is only a gap in a TextGrid."""
    if span is not None and span[1] > span[0] and not span[2] and not tier.keeps_blanks:
        return None
    return span


def _against_counterpart(
    old: Span, new: Span | None, index: SpanIndex, changes: Sequence[Change]
) -> Change:
    """The change, made to the interval that now stands where `old` stood.

    Whichever of the label and the two times the change left alone stays as the tier now has it.
    """
    counterpart = index.best_match(*old[:2])
    if old[0] == old[1]:
        # An interval that holds a point is not that point, unless it is ELAN's millisecond for it.
        counterpart = next(iter(index.at(*old[:2]) or index.at(old[0], old[0] + 0.001)), None)
    if (new is None or not new[2]) and _has_gone(old, counterpart):
        return Change(None, None)
    if counterpart is None or _is_accounted_for(counterpart, changes):
        return Change(None, new)
    if new is None:
        return Change(counterpart, None)
    start = counterpart[0] if new[0] == old[0] else new[0]
    end = counterpart[1] if new[1] == old[1] else new[1]
    label = counterpart[2] if new[2] == old[2] else new[2]
    if end <= start:
        start, end = new[:2]
    return Change(counterpart, (start, end, label))


def _has_gone(old: Span, counterpart: Span | None) -> bool:
    """Whether a label is cleared already, so that `counterpart` is at most one that overlapped."""
    if counterpart is None or (old[2] and not counterpart[2]):
        return True
    distances = abs(old[0] - counterpart[0]), abs(old[1] - counterpart[1])
    return old[2] != counterpart[2] and min(distances) > SAME_SECONDS


def _is_accounted_for(span: Span, changes: Sequence[Change]) -> bool:
    """Whether the span is what one of the changes starts from or leads to."""
    versions = (version for change in changes for version in change if version is not None)
    return any(version[2] == span[2] and same_times(version, span) for version in versions)


def _is_independent(change: Change, step: Change, tier: Tier) -> bool:
    """Whether one side changed an annotation's label, and the other only its parent's times."""
    if not tier.is_symbolic:
        return False
    if change.old is None or change.new is None or step.old is None:
        return False
    if same_times(change.old, change.new):
        return step.old[2] == change.old[2]
    return change.old[2] == change.new[2] and same_times(step.old, change.old)


def _needless_blanks(steps: Sequence[Change], index: SpanIndex) -> list[Change]:
    """The steps that would only put a blank interval over a label that no step changes."""
    replaced = {step.old for step in steps}
    needless = []
    for step in steps:
        if step.old is None and step.new is not None and not step.new[2]:
            covered = index.overlapping(*step.new[:2], SAME_SECONDS)
            if any(span[2] and span not in replaced for span in covered):
                needless.append(step)
    return needless


def _room_for(steps: Sequence[Change], index: SpanIndex) -> tuple[list[Change], list[Change]]:
    """Changes that cut back the spans in the way of `steps`, and the steps that need them."""
    replaced = {step.old for step in steps}
    intruders: dict[Span, list[Span]] = defaultdict(list)
    cutting = []
    for step in steps:
        if step.new is None or (step.new[0] == step.new[1] and not step.new[2]):
            continue
        start, end, _ = step.new
        if start == end:
            neighbours = [span for span in index.at(start, end) if span[0] == span[1]]
        else:
            neighbours = index.overlapping(start, end, SAME_SECONDS)
            neighbours = [span for span in neighbours if span[1] > span[0]]
        # Some formats allow overlaps, and one that was there before the change may stay.
        before = index.overlapping(*step.old[:2]) if step.old else []
        in_the_way = [span for span in neighbours if span not in replaced and span not in before]
        for span in in_the_way:
            intruders[span].append(step.new)
        if in_the_way:
            cutting.append(step)
    cuts = []
    for span, others in intruders.items():
        cuts += changes_between([span], parts_outside(span, sorted(others)))
    return cuts, cutting


def parts_outside(span: Span, others: Iterable[Span]) -> list[Span]:
    """The parts of a span that the sorted spans `others` leave free."""
    start, end, label = span
    parts = []
    for other in others:
        parts.append((start, min(other[0], end), label))
        start = max(start, other[1])
    parts.append((start, end, label))
    return [part for part in parts if part[1] > part[0]]


def without_needless_boundaries(spans: Sequence[Span], tier: Tier) -> list[Span]:
    """Drops the bare boundaries that lie within an interval, or where one starts or ends."""
    bare = {span for span in spans if is_bare_boundary(span, tier)}
    if not bare:
        return list(spans)
    intervals = SpanIndex([span for span in spans if span not in bare])
    return sorted([*intervals.spans, *(span for span in bare if not intervals.covers(span[0]))])


def with_same_boundaries(chosen: Iterable[Change], changes: Sequence[Change]) -> set[Change]:
    """The chosen changes, and all others that move one of the same boundaries.

    Taking back only one side of a moved boundary would leave a gap or an overlap.
    """
    by_time = defaultdict(list)
    for change in changes:
        for time in moved_times(change):
            by_time[time].append(change)
    group, waiting = set[Change](), list(chosen)
    while waiting:
        change = waiting.pop()
        if change not in group:
            group.add(change)
            waiting += [other for time in moved_times(change) for other in by_time[time]]
    return group


def moved_times(change: Change) -> set[float]:
    """The times at which the change removes or makes a boundary."""
    old_times = set(change.old[:2]) if change.old else set()
    new_times = set(change.new[:2]) if change.new else set()
    return old_times ^ new_times
