"""Keeps edits within the rules of an ELAN file's hierarchy of tiers.

When an annotation's boundary moves, those that depend on it follow. An edit that ELAN's format
cannot hold is refused when it is made, and not later when it is exported.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from phonotope.data.corpus.changes import applied, composed
from phonotope.data.corpus.recordings import Change, Span, Tier
from phonotope.data.corpus.spans import (
    SAME_SECONDS,
    SpanIndex,
    is_bare_boundary,
    parts_outside,
    same_times,
)
from phonotope.errors import InputError


def with_dependents(
    tiers: Mapping[str, Tier], name: str, changes: Sequence[Change]
) -> dict[str, list[Change]]:
    """An edit of the tier `name`, with the changes that follow from it, by the tiers' names."""
    tier = tiers[name]
    by_tier = {name: list(changes)}
    if tier.parent in tiers:
        by_tier[name] = _fitted_to_parent(name, tier, tiers[tier.parent], changes)
    waiting = [name]
    while waiting:
        parent = waiting.pop()
        for child, child_tier in tiers.items():
            if child_tier.parent == parent and child not in by_tier and not child_tier.derived:
                by_tier[child] = _following(child, child_tier, tiers[parent], by_tier[parent])
                waiting.append(child)
    return {name: changes for name, changes in by_tier.items() if changes}


def _annotations(tier: Tier) -> list[Span]:
    return [span for span in tier.spans_with_blanks() if span[1] > span[0]]


def _by_parent(children: Sequence[Span], parents: SpanIndex) -> dict[Span | None, list[Span]]:
    families = defaultdict(list)
    for child in children:
        families[parents.best_match(*child[:2])].append(child)
    return families


def _fitted_to_parent(
    name: str, tier: Tier, parent_tier: Tier, changes: Sequence[Change]
) -> list[Change]:
    """New annotations are cut or stretched to fit their parent, and others must stay within it."""
    parents = SpanIndex(_annotations(parent_tier))
    families = _by_parent(_annotations(tier), parents)
    fitted, touched = [], set()
    for old, new in changes:
        if new is not None and not is_bare_boundary(new, tier):
            parent = parents.best_match(*(old or new)[:2])
            if old is None and tier.is_symbolic:
                childless = [span for span in parents.overlapping(*new[:2]) if not families[span]]
                parent = SpanIndex(childless).best_match(*new[:2])
            if parent is None:
                raise InputError(
                    f"Each label in {name} belongs to one in {tier.parent}, and there is none "
                    "here for it to belong to."
                )
            new = _within(name, tier, old, new, parent)
            families[parent].append(new)
            touched.add(parent)
        elif old is not None and old[1] > old[0]:
            if tier.dependence == "symbolic subdivision":
                raise _no_own_times(name, tier)
            touched.add(parents.best_match(*old[:2]) or old)
        fitted.append(Change(old, new))
    if tier.dependence != "time subdivision":
        return fitted
    # The parts of a time subdivision must fill their parent.
    after = SpanIndex([span for span in applied(_annotations(tier), fitted) if span[1] > span[0]])
    for parent in touched:
        parts = after.overlapping(*parent[:2])
        gaps = parts_outside((*parent[:2], ""), parts) if parts else []
        fitted += [Change(None, gap) for gap in gaps if gap[1] - gap[0] > SAME_SECONDS]
    return fitted


def _within(name: str, tier: Tier, old: Span | None, new: Span, parent: Span) -> Span:
    if old is None and tier.is_symbolic:
        return parent[0], parent[1], new[2]
    if old is None:
        return max(new[0], parent[0]), min(new[1], parent[1]), new[2]
    if same_times(old, new):
        return new
    if tier.is_symbolic:
        raise _no_own_times(name, tier)
    if new[0] < parent[0] - SAME_SECONDS or new[1] > parent[1] + SAME_SECONDS:
        raise InputError(
            f"An interval of {name} must lie within one of {tier.parent}. Move that boundary first."
        )
    return new


def _no_own_times(name: str, tier: Tier) -> InputError:
    return InputError(
        f"In the ELAN file, {name} has no times of its own. Change the boundary in {tier.parent}."
    )


def _following(name: str, tier: Tier, parent_tier: Tier, changes: Sequence[Change]) -> list[Change]:
    """The changes to a dependent tier that keep it in step with the changes to its parent."""
    moves = {old: new for old, new in changes if old is not None and old[1] > old[0]}
    if all(new is not None and new[:2] == old[:2] for old, new in moves.items()):
        return []
    families = _by_parent(_annotations(tier), SpanIndex(_annotations(parent_tier)))
    survivors = SpanIndex(sorted(new for new in moves.values() if new is not None))
    children_of: dict[Span, list[Span]] = defaultdict(list)
    following = []
    for old, new in moves.items():
        # Where two annotations are merged, the one that stays takes the children of both.
        heir = new or survivors.best_match(*old[:2])
        if heir is not None:
            children_of[heir] += families[old]
        elif any(child[2] for child in families[old]):
            raise _would_lose(name, tier, families[old][0])
        else:
            following += [Change(child, None) for child in families[old]]
    for parent, children in children_of.items():
        if children:
            following += _laid_out(name, tier, parent, sorted(children))
    return composed([], following)


def _laid_out(name: str, tier: Tier, parent: Span, children: Sequence[Span]) -> list[Change]:
    start, end, _ = parent
    if tier.dependence == "association":
        label = " ".join(child[2] for child in children if child[2])
        merged_away = [Change(child, None) for child in children[1:]]
        return [Change(children[0], (start, end, label)), *merged_away]
    if tier.dependence == "symbolic subdivision":
        edges = np.linspace(start, end, len(children) + 1).tolist()
        times = list(pairwise(edges))
    elif tier.dependence == "time subdivision":
        times = list(pairwise([start, *(child[0] for child in children[1:]), end]))
    else:
        times = [(max(child[0], start), min(child[1], end)) for child in children]
    changes = []
    for child, (first, last) in zip(children, times, strict=True):
        if last - first < SAME_SECONDS:
            raise _would_lose(name, tier, child)
        changes.append(Change(child, (first, last, child[2])))
    return changes


def _would_lose(name: str, tier: Tier, child: Span) -> InputError:
    return InputError(
        f"The label {child[2][:40]!r} in {name} would be left without its interval in "
        f"{tier.parent}, so the change was not made."
    )
