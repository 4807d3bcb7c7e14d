"""Changes to single intervals of a tier: how they are found, combined and applied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from phonotope.data.corpus.recordings import Change, Span, Tier
from phonotope.data.corpus.spans import (
    SAME_SECONDS,
    SpanIndex,
    is_bare_boundary,
    without_needless_boundaries,
)
from phonotope.errors import InputError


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


def changed_spans(changes: Iterable[Change]) -> SpanIndex:
    """The intervals of these changes, both before and after them."""
    return SpanIndex(sorted(span for change in changes for span in change if span is not None))


def touches(change: Change, spans: SpanIndex) -> bool:
    """Whether the changed interval overlaps one of the spans, before or after the change."""
    versions = (span[:2] for span in change if span is not None)
    return any(spans.at(*times) or spans.overlapping(*times, SAME_SECONDS) for times in versions)
