"""The one split into training and test rows.

It holds out speakers where every class then stays in training, or else recordings, or else
stretches of a recording. Only a table that shows none of these is split by stratified rows.
Identical rows and sounds never lie on both sides, and what a starting model has learned from is
never scored.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from phonotope.base.arrays import Ints, Mask
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.results import Split, SplitKind
from phonotope.training.groups import groupings, is_split_by_rows, renumbered, touching

DEFAULT_HOLDOUT = 0.2
VALIDATION_FRACTION = 0.15

_MAX_NAMES_KEPT = 1000


@dataclass(frozen=True, eq=False)
class SplitRows:
    """Sorted row numbers on either side, and the record of how they were chosen."""

    train: Ints
    test: Ints
    record: Split
    notes: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return self.record.description

    def for_validation(self) -> "SplitRows":
        """Marked as a split within the training part."""
        return replace(self, record=msgspec.structs.replace(self.record, validation=True))


def split(
    data: Dataset,
    rows: Ints,
    *,
    supervised: bool,
    holdout: float | None = None,
    fold: tuple[int, int] | None = None,
    seed: int = 0,
) -> SplitRows:
    """Divide `rows`: a fold, else the fraction asked for, else TEST, else a fifth if supervised.

    The division is the same whether or not the method learns from labels.
    """
    if fold is not None:
        return take_fold(data, rows, *fold, seed=seed, supervised=supervised)
    if holdout is None and data.test is not None:
        held = data.test[rows]
        if held.any() and not held.all():
            return _divided(data, rows, _labels(data, rows, supervised), held, "test-part")
    if holdout is None:
        fraction = DEFAULT_HOLDOUT if supervised else 0
    else:
        fraction = holdout
    return hold_out(data, rows, fraction, seed=seed, supervised=supervised)


def hold_out(
    data: Dataset, rows: Ints, fraction: float, *, seed: int, supervised: bool = True
) -> SplitRows:
    """About that fraction of the groups is held out; nothing, if every group is needed to train."""
    if not 0 <= fraction < 1:
        raise InputError(f"The held-out fraction must be from 0 to below 1, not {fraction:g}.")
    if fraction == 0:
        return _undivided(data, rows)
    labels = _labels(data, rows, supervised)
    for kind, groups in groupings(data, rows, labels):
        held = _hold_groups(groups, labels, _must_train(data, rows, kind), fraction, seed)
        if held is not None and (parts := _divided_if_possible(data, rows, labels, held, kind)):
            return parts
    if is_split_by_rows(data, rows):
        free = (labels >= 0) & ~_must_train(data, rows, "row")
        held = _hold_rows(_distinct(data, rows), labels, free, fraction, seed)
        parts = _divided_if_possible(data, rows, labels, held, "row")
        if parts:
            return parts
    return _undivided(data, rows)


def take_fold(
    data: Dataset, rows: Ints, index: int, count: int, *, seed: int, supervised: bool = True
) -> SplitRows:
    """Hold out fold `index`, counted from 0, of `count` folds."""
    if not (0 <= index < count and 2 <= count <= len(rows)):
        raise InputError(f"There is no fold {index + 1} of {count} in {len(rows):,} rows.")
    labels = _labels(data, rows, supervised)
    known = labels >= 0
    for kind, groups in groupings(data, rows, labels):
        order = _stratified_order(_class_counts(groups, labels), seed, by_class=True)
        fold_of_group = np.full(int(groups.max()) + 1, -1)
        fold_of_group[order] = np.arange(len(order)) % count
        folds = fold_of_group[groups]
        # A rare class cannot be in every training part; a common one must be.
        in_one_fold = np.bincount(_class_counts(folds[known], labels[known]).classes) == 1
        if len(order) >= count and in_one_fold[labels[known]].mean() < 0.01:
            return _divided(data, rows, labels, folds == index, kind, (index, count))
    if not is_split_by_rows(data, rows) and data.per != "recording":
        raise InputError(
            f"The recordings are too few and too short for {count} folds, or too many of their "
            "labels would occur in only one fold."
        )
    firsts, copies = _distinct(data, rows)
    order = np.lexsort((_ranks(labels[firsts] + 1, seed)[0], labels[firsts]))
    held = (np.argsort(order) % count == index)[copies]
    kind = "row" if data.recording is None else "recording"
    return _divided(data, rows, labels, held, kind, (index, count))


def _undivided(data: Dataset, rows: Ints) -> SplitRows:
    speakers = data.speakers_of(rows)
    voices = data.voice_evidence(rows, speakers, all_named=False, same_sound=True)
    return SplitRows(rows, rows[:0], Split("none", overlap="some", voices=voices))


class _EmptySide(InputError):
    """Once copies and a starting model's rows are left out, one side has nothing left."""


