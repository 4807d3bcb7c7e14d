"""The one split: by speaker where every class stays in training, else by recording, else rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonotope.arrays import Ints, Mask
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Column, Dataset
from phonotope.errors import InputError

DEFAULT_HOLDOUT = 0.2
VALIDATION_SHARE = 0.15
UNKNOWN_VOICES = "; not known whether its voices were heard in training"


@dataclass(frozen=True, eq=False)
class Items:
    """What a split needs to know of rows, or of whole recordings."""

    count: int
    label: Column | None = None
    speaker: Column | None = None
    recording: Column | None = None
    test: Mask | None = None
    excluded: Mask | None = None

    @classmethod
    def of_rows(cls, data: Dataset) -> "Items":
        return cls(len(data), data.label, data.speaker, data.recording, data.test, data.excluded)

    @classmethod
    def of_recordings(cls, corpus: Corpus, label: str | None) -> "Items":
        """A label that is a tier gives a whole recording no class."""
        each = corpus.recordings
        speaker = Column.of(one.speaker for one in each)
        tags = (
            speaker if label == "speaker" else Column.of(o.tags.get(label or "", "") for o in each)
        )
        return cls(
            len(each),
            tags if tags.names else None,
            speaker if speaker.names else None,
            Column(np.arange(len(each), dtype=np.int32), tuple(one.name for one in each)),
            np.array([one.test for one in each]),
            np.array([one.excluded for one in each]),
        )


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints
    description: str


def split(
    items: Items,
    rows: Ints,
    *,
    supervised: bool,
    holdout: float | None = None,
    fold: tuple[int, int] | None = None,
    seed: int = 0,
) -> Split:
    """Divide `rows`: a fold, else the share asked for, else TEST, else a fifth if supervised."""
    if fold is not None:
        return take_fold(items, rows, *fold, seed=seed, supervised=supervised)
    if holdout is None and items.test is not None:
        held = items.test[rows]
        if held.any() and not held.all():
            return _divided(items, rows, held, "the corpus's TEST part")
    share = (DEFAULT_HOLDOUT if supervised else 0) if holdout is None else holdout
    return hold_out(items, rows, share, seed=seed, supervised=supervised)


def hold_out(
    items: Items, rows: Ints, share: float, *, seed: int, supervised: bool = True
) -> Split:
    if not 0 <= share < 1:
        raise InputError(f"The held-out share must be from 0 to below 1, not {share:g}.")
    if share == 0:
        return Split(rows, rows[:0], "training rows (nothing was held out)")
    labels = _labels(items, rows, supervised)
    for noun, groups in _groupings(items, rows):
        held = _hold_groups(groups, labels, share, seed)
        if held is not None:
            return _divided(items, rows, held, f"held out by {noun}")
    rank, size = _ranks(labels, seed)
    held = rank < np.minimum(np.round(share * size), size - 1)
    if not held.any():
        return hold_out(items, rows, 0, seed=seed)
    return _divided(items, rows, held, "held out by stratified rows")


def take_fold(
    items: Items, rows: Ints, which: int, count: int, *, seed: int, supervised: bool = True
) -> Split:
    if not (0 <= which < count and 2 <= count <= len(rows)):
        raise InputError(f"There is no fold {which + 1} of {count} in {len(rows):,} rows.")
    labels, name = _labels(items, rows, supervised), f"fold {which + 1} of {count}"
    for noun, groups in _groupings(items, rows):
        order = _fair_order(groups, labels, seed, by_class=True)
        folds = (np.argsort(order) % count)[groups]
        # A rare class cannot be in every training part; a common one must be.
        orphans = (_class_counts(folds, labels) > 0).sum(axis=0)[labels] == 1
        if len(order) >= count and orphans.mean() < 0.01:
            return _divided(items, rows, folds == which, f"{name} by {noun}")
    order = np.lexsort((_ranks(labels, seed)[0], labels))
    return _divided(items, rows, np.argsort(order) % count == which, f"{name} by stratified rows")


def _divided(items: Items, rows: Ints, held: Mask, how: str) -> Split:
    train, test = rows[~held], rows[held]
    if items.speaker is not None:
        heard = set(items.speaker.take(train).present())
        how += voices_note(items.speaker.take(test).present(), heard)
    elif items.recording is not None:
        how += UNKNOWN_VOICES
    return Split(train, test, how)


def voices_note(scored: tuple[str, ...], heard: set[str]) -> str:
    """A clause that says whether the scored voices were heard in training."""
    known = len(heard.intersection(scored))
    voices = f"{len(scored)} voice{'s' * (len(scored) != 1)}"
    if not scored:
        return ""
    if not known:
        return f"; {voices} not heard in training"
    return f"; {voices}{'' if known == len(scored) else f', {known} of them'} heard in training"


def _dense(codes: Ints) -> Ints:
    """Renumbered from 0 without gaps; "none" is a value like any other."""
    dense: Ints = (np.cumsum(np.bincount(codes + 1) > 0) - 1)[codes + 1]
    return dense


def _labels(items: Items, rows: Ints, supervised: bool) -> Ints:
    if items.label is None or not supervised:
        return np.zeros(len(rows), dtype=np.intp)
    return _dense(items.label.codes[rows])


def _groupings(items: Items, rows: Ints) -> Iterator[tuple[str, Ints]]:
    for noun, column in (("speaker", items.speaker), ("recording", items.recording)):
        if column is not None and (groups := _dense(column.codes[rows])).any():
            yield noun, groups


def _class_counts(groups: Ints, labels: Ints) -> Ints:
    shape = (int(groups.max()) + 1, int(labels.max()) + 1)
    return np.bincount(groups * shape[1] + labels, minlength=shape[0] * shape[1]).reshape(shape)


def _ranks(labels: Ints, seed: int) -> tuple[Ints, Ints]:
    """Each item's random rank within its class, and the size of that class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sizes = np.bincount(labels)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return rank, sizes[labels]


def _fair_order(groups: Ints, labels: Ints, seed: int, *, by_class: bool = False) -> Ints:
    """Groups at random, such that any first few (or every nth) cover their commonest classes."""
    commonest = _class_counts(groups, labels).argmax(axis=1)
    rank, size = _ranks(commonest, seed)
    if by_class:
        return np.lexsort((rank, commonest))
    within = np.random.default_rng(seed).random(commonest.max() + 1)[commonest]
    return np.argsort((rank + within) / size, kind="stable")


def _hold_groups(groups: Ints, labels: Ints, share: float, seed: int) -> Mask | None:
    counts = _class_counts(groups, labels)
    wanted, left = max(1, round(share * len(counts))), counts.sum(axis=0)
    held = np.zeros(len(counts), dtype=bool)
    taken = 0
    for group in _fair_order(groups, labels, seed):
        if taken < wanted and (left > counts[group]).all():
            held[group], left, taken = True, left - counts[group], taken + 1
    # Where only a few classes have a group to spare, the score would speak of those alone.
    scored = counts[:, counts[held].any(axis=0)].sum() / counts.sum()
    spared = counts[:, (counts > 0).sum(axis=0) > 1].sum() / counts.sum()
    return held[groups] if scored > 0 and spared > 0.5 else None
