"""What a model remembers of its training data, so that no score passes that data off as new.

`Model.training_record` holds these arrays:

    trained       sorted keys of the training rows of a table, or of the files and sounds heard
    learned       a bit for each row of the run's dataset: it was trained on
    scored        likewise: it was scored
    class_shares  each class's fraction of the training rows
    columns       (3, features): the lowest, median and highest value in a table's training rows

`recognition` adds those by which it knows copies of its training recordings.
"""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from phonotope.base.arrays import Array, Ints, Mask, mask_of, sample_evenly
from phonotope.data.rows.dataset import Dataset, PriorTraining
from phonotope.evaluation import recognition
from phonotope.model.model import Model
from phonotope.results import Split, TrainingData

MAX_ROWS_REMEMBERED = 250_000
"""Of a larger table a sample is kept, and other data is then never called new."""


@dataclass(frozen=True, eq=False)
class ScoredRows:
    rows: Ints
    split: Split
    notes: tuple[str, ...] = ()


def remember(
    data: Dataset, train: Ints, scored: Ints, start: Model | None = None
) -> tuple[TrainingData, dict[str, Array]]:
    """The record of a run that trained on `train`, and on the data of its `start` model."""
    learned = mask_of(train, len(data))
    speakers = set(data.speakers_of(train))
    known = data.speakers_known(train)
    complete = True
    inherited = np.empty(0, dtype=np.uint64)
    if start is not None and (prior := data.prior) is not None:
        learned |= prior.learned
        speakers |= set(prior.speakers)
        known &= prior.speakers_known
        # A row's key depends on the order of its columns.
        same_keys = data.corpus is not None or start.feature_names == data.feature_names
        complete = prior.complete and same_keys
        inherited = start.training_record.get("trained", inherited)
    rows = np.flatnonzero(learned)
    if data.corpus is None:
        complete &= len(rows) <= MAX_ROWS_REMEMBERED
        keys = data.row_keys(rows[sample_evenly(len(rows), MAX_ROWS_REMEMBERED)])
    else:
        assert data.recording is not None
        keys = recognition.recording_keys(data.corpus)[
            np.flatnonzero(np.bincount(data.recording.codes[rows]))
        ]
    record = TrainingData(
        fingerprint=data.fingerprint,
        items=len(data),
        speakers=tuple(sorted(speakers)),
        speakers_known=known,
        complete=complete,
    )
    recordings = recognition.recordings_record(data, rows)
    if start is not None and not is_own_data(start, data):
        for name in recordings.keys() & start.training_record.keys():
            recordings[name] = np.concatenate([start.training_record[name], recordings[name]])
    return record, {
        **recordings,
        "trained": np.union1d(keys, inherited),
        "learned": np.packbits(learned),
        "scored": np.packbits(mask_of(scored, len(data))),
    }


def is_own_data(model: Model, data: Dataset) -> bool:
    """Whether these are the very rows that the model's run divided."""
    known = model.origin.data
    same_size = known is not None and known.items == len(data)
    return same_size and known is not None and known.fingerprint == data.fingerprint


def prior_training(model: Model, data: Dataset) -> PriorTraining:
    """Which of the rows a model has learned from, and whose voices it has heard."""
    known, record = model.origin.data, model.training_record
    if known is None:
        return PriorTraining(np.zeros(len(data), dtype=bool), complete=False)
    complete = known.complete
    if is_own_data(model, data):
        learned = _learned_in_own_data(model, len(data))
        complete = True
    elif (model.features is None) != (data.corpus is None):
        # A table may hold the features of the very recordings. Only its `sound_id` can show it.
        learned = recognition.learned_sounds(record, data)
        complete = False
    elif data.corpus is not None and data.recording is not None:
        recordings, certain = recognition.learned_recordings(record, data.corpus)
        learned = recordings[data.recording.codes]
        complete = complete and certain
    else:
        learned, certain = recognition.learned_table_rows(record, data)
        if learned.any() and not complete:
            # Only a sample was remembered, so any of the other rows may have been learned too.
            learned[:] = True
        complete &= certain
    if model.origin.split is not None and model.origin.split.overlap == "unknown":
        complete = False
    speakers = {*known.speakers, *data.speakers_of(np.flatnonzero(learned))}
    return PriorTraining(learned, tuple(sorted(speakers)), known.speakers_known, complete)