def _divided_if_possible(
    data: Dataset, rows: Ints, labels: Ints, held: Mask, kind: SplitKind
) -> SplitRows | None:
    try:
        return _divided(data, rows, labels, held, kind)
    except _EmptySide:
        return None


def _divided(
    data: Dataset,
    rows: Ints,
    labels: Ints,
    held: Mask,
    kind: SplitKind,
    fold: tuple[int, int] | None = None,
) -> SplitRows:
    train = rows[~held]
    test = rows[held & (labels >= 0)]
    notes = []
    if data.prior is not None:
        learned = touching(data, test, np.flatnonzero(data.prior.learned))
        learned |= data.prior.learned[test]
        if learned.any():
            what = data.described(test[learned])
            notes.append(f"Not scored, since the starting model learned from them: {what}.")
            test = test[~learned]
    if kind == "stretch" and data.corpus is None and data.origins.starts is None:
        notes.append("Neighbouring rows are alike, as frames are, so stretches were held out.")
    if kind != "test-part":
        train = train[~touching(data, train, test)]
    elif (copies := touching(data, test, train)).any():
        # The training part of a corpus is a standard, so the copies leave the test part.
        what = data.described(test[copies])
        notes.append(f"Not scored, since they are copies of training data: {what} in TEST.")
        test = test[~copies]
    if not len(test) or not len(train):
        side = "train on" if len(test) else "score"
        raise _EmptySide(" ".join([f"This split leaves nothing to {side}.", *notes]))
    return SplitRows(train, test, _record(data, train, test, kind, fold), tuple(notes))


def _record(
    data: Dataset, train: Ints, test: Ints, kind: SplitKind, fold: tuple[int, int] | None
) -> Split:
    prior = data.prior
    heard = data.speakers_of(train)
    all_named = data.speakers_known(train)
    if prior is not None:
        heard = (*heard, *prior.speakers)
        all_named = all_named and prior.speakers_known
    voices = data.voice_evidence(test, heard, all_named=all_named, same_sound=kind == "stretch")
    if kind in ("speaker", "test-part"):
        names = data.speakers_of(test)
    else:
        names = ()
    if not names and kind != "stretch" and data.recording_names is not None:
        names = data.recording_names.take(test).present()
    apart = prior is None or prior.complete
    return Split(kind, names[:_MAX_NAMES_KEPT], fold, False, "none" if apart else "unknown", voices)


def _labels(data: Dataset, rows: Ints, supervised: bool) -> Ints:
    """Classes numbered from 0, and -1 for an unlabelled row, which is not scored.

    A method that needs no labels disregards them where most rows have none.
    """
    codes = None if data.label is None else data.label.codes[rows]
    if codes is None or not (codes >= 0).any() or (not supervised and (codes < 0).mean() > 0.5):
        return np.zeros(len(rows), dtype=np.int32)
    return renumbered(codes) - int(codes.min() < 0)


def _must_train(data: Dataset, rows: Ints, kind: SplitKind) -> Mask:
    """The rows whose group cannot be held out."""
    if data.prior is None:
        must = np.zeros(len(rows), dtype=bool)
    else:
        must = data.prior.learned[rows]
    if kind == "speaker" and data.speaker is not None:
        heard = data.speaker.take(rows).among(data.prior.speakers if data.prior else ())
        must = must | heard | (data.speaker.codes[rows] < 0)
    return must


