"""Rows that are segments: the labelled intervals of a tier, or whole recordings."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from phonotope.base.memory import require_memory
from phonotope.data.corpus.model_names import model_name
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.corpus.take_labels import read_take_labels
from phonotope.data.frontend import Features
from phonotope.data.rows.columns import SPEAKER, speech_columns
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.matrices import release
from phonotope.data.rows.pooling import Pooling, is_silent
from phonotope.data.rows.segment_columns import segment_columns
from phonotope.data.rows.settings import RowSettings
from phonotope.data.rows.stream import rows_of_frames
from phonotope.data.rows.token_measurements import (
    corrected_rows,
    correction_columns,
    speaker_features,
)
from phonotope.errors import InputError
from phonotope.phonetics.measures import FORMANT_DETAILS
from phonotope.results import first_names

DURATION = "duration"
_MAX_NAMED = 8

BY_EAR = "by-ear"
"""The usual tier for answers to questions. A model chose its spans, which may be fragments."""


def segment_tier(corpus: Corpus, chosen: str | None, label: str | None) -> str:
    """The tier whose intervals are the rows: the chosen one, or else that of the label."""
    tiers = list(dict.fromkeys(name for recording in corpus.recordings for name in recording.tiers))
    offer = ", ".join(tiers) or "none"
    if chosen:
        if chosen in tiers:
            return chosen
        raise InputError(
            f"Rows that are segments need the tier {chosen!r}. These recordings have: {offer}."
        )
    for name in (label, corpus.label):
        if name in tiers:
            return str(name)
    if tiers:
        raise InputError(
            "Rows that are segments need a tier of labelled intervals as the label. "
            f"Choose one of: {offer}."
        )
    raise InputError(
        "Rows that are segments need a tier of labelled intervals. These recordings have: none."
    )


def segments_of(recording: Recording, tier: str | None) -> Tier:
    """A recording's labelled intervals in `tier`; with None, the recording as one interval."""
    if tier is None:
        # The pauses around the speech in a take are only the time that it took to click.
        take = read_take_labels(recording.path)
        start, end = (take and take.speech) or (0.0, recording.seconds)
        return Tier(np.array([start]), np.array([end]), ("",))
    spans = recording.tiers.get(tier, Tier.of_spans(())).with_blanks_apart()
    has_sound = (spans.ends > spans.starts) & (spans.starts < recording.seconds)
    if has_sound.all():
        return spans
    return spans.take(np.flatnonzero(has_sound))


def require_segments(segments: Iterable[Tier], tier: str | None) -> None:
    if not any(segments):
        raise InputError(f"The tier {tier!r} has no labelled interval to measure.")


def pooled(data: Dataset, features: Features, settings: RowSettings) -> Dataset:
    """From a dataset of frames, one with a row for each segment or each recording.

    The frames may have more columns than `features` gives, for the rows' `details`.
    """
    assert data.corpus is not None and data.recording is not None and data.features is not None
    recordings = data.corpus.recordings
    tier = settings.segment_tier
    front_end = data.features.build()
    pooling = settings.pooling
    intervals = [segments_of(recording, tier) for recording in recordings]
    require_segments(intervals, tier)
    segments = settings.segments(intervals[0], features.build())
    names = pooling.names(data.feature_names)
    feature_names = pooling.names(features.build().names)
    if segments.with_duration:
        names += (DURATION,)
        feature_names += (DURATION,)
    counts = np.array([len(spans) for spans in intervals])
    require_memory(4 * int(counts.sum()) * len(names), "Measuring the intervals")
    first_rows = np.append(0, counts.cumsum())
    X = np.empty((first_rows[-1], len(names)), dtype=np.float32)
    by_speaker = speaker_features(data.features, data.corpus.speaker_attributes)
    silent = []
    for index, (recording, spans) in enumerate(zip(recordings, intervals, strict=True)):
        frames = data.X[slice(*data.first_rows[index : index + 2])]
        (rows,) = rows_of_frames([frames], front_end, replace(segments, intervals=spans))
        X[first_rows[index] : first_rows[index + 1]] = corrected_rows(
            rows.values, recording, spans, data.features, pooling, by_speaker
        )
        if tier is None and is_silent(frames):
            silent.append(recording.name)
        if index % 256 == 0:
            release(data.X)
    details = {}
    if names != feature_names:
        if "f1" in features.build().names:
            wanted = set(pooling.names(FORMANT_DETAILS))
            details = {name: X[:, at].copy() for at, name in enumerate(names) if name in wanted}
        X = X.take([names.index(name) for name in feature_names], axis=1)
    starts = np.concatenate([spans.starts for spans in intervals])
    ends = np.concatenate([spans.ends for spans in intervals])
    codes = np.arange(len(recordings), dtype=np.int32).repeat(counts)
    if tier is None:
        columns = speech_columns(data.corpus, first_rows, (starts + ends) / 2)
    else:
        columns = segment_columns(data.corpus, tier, intervals)
    if front_end.detail_settings:
        marks = correction_columns(intervals, pooling)
        columns = columns.extended({name: partial(marks.__getitem__, name) for name in marks})
    test, excluded = np.array([(one.test, one.excluded) for one in recordings]).T
    return replace(
        data,
        X=X,
        feature_names=feature_names,
        features=features.complete(),
        details=details,
        notes=(
            *data.notes,
            *missing_tier_notes(data.corpus, tier),
            *_silence_notes(silent, pooling),
        ),
        per=settings.per,
        label=data.label and columns[str(data.label_name)],
        speaker=columns.get(SPEAKER),
        columns=columns,
        test=test[codes] if test.any() else None,
        excluded=excluded[codes] if excluded.any() else None,
        recording=Column(codes, data.recording.names),
        time=(starts + ends) / 2,
        duration=ends - starts,
    )


def missing_tier_notes(corpus: Corpus | None, tier: str | None) -> list[str]:
    """Say so if some recordings, or some of their speakers, have no labels in the tier."""
    if corpus is None or tier is None:
        return []
    missing, partial_names = [], []
    for recording in corpus.recordings:
        own = recording.tiers.get(tier)
        if not own:
            missing.append(recording)
        elif own.speakers and len(set(own.speakers)) < len(recording.speakers):
            partial_names.append(recording.name)
    notes = []
    if missing:
        note = (
            f"This leaves out {len(missing):,} of the {len(corpus.recordings):,} recordings, "
            f"which have no labels in {tier!r}: {first_names([one.name for one in missing])}."
        )
        if any(model_name(tier) in recording.tiers for recording in missing):
            note += f" A model's are in {model_name(tier)!r}."
        notes.append(note)
    if partial_names:
        notes.append(f"Some speakers have no labels in {tier!r} in {first_names(partial_names)}.")
    return notes


def _silence_notes(names: list[str], pooling: Pooling) -> list[str]:
    if not names:
        return []
    outcome = " and left out" if pooling.kind == "summary" else ""
    return [f"These recordings are silent{outcome}: {first_names(names, _MAX_NAMED)}."]
