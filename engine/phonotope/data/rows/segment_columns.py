"""The named columns of rows that are segments.

In an interview, two people may speak at once. So a segment's speaker, word and neighbours come
from its own speaker's tiers, and not from whatever lies at its midpoint.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Corpus, Recording, Span, Tier
from phonotope.data.corpus.spans import SpanIndex
from phonotope.data.corpus.views import union
from phonotope.data.rows.columns import SPEAKER, speech_columns
from phonotope.data.rows.dataset import Column, LazyColumns
from phonotope.phonetics.phones import is_silence

OVERLAP = "overlap"
PAUSE = "sil"
"""Stands for an unlabelled gap before or after a segment."""

_MIN_PAUSE_SECONDS = 0.03
"""A shorter gap is only a boundary that was placed twice."""
_MIN_OVERLAP_SECONDS = 0.001


def segment_columns(corpus: Corpus, tier: str, segments: Sequence[Tier]) -> LazyColumns:
    """`segments` has, for each recording, the intervals of `tier` that are rows."""
    recordings = corpus.recordings
    first_rows = np.cumsum([0, *map(len, segments)])
    midpoints = np.concatenate([(spans.starts + spans.ends) / 2 for spans in segments])
    owners = [
        _owners(recording, tier, spans)
        for recording, spans in zip(recordings, segments, strict=True)
    ]

    def for_each_recording(
        texts: Callable[[Recording, Tier, Sequence[str]], Iterable[str]],
    ) -> Column:
        parts = map(texts, recordings, segments, owners)
        return Column.of(text for part in parts for text in part)

    own_columns: dict[str, Callable[[], Column]] = {
        tier: lambda: Column.of(label for spans in segments for label in spans.labels),
        "previous": partial(for_each_recording, partial(_neighbours, tier, -1)),
        "next": partial(for_each_recording, partial(_neighbours, tier, 1)),
    }
    if any(
        len(set(speakers)) > 1 or len(r.speakers) > 1
        for r, speakers in zip(recordings, owners, strict=True)
    ):
        own_columns[OVERLAP] = partial(for_each_recording, _overlapped)
        joined = {name for r in recordings for name, view in r.tiers.items() if view.speakers}
        for name in joined - {tier}:
            own_columns[name] = partial(for_each_recording, partial(_own_labels, name))
        if corpus.speakers:
            own_columns[SPEAKER] = partial(for_each_recording, _speakers)
    return speech_columns(corpus, first_rows, midpoints, own_columns)


def _owners(recording: Recording, tier: str, segments: Tier) -> Sequence[str]:
    """The speaker in whose tier each segment stands; empty where a tier is nobody's."""
    if segments.speakers:
        return segments.speakers
    for view in recording.tiers.values():
        for speaker, source in view.sources.items():
            if speaker and source == tier:
                return [speaker] * len(segments)
    return [""] * len(segments)


def _midpoints(segments: Tier) -> Floats:
    return (segments.starts + segments.ends) / 2


def _labels_at(tier: Tier | None, times: Floats) -> list[str]:
    if tier is None:
        return [""] * len(times)
    order = np.argsort(times, kind="stable")
    spans = np.empty(len(times), dtype=int)
    spans[order] = tier.at(times[order])
    labels = [*tier.labels, ""]
    return [labels[span] for span in spans.tolist()]


def _speakers(recording: Recording, segments: Tier, owners: Sequence[str]) -> list[str]:
    if recording.speaker_tier is None:
        return [recording.speaker] * len(segments)
    known = set(recording.speakers)
    by_time = _labels_at(recording.speaker_tier, _midpoints(segments))
    return [
        owner if owner in known else other for owner, other in zip(owners, by_time, strict=True)
    ]


def _own_labels(
    name: str, recording: Recording, segments: Tier, owners: Sequence[str]
) -> list[str]:
    """The label at each segment's midpoint, in its own speaker's part of the joined tier `name`."""
    view = recording.tiers.get(name)
    times = _midpoints(segments)
    labels = _labels_at(view, times)
    if view is None or not view.speakers:
        return labels
    for owner in set(owners) - {""}:
        rows = [row for row, speaker in enumerate(owners) if speaker == owner]
        own = _labels_at(recording.tiers.get(view.sources.get(owner, "")), times[rows])
        for row, label in zip(rows, own, strict=True):
            labels[row] = label
    return labels


def _neighbours(
    name: str, step: int, recording: Recording, segments: Tier, owners: Sequence[str]
) -> list[str]:
    """The label before (`step` -1) or after (1) each segment, in its own speaker's tier."""
    if not len(segments):
        return []
    view = recording.tiers[name]
    labels = [""] * len(segments)
    # TIMIT's glottal stop has no label among the 39 phones, but it is no pause.
    unfolded = recording.tiers.get(view.sources.get("", ""))
    filled = SpanIndex(unfolded.spans() if unfolded else [])
    spans = segments.spans()
    for owner in set(owners):
        rows = [row for row, speaker in enumerate(owners) if speaker == owner]
        edges = [(0.0, 0.0, ""), *(spans[row] for row in rows), (recording.seconds, 0.0, "")]
        for position, row in enumerate(rows, 1):
            left, right = sorted((position, position + step))
            gap = edges[left][1], edges[right][0]
            is_pause = gap[1] - gap[0] >= _MIN_PAUSE_SECONDS and not filled.overlapping(*gap)
            labels[row] = PAUSE if is_pause else edges[position + step][2]
    return labels


def _overlapped(recording: Recording, segments: Tier, owners: Sequence[str]) -> list[str]:
    """Whether another speaker speaks during each segment: "yes" or "no"."""
    speech = _speech(recording)

    @cache
    def others_than(speaker: str) -> SpanIndex:
        return SpanIndex(union(span for span in speech if span[2] != speaker))

    if all(owners):
        speakers = owners
    else:
        speakers = _speakers(recording, segments, owners)
    return [
        "yes" if others_than(speaker).overlapping(start, end, _MIN_OVERLAP_SECONDS) else "no"
        for (start, end, _), speaker in zip(segments.spans(), speakers, strict=True)
    ]


def _speech(recording: Recording) -> list[Span]:
    """When each person speaks, by the finest of their tiers, as spans labelled with their names."""
    finest: dict[str, Tier] = {}
    for view in recording.tiers.values():
        for speaker, name in view.sources.items():
            if speaker and len(recording.tiers[name]) > len(finest.get(speaker, ())):
                finest[speaker] = recording.tiers[name]
    if not finest:
        if recording.speaker_tier:
            return recording.speaker_tier.spans()
        return []
    return [
        (start, end, speaker)
        for speaker, tier in finest.items()
        for start, end, label in tier.spans()
        if not is_silence(label)
    ]