class _ClassCounts(NamedTuple):
    """One entry for each class that occurs in each group, sorted by group and then by class."""

    groups: Ints
    classes: Ints
    rows: Ints


def _class_counts(groups: Ints, labels: Ints) -> _ClassCounts:
    """Kept sparse, since a corpus of words can have nearly as many classes as recordings."""
    width = int(labels.max()) + 2
    cells = groups.astype(np.int64) * width + (labels + 1)
    # Frames come in runs of one label, so there are far fewer runs to sort than rows.
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    cells, cell_of_run = np.unique(cells[firsts], return_inverse=True)
    rows = np.bincount(cell_of_run, np.diff(firsts, append=len(groups))).astype(np.int64)
    labelled = cells % width > 0
    return _ClassCounts(cells[labelled] // width, cells[labelled] % width - 1, rows[labelled])


def _ranks(labels: Ints, seed: int) -> tuple[Ints, Ints]:
    """Each row's random rank within its class, and the size of that class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sizes = np.bincount(labels)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return rank, sizes[labels]


def _stratified_order(counts: _ClassCounts, seed: int, *, by_class: bool = False) -> Ints:
    """The groups that have labels, in a random order.

    Any first few of them (or with `by_class`, every nth) cover the groups' commonest classes.
    """
    groups, firsts = np.unique(counts.groups, return_index=True)
    commonest = counts.classes[np.lexsort((-counts.rows, counts.groups))[firsts]]
    rank, size = _ranks(commonest, seed)
    if by_class:
        return groups[np.lexsort((rank, commonest))]
    offsets = np.random.default_rng(seed).random(commonest.max() + 1)[commonest]
    return groups[np.argsort((rank + offsets) / size, kind="stable")]


def _hold_groups(
    groups: Ints, labels: Ints, must_train: Mask, fraction: float, seed: int
) -> Mask | None:
    """Which rows to hold out, in whole groups that leave every class in training; or None."""
    counts = _class_counts(groups, labels)
    order = _stratified_order(counts, seed)
    totals = np.bincount(counts.classes, counts.rows)
    # Where only a few classes occur in several groups, the score would speak of those alone.
    if totals[np.bincount(counts.classes) > 1].sum() <= totals.sum() / 2:
        return None
    held = np.zeros(int(groups.max()) + 1, dtype=bool)
    barred = np.bincount(groups[must_train], minlength=len(held)) > 0
    firsts = np.searchsorted(counts.groups, np.arange(len(held) + 1))
    wanted = max(1, round(fraction * len(order)))
    left = totals.copy()
    for group in order[~barred[order]]:
        own = slice(firsts[group], firsts[group + 1])
        if (left[counts.classes[own]] > counts.rows[own]).all():
            left[counts.classes[own]] -= counts.rows[own]
            held[group], wanted = True, wanted - 1
        if not wanted:
            break
    return held[groups] if held.any() else None


def _distinct(data: Dataset, rows: Ints) -> tuple[Ints, Ints]:
    """The position of the first of each set of identical rows, and each row's index into those."""
    if data.content is None:
        return np.arange(len(rows)), np.arange(len(rows))
    content = data.content[rows]
    first_of = np.empty(int(content.max()) + 1, dtype=np.intp)
    first_of[content[::-1]] = np.arange(len(rows))[::-1]
    is_first = first_of[content] == np.arange(len(rows))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first_of[content]]


def _hold_rows(
    distinct: tuple[Ints, Ints], labels: Ints, free: Mask, fraction: float, seed: int
) -> Mask:
    """That fraction of each class, taken from the `free` rows, and leaving one to train on."""
    firsts, copies = distinct
    classes = labels[firsts] + 1
    candidates = np.flatnonzero(free[firsts])
    size = np.bincount(classes)[classes[candidates]]
    rank = _ranks(classes[candidates], seed)[0]
    held = np.zeros(len(firsts), dtype=bool)
    held[candidates] = rank < np.minimum(np.round(fraction * size), size - 1)
    return held[copies]
