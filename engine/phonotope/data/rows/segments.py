"""Rows that are segments: the labelled intervals of a tier, or whole recordings."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from phonotope.base.memory import require_memory
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.corpus.take_labels import read_take_labels
from phonotope.data.rows.columns import SPEAKER, speech_columns
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.matrices import release
from phonotope.data.rows.segment_columns import segment_columns
from phonotope.data.rows.settings import RowSettings
from phonotope.data.rows.stream import rows_of_frames
from phonotope.errors import InputError

DURATION = "duration"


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
    return spans if has_sound.all() else spans.take(np.flatnonzero(has_sound))


def require_segments(segments: Iterable[Tier], tier: str | None) -> None:
    if not any(segments):
        raise InputError(f"The tier {tier!r} has no labelled interval to measure.")


def pooled(data: Dataset, settings: RowSettings) -> Dataset:
    """From a dataset of frames, one with a row for each segment or each recording."""
    assert data.corpus is not None and data.recording is not None and data.features is not None
    recordings, tier = data.corpus.recordings, settings.segment_tier
    front_end = data.features.build()
    intervals = [segments_of(recording, tier) for recording in recordings]
    require_segments(intervals, tier)
    segments = settings.segments(intervals[0], front_end)
    names = settings.pooling.names(data.feature_names)
    if segments.with_duration:
        names += (DURATION,)
    counts = np.array([len(spans) for spans in intervals])
    require_memory(4 * int(counts.sum()) * len(names), "Measuring the intervals")
    first_rows = np.append(0, counts.cumsum())
    X = np.empty((first_rows[-1], len(names)), dtype=np.float32)
    for index, spans in enumerate(intervals):
        frames = data.X[slice(*data.first_rows[index : index + 2])]
        (rows,) = rows_of_frames([frames], front_end, replace(segments, intervals=spans))
        X[first_rows[index] : first_rows[index + 1]] = rows.values
        if index % 256 == 0:
            release(data.X)
    starts = np.concatenate([spans.starts for spans in intervals])
    ends = np.concatenate([spans.ends for spans in intervals])
    codes = np.arange(len(recordings), dtype=np.int32).repeat(counts)
    if tier is None:
        columns = speech_columns(data.corpus, first_rows, (starts + ends) / 2)
    else:
        columns = segment_columns(data.corpus, tier, intervals)
    test, excluded = np.array([(one.test, one.excluded) for one in recordings]).T
    return replace(
        data,
        X=X,
        feature_names=names,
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
