"""Gives runs the same split, and tells whether finished runs had the same split and space."""

import hashlib
import json
from dataclasses import replace
from itertools import takewhile

import msgspec
import numpy as np

from phonotope.base.arrays import Ints, Mask, mask_of
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.keys import intervals_of, rows_in
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.results import Split
from phonotope.spec import RunSpec
from phonotope.training.groups import touching
from phonotope.training.partition import Partition, select
from phonotope.training.split import SplitRows


def with_split_of(reference: Partition, spec: RunSpec, data: Dataset) -> Partition:
    """The partition of a run's own rows that trains and scores on what `reference` does.

    The run's own split could differ, since a split depends on the front end's frames.
    """
    partition = select(replace(spec, holdout=0, fold=None), data)
    data, usable = partition.data, partition.split.train
    in_train, in_test = _sides(reference, data)
    train = usable[in_train[usable]]
    test = usable[in_test[usable]]
    labels = reference.data.label
    if data.label and labels and (labels.codes[reference.split.test] >= 0).all():
        test = test[data.label.codes[test] >= 0]
    # This front end may reach further across the border between two stretches.
    train = train[~touching(data, train, test)]
    if not len(train) or not len(test):
        raise InputError("On the split of the other runs, it has no rows to train on or to score.")
    record = _with_starting_model(reference.split.record, data, train, test)
    return replace(partition, split=SplitRows(train, test, record, reference.split.notes))


def split_key(model: Model) -> str:
    """Equal for models that were trained on the same data and scored on the same other data."""
    origin, record = model.origin, model.training_record
    split = origin.split or Split()
    scores = origin.scores
    tallies = scores.by_speaker if scores else {}
    filters = [origin.spec.get(key) or None for key in ("classes", "spans", "intervals", "where")]
    facts: list[object] = [
        origin.label,
        split.kind,
        split.fold,
        origin.data and origin.data.speakers,
        filters,
    ]
    if model.features is not None and split.kind in ("speaker", "recording", "test-part"):
        # Whole recordings, which are the same whatever the front end makes of them.
        facts += [sorted(tallies), split.names]
        rows = record.get("trained")
    else:
        # Tables may differ in the columns used, but not in the rows' labels.
        facts += [
            {name: count for name, (_, count) in tallies.items()},
            origin.data and origin.data.items,
            np.asarray(record.get("class_shares", ())).tolist(),
        ]
        rows = record.get("scored")
    digest = hashlib.sha256(json.dumps(facts).encode())
    digest.update(b"" if rows is None else rows.tobytes())
    return digest.hexdigest()


def space_key(model: Model) -> str:
    """Equal for models whose distances and squared errors are in the same units."""
    rows = msgspec.structs.replace(model.row_settings, average_speaker=None)
    digest = hashlib.sha256(repr((model.features, model.feature_names, rows)).encode())
    # A projection's error is measured after undoing it, in the features' own units.
    if model.answer != "rows":
        transforms = list(takewhile(lambda stage: stage.is_transform, model.stages))
        for stage in transforms:
            for name in sorted(stage.arrays):
                digest.update(stage.arrays[name].astype(np.float32).tobytes())
        for stage in model.stages[len(transforms) :][:1]:
            digest.update(b"" if stage.is_euclidean else stage.kind.encode())
    return digest.hexdigest()[:16]


def _sides(reference: Partition, data: Dataset) -> tuple[Mask, Mask]:
    """Which of the rows lie on the reference's training side, and which on its scored side."""
    reference_data = reference.data
    parts = (reference.split.train, reference.split.test)
    if _same_rows(data, reference_data):
        return mask_of(parts[0], len(data)), mask_of(parts[1], len(data))
    if data.recording is not None and reference_data.recording is not None:
        train, test = (reference_data.recording.take(rows).present() for rows in parts)
        if set(train).isdisjoint(test):
            return data.recording.among(train), data.recording.among(test)
        if data.within_recordings and reference_data.within_recordings:
            in_train, in_test = (
                rows_in(data, intervals_of(reference_data, rows)) for rows in parts
            )
            return in_train & ~in_test, in_test & ~in_train
    raise InputError("The split is within recordings or by rows, and this run has other rows.")


def _same_rows(one: Dataset, other: Dataset) -> bool:
    if not (one.has_features and other.has_features):
        return False
    names = [keys.recording and keys.recording.names for keys in (one, other)]
    files = [keys.file and keys.file.names for keys in (one, other)]
    return (
        (len(one), names[0], files[0]) == (len(other), names[1], files[1])
        and (one.time is None or other.time is None or np.array_equal(one.time, other.time))
        and (one.line is None or other.line is None or np.array_equal(one.line, other.line))
    )


def _with_starting_model(split: Split, data: Dataset, train: Ints, test: Ints) -> Split:
    """A run that continues from a model has seen and heard all that the model has."""
    prior = data.prior
    if prior is None:
        return split
    if prior.learned[test].any() or touching(data, test, np.flatnonzero(prior.learned)).any():
        raise InputError(
            "The run starts from a model that was trained on rows that would be held out here, "
            "so its score would be too good. Train it from the beginning."
        )
    voices = data.voice_evidence(
        test,
        (*data.speakers_of(train), *prior.speakers),
        all_named=data.speakers_known(train) and prior.speakers_known,
        same_sound=split.kind == "stretch",
    )
    overlap = split.overlap if prior.complete else "unknown"
    return msgspec.structs.replace(split, voices=voices, overlap=overlap)