def scored_rows(model: Model, data: Dataset, usable: Ints | None = None) -> ScoredRows:
    """The rows on which a model is scored, out of `usable` (default: all but the excluded).

    On its own data, these are by default the ones that its run held out. Otherwise they are all
    that it has not learned from, or if it has learned from every one, all of them.
    """
    prior = prior_training(model, data)
    if usable is None and is_own_data(model, data) and (split := model.origin.split) is not None:
        held = np.flatnonzero(_bits(model, "scored", len(data)))
        split = _with_voices(split, model, data, held, prior)
        if split.held_out and "learned" not in model.training_record:
            return _without_copies(ScoredRows(held, split), data, prior.learned)
        return ScoredRows(held, split)
    rows = np.arange(len(data)) if usable is None else usable
    if data.excluded is not None and not data.excluded[rows].all():
        rows = rows[~data.excluded[rows]]
    learned, notes = prior.learned[rows], []
    split = Split("other-data", overlap="none" if prior.complete else "unknown")
    if learned.all():
        split = Split("other-data", overlap="some")
    elif learned.any():
        what = data.described(rows[learned])
        notes.append(f"Not scored, since the model was trained on them: {what}.")
        rows = rows[~learned]
    recognised = np.flatnonzero(prior.learned)
    # A voice that shares a folder or a name with training sound is a training voice.
    scored_speakers = set(data.speakers_of(rows))
    same_sound = bool(len(recognised)) and (
        not scored_speakers or not scored_speakers.isdisjoint(data.speakers_of(recognised))
    )
    voices = data.voice_evidence(
        rows, prior.speakers, all_named=prior.speakers_known, same_sound=same_sound
    )
    return ScoredRows(rows, msgspec.structs.replace(split, voices=voices), tuple(notes))


def with_start(data: Dataset, start: Model) -> Dataset:
    """The rows, marked with what a starting model has already learned from."""
    in_its_order = data
    if data.corpus is None:
        order = [data.feature_names.index(name) for name in start.feature_names]
        if order != sorted(order):
            table = data.as_read()
            in_its_order = replace(table, X=table.X[:, order], fingerprint="")
    return replace(data, prior=prior_training(start, in_its_order))


def _without_copies(scored: ScoredRows, data: Dataset, learned: Mask) -> ScoredRows:
    """The splits of format version 1 let copies of a row or a sound fall on both sides."""
    assert data.content is not None
    copies = np.isin(data.content[scored.rows], data.content[learned])
    if not copies.any():
        return scored
    if copies.all():
        return replace(scored, split=msgspec.structs.replace(scored.split, overlap="some"))
    what = data.described(scored.rows[copies])
    note = f"Not scored, since they are copies of training data: {what}."
    return ScoredRows(scored.rows[~copies], scored.split, (note,))


def _with_voices(
    split: Split, model: Model, data: Dataset, rows: Ints, prior: PriorTraining
) -> Split:
    """The run's own split, judged by the speakers as they are now named or confirmed."""
    from_scratch = not model.origin.spec.get("start")
    trained = np.flatnonzero(prior.learned)
    all_named = data.speakers_known(trained) and (from_scratch or prior.speakers_known)
    if from_scratch:
        heard = data.speakers_of(trained)
    else:
        heard = prior.speakers
    same_sound = split.kind in ("none", "stretch")
    voices = data.voice_evidence(rows, heard, all_named=all_named, same_sound=same_sound)
    return msgspec.structs.replace(split, voices=voices)


def _learned_in_own_data(model: Model, count: int) -> Mask:
    if "learned" in model.training_record:
        return _bits(model, "learned", count)
    # Format version 1 kept only the scored rows, so all the others count as learned.
    split = model.origin.split
    held_out = split is not None and split.held_out
    if held_out:
        return ~_bits(model, "scored", count)
    return np.ones(count, dtype=bool)


def _bits(model: Model, name: str, count: int) -> Mask:
    return np.unpackbits(model.training_record[name], count=count).astype(bool)
