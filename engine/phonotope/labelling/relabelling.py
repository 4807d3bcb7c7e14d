"""Gives spans of a corpus a label, in its annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.corpus.anchors import anchored
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.overlay import annotated_recording
from phonotope.data.corpus.recordings import Corpus, Tier
from phonotope.data.rows.keys import Interval
from phonotope.errors import InputError

_SAME_TIME = 1e-5


def relabelled(
    annotations: Annotations,
    files: Corpus,
    tier: str,
    intervals: Iterable[Interval],
    label: str,
    snap: float = 0.0,
) -> Annotations:
    """New annotations in which the intervals have `label` in a tier, which may be new.

    `files` is the corpus without annotations. See `with_spans` for `snap`.
    """
    spans = defaultdict(list)
    for name, start, end in intervals:
        spans[name].append((start, end))
    annotations = anchored(annotations, files)
    edited: dict[str, dict[str, Tier]] = defaultdict(dict)
    for as_read in files.recordings:
        if as_read.name in spans:
            tiers = annotated_recording(as_read, annotations).tiers
            for name, own in _by_speaker_tier(tiers, tier, spans[as_read.name]).items():
                times = np.array(own).clip(0, as_read.seconds)
                old = tiers.get(name, Tier.of_spans(()))
                edited[name][as_read.name] = with_spans(old, times, label, snap)
    for name, by_recording in edited.items():
        annotations = with_edited_tiers(annotations, files, name, by_recording)
    return annotations


def _by_speaker_tier(
    tiers: Mapping[str, Tier], name: str, spans: list[tuple[float, float]]
) -> dict[str, list[tuple[float, float]]]:
    """The spans by the tier that is to get them, so that another speaker's labels are not cut.

    A span of a joined tier goes to the speaker whose interval fits it best. If several fit alike,
    the span must be listed once for each, as it is when all their rows were selected.
    """
    view = tiers.get(name)
    if view is None or len(set(view.speakers)) < 2:
        return {name: spans}
    by_tier = defaultdict(list)
    for (start, end), times_listed in Counter(spans).items():
        shared = np.minimum(view.ends, end) - np.maximum(view.starts, start)
        fit = shared / (np.maximum(view.ends, end) - np.minimum(view.starts, start))
        if fit.max() <= 0:
            by_tier[name].append((start, end))
            continue
        speakers = sorted({view.speakers[index] for index in np.flatnonzero(fit == fit.max())})
        if len(speakers) > times_listed:
            raise InputError(
                f"{' and '.join(speakers)} both speak from {start:.3f} to {end:.3f} s. Change the "
                f"label in the speaker's own tier, such as {view.sources[speakers[0]]}."
            )
        for speaker in speakers:
            by_tier[view.sources[speaker]].append((start, end))
    return by_tier


def with_spans(tier: Tier, spans: Floats, label: str, snap: float = 0.0) -> Tier:
    """The tier with (n, 2) starts and ends labelled, and what lay there cut back to make room.

    An end within `snap` seconds of a boundary moves to it, so that spans made of whole frames leave
    no slivers of the old label. Spans that overlap are joined. An empty label leaves a gap.
    """
    old = tier.spans_with_blanks()
    edges = np.array([span[:2] for span in old], dtype=float).reshape(-1, 2)
    snapped = _snapped(spans, np.unique(edges), snap + _SAME_TIME)
    spans = np.where(snapped[:, 1:] > snapped[:, :1], snapped, spans)
    wanted = {(start, end) for start, end in spans.tolist() if end > start}
    # An interval that only changes its label cuts nothing, though it may overlap another voice.
    whole = wanted & {span[:2] for span in old}
    starts, ends = _joined(wanted - whole)
    if label:
        new = [(*times, label) for times in zip(starts, ends, strict=True)]
    else:
        new = []
    firsts = np.searchsorted(ends, edges[:, 0], "right")
    stops = np.searchsorted(starts, edges[:, 1])
    for (start, end, text), first, stop in zip(old, firsts.tolist(), stops.tolist(), strict=True):
        if (start, end) in whole:
            text = label
            if not label:
                continue
        if first >= stop or start == end:
            new.append((start, end, text))
        else:
            pieces = zip([start, *ends[first:stop]], [*starts[first:stop], end], strict=True)
            new += [(left, right, text) for left, right in pieces if right > left]
    return tier.with_spans(sorted(new))


def label_of(tier: Tier | None, start: float, end: float) -> str:
    """The label that fills most of a span; empty if most of it has none."""
    if tier is None:
        return ""
    overlaps = np.minimum(tier.ends, end) - np.maximum(tier.starts, start)
    seconds: dict[str, float] = defaultdict(float)
    for index in np.flatnonzero(overlaps > 0).tolist():
        seconds[tier.labels[index]] += overlaps[index]
    seconds[""] += end - start - sum(seconds.values())
    return max(seconds, key=seconds.__getitem__)


def _snapped(times: Floats, boundaries: Floats, reach: float) -> Floats:
    if not len(boundaries):
        return times
    nearest = boundaries[np.searchsorted((boundaries[1:] + boundaries[:-1]) / 2, times)]
    return np.where(np.abs(nearest - times) <= reach, nearest, times)


def _joined(spans: Iterable[tuple[float, float]]) -> tuple[list[float], list[float]]:
    """Sorted starts and ends without overlaps. Spans that only touch stay apart."""
    starts: list[float] = []
    ends: list[float] = []
    for start, end in sorted(spans):
        if ends and start < ends[-1] - _SAME_TIME:
            ends[-1] = max(ends[-1], end)
        else:
            starts.append(max(start, ends[-1]) if ends else start)
            ends.append(end)
    return starts, ends
