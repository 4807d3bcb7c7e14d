"""Writes TextGrids: the user's own with changes made in it, or a new one in the long text form."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from phonotope.plugin import (
    ChangedTier,
    InputError,
    LabelFile,
    Span,
    SpanIndex,
    Tier,
    clean_label,
    from_trigraphs,
    parts_outside,
    reading,
    union,
    unique_names,
)
from phonotope_plugins.readers.model_marks import (
    MARK_TIER,
    is_mark,
    mark_text,
    marked_names,
)
from phonotope_plugins.readers.textgrid_source import Grid, GridTier, Item

_MAX_ROUNDING = 1e-9


def textgrid_content(file: LabelFile) -> bytes:
    """The bytes of a recording's TextGrid: the user's file with its changes, or a new one."""
    if file.source is None:
        return new_textgrid(file.added, file.recording.seconds)
    with reading(file.source):
        grid = Grid.read(file.source)
    names = unique_names(from_trigraphs(tier.name) for tier in grid.tiers)
    tiers = dict(zip(names, grid.tiers, strict=True))
    for changed in file.changed:
        if changed.changes:
            _apply_changes(grid, tiers.get(changed.name), changed, file.source)
    _add_tiers(grid, file.added, [tier for tier in file.changed if tier.by_model])
    return grid.content()


def new_textgrid(tiers: Mapping[str, Tier], seconds: float) -> bytes:
    """A TextGrid of these tiers, each of which holds only points or non-overlapping intervals."""
    start = min(float(tier.starts.min(initial=0)) for tier in tiers.values())
    end = max(float(tier.ends.max(initial=seconds)) for tier in tiers.values())
    grid = Grid.empty(start, end)
    _add_tiers(grid, tiers, [])
    return grid.content()


def _add_tiers(grid: Grid, tiers: Mapping[str, Tier], present: Sequence[ChangedTier]) -> None:
    """Append tiers, and update the last tier, which lists those that are model-labelled.

    `present` are the model-labelled tiers that the grid already has.
    """
    marks = [tier for tier in grid.tiers if is_mark(tier.name, (item.text for item in tier.items))]
    listed = marked_names(
        " ".join(from_trigraphs(item.text) for tier in marks for item in tier.items)
    )
    by_model = [tier.name for tier in present]
    by_model += [name for name, tier in tiers.items() if tier.origin == "model"]
    # Phonotope 0.1 wrote no mark. Its tiers are recognised without one until they are changed.
    needs_none = not marks and not any(tier.changes for tier in present)
    if not tiers and (listed == set(by_model) or needs_none):
        return
    grid.tiers = [tier for tier in grid.tiers if tier not in marks]
    for name, tier in tiers.items():
        grid.tiers.append(_new_tier(grid, name, tier))
    if by_model:
        spans = {from_trigraphs(tier.name): [*map(_span, tier.items)] for tier in grid.tiers}
        text = mark_text(by_model, spans)
        mark = Tier.of_spans([(grid.start.value, grid.end.value, text)])
        grid.tiers.append(_new_tier(grid, MARK_TIER, mark))


def _new_tier(grid: Grid, name: str, tier: Tier) -> GridTier:
    spans = tier.spans_with_blanks()
    start = min([grid.start.value, *(span[0] for span in spans if span[2])])
    end = max([grid.end.value, *(span[1] for span in spans if span[2])])
    new = grid.new_tier(name, points=tier.points)
    grid.extend(new, start, end)
    if tier.points:
        spans = [span for span in spans if span[0] == span[1] or span[2]]
    else:
        labelled = _touching([span for span in spans if span[2]])
        boundaries = sorted({time for blank in tier.blanks for time in blank})
        spans = sorted([*labelled, *_blanks([(start, end, "")], labelled, boundaries)])
    new.items = [grid.new_item(span, points=tier.points) for span in spans]
    return new


def _touching(spans: Sequence[Span]) -> list[Span]:
    """Without the tiny gaps and overlaps that rounding leaves between neighbours."""
    fitted: list[Span] = []
    for start, end, label in spans:
        if fitted and start <= fitted[-1][1] + _MAX_ROUNDING:
            start = fitted[-1][1]
        fitted.append((start, end, label))
    return fitted


def _blanks(
    stretches: Iterable[Span], labelled: Sequence[Span], boundaries: Sequence[float]
) -> Iterator[Span]:
    """Blank intervals for the unlabelled parts of `stretches`, since Praat allows no gaps."""
    index = SpanIndex(labelled)
    for stretch in stretches:
        for start, end, _ in parts_outside(stretch, index.overlapping(*stretch[:2], tolerance=0)):
            inner = boundaries[bisect_right(boundaries, start) : bisect_left(boundaries, end)]
            for left, right in pairwise([start, *inner, end]):
                if right - left > _MAX_ROUNDING:
                    yield left, right, ""


def _apply_changes(grid: Grid, tier: GridTier | None, changed: ChangedTier, path: Path) -> None:
    """Replace the changed intervals of one tier. All others keep their text from the file."""
    if tier is None:
        raise _changed_meanwhile(path)
    by_span: dict[Span, list[Item]] = defaultdict(list)
    for item in tier.items:
        by_span[_span(item)].append(item)
    index = SpanIndex(sorted(by_span))
    boundaries = _blank_boundaries(by_span)
    touched: list[Span] = []
    for old, new in changed.changes:
        if not tier.points and old is not None and _is_boundary(old):
            boundaries.discard(old[0])
            touched.append(old)
            old = None
        if not tier.points and new is not None and _is_boundary(new):
            boundaries.add(new[0])
            touched.append(new)
            new = None
        replaced = None
        if old is not None:
            in_file = old if by_span.get(old) else index.find(old)
            if in_file is None or not by_span[in_file]:
                raise _changed_meanwhile(path)
            replaced = by_span[in_file].pop(0)
            touched.append(in_file)
        if new is not None:
            by_span[new].append(_item_for(grid, tier, new, replaced))
            touched.append(new)
    first = min([tier.start.value, *(span[0] for span in touched)])
    last = max([tier.end.value, *(span[1] for span in touched)])
    touched += [(first, tier.start.value, "")] if first < tier.start.value else []
    touched += [(tier.end.value, last, "")] if last > tier.end.value else []
    grid.extend(tier, first, last)
    if not tier.points:
        _refill_blanks(grid, tier, by_span, touched, sorted(boundaries))
    tier.items = [item for span in sorted(by_span) for item in by_span[span]]


def _refill_blanks(
    grid: Grid,
    tier: GridTier,
    by_span: dict[Span, list[Item]],
    touched: Sequence[Span],
    boundaries: Sequence[float],
) -> None:
    """Replace the blank intervals that lie in or beside the `touched` stretches of time."""
    near = SpanIndex(union(touched))
    blanks = [
        span for span, items in by_span.items() if items and not span[2] and span[1] > span[0]
    ]
    stale = {
        span: by_span.pop(span)[0]
        for span in blanks
        if near.overlapping(*span[:2], tolerance=-_MAX_ROUNDING)
    }
    earlier = SpanIndex(sorted(stale))
    labelled = sorted(span for span, items in by_span.items() if items and span[2])
    for blank in _blanks(union([*touched, *stale]), labelled, boundaries):
        same = earlier.best_match(*blank[:2])
        by_span[blank].append(_item_for(grid, tier, blank, stale[same] if same else None))


def _item_for(grid: Grid, tier: GridTier, span: Span, old: Item | None) -> Item:
    """An item for the span, which keeps the spelling of whatever is the same in `old`."""
    if old is None:
        return grid.new_item(span, points=tier.points)
    label = None if _span(old)[2] == span[2] else span[2]
    return grid.changed_item(old, span[0], span[1], label)


def _span(item: Item) -> Span:
    text = from_trigraphs(item.text).replace("\r\n", "\n").replace("\r", "\n")
    return item.start, item.end, clean_label(text)


def _is_boundary(span: Span) -> bool:
    """Whether it is a blank of no length, which stands for a boundary between two blanks."""
    return span[0] == span[1] and not span[2]


def _blank_boundaries(spans: Iterable[Span]) -> set[float]:
    """The times at which two blank intervals meet."""
    blanks = [span for span in spans if not span[2] and span[1] > span[0]]
    return {span[0] for span in blanks} & {span[1] for span in blanks}


def _changed_meanwhile(path: Path) -> InputError:
    return InputError(f"{path.name} changed during the export. Export again.")
