"""Recognises a model's training recordings in other data, even if they have been converted.

It adds these arrays to `Model.training_record`:

    landmark_codes, landmark_times  a sample of the landmarks of each training recording
    landmark_counts, name_keys      for each such recording, how many, and the key of its name
    table_recordings                the keys of the names that they and their sounds have in tables
"""

from collections.abc import Mapping

import numpy as np

from phonotope.audio.landmarks import Landmarks, find_copies
from phonotope.base.arrays import Array, Ints, Mask, sample_evenly
from phonotope.data.corpus.copies import name_keys, sounds_of, text_keys
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.tables.feature_table import sound_id

Record = Mapping[str, Array]

_LANDMARKS_KEPT = 10_000
_MIN_KEPT_PER_RECORDING = 16
_ENOUGH_LANDMARKS = 12
"""A copy with fewer, such as that of one short word, is sometimes missed."""


def recordings_record(data: Dataset, rows: Ints) -> dict[str, Array]:
    """The arrays by which the recordings of these rows are recognised."""
    if data.corpus is None or data.recording is None:
        columns = filter(None, (data.origins.recording, data.origins.sound))
        names = [name for column in columns for name in column.take(rows).present()]
        if names:
            return {"table_recordings": text_keys(names)}
        return {}
    recordings = data.corpus.recordings
    used = np.flatnonzero(np.bincount(data.recording.codes[rows]))
    sounds = sounds_of(data.corpus)
    parts = sounds.landmarks.by_recording(len(recordings))
    limit = max(_MIN_KEPT_PER_RECORDING, _LANDMARKS_KEPT // max(1, len(used)))
    kept = []
    for codes, times in (parts[index] for index in used.tolist()):
        sample = sample_evenly(len(codes), limit)
        kept.append((codes[sample], times[sample]))
    landmarks = Landmarks.of_recordings(kept)
    return {
        "landmark_codes": landmarks.codes,
        "landmark_times": landmarks.times,
        "landmark_counts": np.array([len(codes) for codes, _ in kept], np.int32),
        "name_keys": name_keys(recordings)[used],
        "table_recordings": text_keys(sound_id(sounds.signatures[index]) for index in used),
    }


def recording_keys(corpus: Corpus) -> Array:
    """(recordings, 2): the key of each one's file, and of its decoded sound."""
    pairs = ((one.fingerprint, one.sound or one.fingerprint) for one in corpus.recordings)
    return text_keys(text for pair in pairs for text in pair).reshape(-1, 2)


def learned_recordings(record: Record, corpus: Corpus) -> tuple[Mask, bool]:
    """Which recordings hold training sound, and whether it is certain that the others do not."""
    exact = np.asarray(np.isin(recording_keys(corpus), record["trained"]).any(axis=1))
    if exact.all():
        return exact, True
    sounds = sounds_of(corpus)
    converted = _converted(record, corpus, sounds.landmarks) & ~exact
    signatures = Column.of(sounds.signatures).codes
    learned = np.isin(signatures, signatures[exact | converted])
    counts = np.bincount(sounds.landmarks.recordings, minlength=len(learned))
    may_be_missed = bool(converted.any() and (counts[~learned] < _ENOUGH_LANDMARKS).any())
    return learned, not may_be_missed


def learned_table_rows(record: Record, table: Dataset) -> tuple[Mask, bool]:
    """Which rows are training rows or lie in their recordings, and whether the others surely not.

    A recording that only has the name of a training recording may be a copy of it, or another.
    """
    learned = table.rows_among(record["trained"]) | learned_sounds(record, table)
    known = record.get("table_recordings", ())
    origins = table.origins
    if origins.recording is None:
        return learned, True
    codes = origins.recording.codes
    same_name = _named_in(origins.recording, known)
    learned |= np.isin(codes, codes[learned & same_name])
    return learned, not (same_name & ~learned).any()


def learned_sounds(record: Record, data: Dataset) -> Mask:
    """Which rows have the `sound_id` of training sound. None do, unless they are a table's."""
    if data.origins.sound is None:
        return np.zeros(len(data), dtype=bool)
    return _named_in(data.origins.sound, record.get("table_recordings", ()))


def _converted(record: Record, corpus: Corpus, landmarks: Landmarks) -> Mask:
    converted = np.zeros(len(corpus.recordings), dtype=bool)
    if "landmark_counts" not in record:  # Models before format version 3 have no landmarks.
        return converted
    counts = record["landmark_counts"]
    both = Landmarks(
        np.concatenate([record["landmark_codes"], landmarks.codes]),
        np.concatenate([record["landmark_times"], landmarks.times]),
        np.concatenate([np.arange(len(counts)).repeat(counts), landmarks.recordings + len(counts)]),
    )
    families = np.concatenate([record["name_keys"], name_keys(corpus.recordings)])
    for copy in find_copies(both, families):
        if copy.first < len(counts) <= copy.second:
            converted[copy.second - len(counts)] = True
    return converted


def _named_in(column: Column, keys: Array | tuple[()]) -> Mask:
    named: Mask = np.append(np.isin(text_keys(column.names), keys), False)[column.codes]
    return named
