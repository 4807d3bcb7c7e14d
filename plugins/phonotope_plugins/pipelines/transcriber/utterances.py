"""Labelled recordings as frames, in pieces short enough to align."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from phonotope.plugin import (
    Corpus,
    Dataset,
    Features,
    Floats,
    InputError,
    Recording,
    Report,
    Tier,
    extract,
    is_silence,
)

WORDS = "words"
PAUSE = "sil"
_SHORTEST_PAUSE = 0.03
_LONGEST_SECONDS = 30.0


@dataclass(frozen=True, eq=False)
class LabelledUtterance:
    """A stretch of one speaker's speech: its rows in the dataset, and its reference tiers."""

    speaker: str
    rows: slice
    times: Floats
    phones: Tier
    words: Tier | None


def utterances(
    corpus: Corpus, features: Features, label: str | None, report: Report, pause: str = PAUSE
) -> tuple[Dataset, list[LabelledUtterance]]:
    """The frames of the recordings that have the tier `label`, and their labelled parts.

    In a corpus that labels no silence, the gaps between labels are called `pause`.
    """
    labelled = [
        recording for recording in corpus.recordings if len(recording.tiers.get(label or "", ()))
    ]
    if label is None or not labelled:
        named = f"a tier {label!r}" if label else "a tier"
        raise InputError(f"Transcription needs phones with times, and no recording has {named}.")
    if not any(
        map(is_silence, {name for recording in labelled for name in recording.tiers[label].labels})
    ):
        labelled = [_with_pauses(recording, label, pause) for recording in labelled]
    data = extract(corpus.only(labelled), features, label=label, report=report)
    assert data.corpus is not None and data.recording is not None and data.time is not None
    edges = data.first_rows
    found = []
    for recording, (first, stop) in zip(data.corpus.recordings, pairwise(edges), strict=True):
        phones = recording.tiers[label]
        words = recording.tiers.get(WORDS)
        for start, end in pairwise(_cuts(phones)):
            rows = slice(*(first + np.searchsorted(data.time[first:stop], [start, end])).tolist())
            if rows.start < rows.stop:
                spoken = None
                if words and words.origin != "model":
                    spoken = _between(words, start, end)
                part = _between(phones, start, end)
                found.append(
                    LabelledUtterance(recording.speaker, rows, data.time[rows], part, spoken)
                )
    if not found:
        raise InputError(f"No frame lies within the labels of the tier {label!r}.")
    return data, found


def _with_pauses(recording: Recording, label: str, pause: str) -> Recording:
    tier = recording.tiers[label]
    starts = np.append(0, np.maximum.accumulate(tier.ends))
    ends = np.append(tier.starts, recording.seconds)
    gaps = ends - starts >= _SHORTEST_PAUSE
    starts = np.append(tier.starts, starts[gaps])
    ends = np.append(tier.ends, ends[gaps])
    labels = tier.labels + (pause,) * int(gaps.sum())
    order = np.argsort(starts, kind="stable")
    filled = Tier(starts[order], ends[order], tuple(labels[index] for index in order))
    return replace(recording, tiers={**recording.tiers, label: filled})


def _cuts(phones: Tier) -> list[float]:
    """A long tier is cut after the longest span in reach, which is most often a pause."""
    cuts = [float(phones.starts[0])]
    last = phones.ends.max()
    lengths = phones.ends - phones.starts
    while last - cuts[-1] > _LONGEST_SECONDS:
        reach = cuts[-1] + _LONGEST_SECONDS * np.array([0.5, 1])
        first, stop = np.searchsorted(phones.starts, reach)
        if first < stop:
            cut = phones.ends[first + lengths[first:stop].argmax()]
        else:
            cut = reach[1]
        cuts.append(float(max(cut, reach[0])))
    return [*cuts, float(last)]


def _between(tier: Tier, start: float, end: float) -> Tier:
    part = slice(*np.searchsorted(tier.starts, [start, end]))
    return Tier(tier.starts[part], tier.ends[part], tier.labels[part])
