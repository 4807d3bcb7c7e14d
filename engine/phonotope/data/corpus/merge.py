"""Applies changes to a tier that may have been edited elsewhere since they were made."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from phonotope.data.corpus.changes import applied, changes_between, in_time_order, is_of_boundary
from phonotope.data.corpus.recordings import Change, Span, Tier
from phonotope.data.corpus.spans import (
    SAME_SECONDS,
    SpanIndex,
    is_bare_boundary,
    parts_outside,
    same_times,
    without_needless_boundaries,
)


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
