"""Tiers that are computed from other tiers, and the way back from an edit of one to its sources.

There are three such views: one tier of each kind over all speakers, TIMIT's 61 phones folded to
39, and the centre phones of triphones. No file holds them, and they follow every edit.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from phonotope.data.corpus.changes import applied, changes_between, composed, is_of_boundary
from phonotope.data.corpus.merge import merged
from phonotope.data.corpus.model_names import is_reserved_for_user, model_name
from phonotope.data.corpus.recordings import Change, Recording, Span, Tier
from phonotope.data.corpus.spans import (
    SAME_SECONDS,
    SpanIndex,
    is_bare_boundary,
    parts_outside,
    same_times,
    without_needless_boundaries,
)
from phonotope.phonetics.label_mapping import FOLDED_TO_39
from phonotope.phonetics.phones import is_silence

TiersBySpeaker = Mapping[str, Mapping[str, str]]
"""As `Recording.tiers_by_speaker`."""

TIMIT_PHONES = "phones-61"
UNNAMED = "labels"
"""The tier of a format that has no names for tiers."""

_FOLDED = FOLDED_TO_39 | {"q": ""}
_LATER_STATE = re.compile(r"\[[3-9]\]$")
_TRIPHONE = re.compile(r"[^-\s]+-([^+\s]+)\+\S+")
_BIPHONE = re.compile(r"[^-+\s]+-([^-+\s]+)|([^-+\s]+)\+[^-+\s]+")
_ALIGNED = re.compile(r"(?P<speaker>.+) - (?P<kind>phones|words)( \(model\))?")


def with_views(recording: Recording) -> Recording:
    """The recording with its views, and its speakers' turns, computed from its other tiers."""
    sources = {name: tier for name, tier in recording.tiers.items() if not tier.derived}
    views = joined_tiers(sources, recording.tiers_by_speaker)
    phones = recording.tiers.get("phones")
    # A view over speakers is no view of plain phones. It is joined again here, and must not stay.
    if phones is not None and "" in phones.sources and "phones" not in views:
        view = phone_view(sources)
        views["phones"] = phones if view is None else view
    aligned = _aligned_by_speaker(recording)
    for kind, tier in joined_tiers(sources, aligned).items():
        by_people = views[kind].sources if kind in views else {}
        if by_people and "" not in by_people and tier.sources.keys() - by_people.keys():
            # Some speakers' tiers have been checked, and the others' are still the aligner's.
            names = {**tier.sources, **by_people}
            views |= joined_tiers(sources, {who: {kind: name} for who, name in names.items()})
            if by_people.keys().isdisjoint(tier.sources):
                continue
        plain = sources.get(kind)
        if plain is not None and not (len(plain) or plain.conflicts or is_reserved_for_user(plain)):
            # The aligner empties it when the transcript gains a second speaker.
            del sources[kind]
        views[model_name(kind) if kind in sources or kind in views else kind] = tier
    speaker_tier = recording.speaker_tier
    if speaker_tier is not None and speaker_tier.derived:
        speaker_tier = turns(sources, recording.tiers_by_speaker, recording.seconds)
    return replace(recording, tiers=views | sources, speaker_tier=speaker_tier)


def with_speakers_renamed(recording: Recording, names: Mapping[str, str]) -> Recording:
    """Speakers who are not in `names` keep their names."""
    by_speaker: dict[str, dict[str, str]] = {}
    for speaker, kinds in recording.tiers_by_speaker.items():
        by_speaker.setdefault(names.get(speaker, speaker), {}).update(kinds)
    speaker_tier = recording.speaker_tier
    if speaker_tier is not None:
        labels = tuple(names.get(speaker, speaker) for speaker in speaker_tier.labels)
        speaker_tier = replace(speaker_tier, labels=labels)
    return with_views(replace(recording, tiers_by_speaker=by_speaker, speaker_tier=speaker_tier))


def joined_tiers(tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker) -> dict[str, Tier]:
    """One tier for each kind of label, over all speakers."""
    sources: dict[str, dict[str, str]] = defaultdict(dict)
    for speaker, kinds in by_speaker.items():
        for kind, name in kinds.items():
            if name != kind:
                sources[kind][speaker] = name
    anyone = None
    if sources and len(by_speaker) > 1:
        speech = speech_by_speaker(tiers, by_speaker).values()
        anyone = SpanIndex(union(span for spans in speech for span in spans))
    return {kind: _joined(tiers, names, anyone) for kind, names in sources.items()}


def speech_by_speaker(
    tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker
) -> dict[str, list[Span]]:
    """When each speaker is not silent, by the finest of their tiers."""
    speech = {}
    for speaker, kinds in by_speaker.items():
        finest = max((tiers[name] for name in kinds.values()), key=len)
        pauses = set(filter(is_silence, set(finest.labels)))
        speech[speaker] = union(span for span in finest.spans() if span[2] not in pauses)
    return speech


def union(spans: Iterable[Span]) -> list[Span]:
    """The stretches of time that the spans cover, sorted and without labels."""
    stretches: list[Span] = []
    for start, end, _ in sorted(spans):
        if stretches and start <= stretches[-1][1]:
            stretches[-1] = (stretches[-1][0], max(end, stretches[-1][1]), "")
        else:
            stretches.append((start, end, ""))
    return stretches


def turns(tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker, seconds: float) -> Tier:
    """Who speaks when. A pause belongs to the speaker before it, so every frame has a speaker."""
    speech = speech_by_speaker(tiers, by_speaker)
    spans = sorted(
        (start, end, speaker) for speaker, spoken in speech.items() for start, end, _ in spoken
    )
    if not spans:
        return Tier.of_spans([(0.0, seconds, speaker) for speaker in speech], derived=True)
    next_starts = [*(start for start, _, _ in spans[1:]), seconds]
    extended, reached = [], 0.0
    for (start, end, speaker), next_start in zip(spans, next_starts, strict=True):
        # A short remark within another's turn does not take over the rest of that turn.
        if end >= reached:
            end = max(end, next_start)
        extended.append((min(start, reached), end, speaker))
        reached = max(reached, end, next_start)
    return Tier.of_spans(extended, derived=True)


def phone_view(tiers: Mapping[str, Tier]) -> Tier | None:
    """Plain phones, if the tiers hold TIMIT's 61 phones or triphones."""
    if TIMIT_PHONES in tiers:
        return _folded(tiers[TIMIT_PHONES])
    if UNNAMED in tiers:
        return _centre_phones(tiers[UNNAMED])
    return None


def source_of(recording: Recording, name: str, index: int) -> tuple[str, int]:
    """The name of the tier that holds one span of a view, and its index there."""
    view = recording.tiers[name]
    if not view.derived:
        return name, index
    source = view.sources[view.speakers[index] if view.speakers else ""]
    spans = recording.tiers[source].spans()
    start = float(view.starts[index])
    end = float(view.ends[index])
    candidates = SpanIndex(spans).at(start, end) or SpanIndex(spans).overlapping(start, end)
    return source, spans.index(candidates[0])


def source_changes(
    recording: Recording, view_name: str, changes: Sequence[Change]
) -> dict[str, list[Change]]:
    """The changes to a view, as changes to the tiers that it is computed from, by their names."""
    view = recording.tiers[view_name]
    sources = {name: recording.tiers[name] for name in view.sources.values()}
    indices = {name: SpanIndex(tier.spans_with_blanks()) for name, tier in sources.items()}
    speakers = dict(zip(view.spans(), view.speakers, strict=False))
    relabelled = _with_centre if view.sources.get("") == UNNAMED else _as_typed
    # Boundaries between blanks come and go as intervals change, and each source has its own.
    of_intervals = [change for change in changes if not is_of_boundary(change, view)]
    by_source: dict[str, list[Change]] = defaultdict(list)
    for old, new in of_intervals or changes:
        if old is None:
            assert new is not None
            by_source[_source_of_new(view, new)].append(Change(None, new))
            continue
        for name in [view.sources[speakers[old]]] if old in speakers else sources:
            steps = _in_source(old, new, indices[name], relabelled)
            if steps:
                by_source[name] += steps
                break
    shown = {new[0] for _, new in changes if new is not None and is_bare_boundary(new, view)}
    for name, steps in by_source.items():
        # The view does not show all of a source, so hidden intervals may have to give way.
        steps = merged(sources[name], _with_pauses_fitted(steps, indices[name])).pending
        by_source[name] = _with_bare_boundaries(steps, sources[name], shown, recording.seconds)
    return by_source


def _with_bare_boundaries(
    changes: Sequence[Change], tier: Tier, shown: set[float], seconds: float
) -> list[Change]:
    """A blanked interval keeps its boundaries, and a labelled one has none within it.

    `shown` are the times at which the edit has left a boundary between blanks in the view.
    """
    kept: set[Span] = set()
    for old, new in changes:
        if old is not None and old[2]:
            kept |= {(time, time, "") for time in old[:2] if new is None or time in shown}
    kept = {span for span in kept if 0 < span[0] < seconds - SAME_SECONDS}
    after = applied(tier.spans_with_blanks(), changes)
    wanted = without_needless_boundaries(sorted([*after, *kept.difference(after)]), tier)
    return composed(changes, changes_between(after, wanted))


def _joined(tiers: Mapping[str, Tier], names: Mapping[str, str], anyone: SpanIndex | None) -> Tier:
    """`names` gives each speaker's tier, and `anyone` the times at which somebody speaks."""
    spans, speakers, corrections, blanks, boundaries = [], [], [], [], set[float]()
    for speaker, name in names.items():
        tier = tiers[name]
        pauses = set(filter(is_silence, set(tier.labels)))
        for index, span in enumerate(tier.spans()):
            parts = [span]
            if anyone is not None and span[2] in pauses:
                # One speaker's silence must not hide another's speech.
                parts = parts_outside(span, anyone.overlapping(*span[:2], tolerance=0))
            spans += parts
            speakers += [speaker] * len(parts)
            corrections += [tier.corrections.get(index)] * len(parts)
        blanks += [(start, end, "") for start, end in tier.blanks]
        boundaries.update(tier.placed_boundaries)
    order = sorted(range(len(spans)), key=lambda index: spans[index][0])
    in_order = [corrections[index] for index in order]
    origins = {tiers[name].origin for name in names.values()}
    view = Tier.of_spans([spans[index] for index in order], derived=True)
    labelled = SpanIndex(view.spans())
    blanks = [blank for blank in blanks if not labelled.overlapping(*blank[:2])]
    if blanks:
        blanks = without_needless_boundaries(sorted([*labelled.spans, *blanks]), view)
    else:
        blanks = []
    return replace(
        view,
        origin="model" if "model" in origins else "edit" if "edit" in origins else "file",
        sources=dict(names),
        speakers=tuple(speakers[index] for index in order),
        corrections={at: value for at, value in enumerate(in_order) if value is not None},
        blanks=tuple((start, end) for start, end, label in blanks if not label),
        keeps_blanks=any(tiers[name].keeps_blanks for name in names.values()),
        placed_boundaries=tuple(sorted(boundaries)),
    )


def _aligned_by_speaker(recording: Recording) -> TiersBySpeaker:
    """The tiers that an aligner has added for each speaker, such as `Ann - phones`."""
    by_people = {source.key for source in recording.file_tiers if source.tier.origin != "model"}
    by_model = {source.key for source in recording.file_tiers if len(source.tier)} - by_people
    # An alignment that was added beside an earlier one must not hide the corrections in that.
    left_out = by_people | set(map(model_name, by_model))
    by_speaker: dict[str, dict[str, str]] = defaultdict(dict)
    for name, tier in recording.tiers.items():
        match = _ALIGNED.fullmatch(name)
        if match is not None and name not in left_out and len(tier):
            speaker = tier.speaker or match["speaker"]
            if not recording.is_on_other_channel(speaker):
                by_speaker[speaker][match["kind"]] = name
    return by_speaker


def _folded(tier: Tier) -> Tier:
    """Lee and Hon's 39 classes. They leave the glottal stop without a label."""
    labels = tuple(map(_FOLDED.get, tier.labels, tier.labels))
    # The blank of a glottal stop is no gap. If it were, any edit would delete the stop.
    view = replace(tier, labels=labels, derived=True, sources={"": TIMIT_PHONES}, keeps_blanks=True)
    return view.with_blanks_apart()


def _centre_phones(tier: Tier) -> Tier | None:
    """The phones of triphones such as `hh-iy+t`, or of HTS's `sil^hh-iy+t=er@...`; else None.

    HTS may have a line for each state of a phone, and those are joined.
    """
    if "+" not in "".join(tier.labels):
        return None
    centres = [_centre(label) for label in tier.labels]
    if 2 * sum(centre is not None for centre in centres) < len(tier):
        return None
    phones = [
        label[centre or slice(None)] for label, centre in zip(tier.labels, centres, strict=True)
    ]
    firsts = np.array([True, *(not _LATER_STATE.search(label) for label in tier.labels[1:])])
    return replace(
        tier.take(np.flatnonzero(firsts)),
        ends=tier.ends[np.roll(firsts, -1)],
        labels=tuple(compress(phones, firsts)),
        derived=True,
        sources={"": UNNAMED},
    )


def _centre(label: str) -> slice | None:
    """Where the centre phone stands in a triphone or biphone."""
    match = _TRIPHONE.match(label) or _BIPHONE.fullmatch(label)
    if match is None:
        return None
    return slice(*match.span(match.lastindex or 0))


def _with_centre(triphone: str, phone: str) -> str:
    centre = _centre(triphone)
    if centre is None or not phone:
        return phone
    return triphone[: centre.start] + phone + triphone[centre.stop :]


def _as_typed(source_label: str, typed: str) -> str:
    return typed


def _in_source(
    old: Span, new: Span | None, source: SpanIndex, relabelled: Callable[[str, str], str]
) -> list[Change]:
    """The changes to the intervals of one source that the view shows as `old`.

    Usually that is one interval with the same times. It may also be the several states of one
    phone, or a pause of which the view shows only the part in which nobody else speaks.
    """
    parts = source.at(*old[:2])
    parts = [span for span in parts if span[2] == old[2]][:1] or parts[:1]
    if not parts and old[2]:
        parts = [span for span in source.overlapping(*old[:2]) if span[1] > span[0]]
    changes = []
    for part in parts:
        start, end, label = part
        if new is not None and new[2] != old[2]:
            label = relabelled(label, new[2])
        is_clipped = start < old[0] - SAME_SECONDS or end > old[1] + SAME_SECONDS
        if is_clipped and (new is None or new[2] != old[2]):
            hidden = parts_outside(part, [(*union([old, new or old])[0][:2], "")])
            changes.append(Change(part, (*new[:2], label) if new else None))
            changes += [Change(None, span) for span in hidden]
        elif new is None:
            changes.append(Change(part, None))
        elif same_times(part, old):
            changes.append(Change(part, (*new[:2], label)))
        else:
            start = _moved_edge(start, old[0], new[0], max)
            end = _moved_edge(end, old[1], new[1], min)
            changes.append(Change(part, (start, end, label) if end > start else None))
    return [change for change in changes if change.old != change.new]


def _moved_edge(
    edge: float, old: float, new: float, inner: Callable[[float, float], float]
) -> float:
    """Where an edge of a source's interval goes when the view's edge moves from `old` to `new`."""
    if old == new:
        return edge
    if abs(edge - old) <= SAME_SECONDS:
        return new
    # The edge of a clipped pause is where another speaker starts or stops, and is not its own.
    if inner(edge, old) == old:
        return edge
    return inner(edge, new)


def _source_of_new(view: Tier, span: Span) -> str:
    """A new interval belongs to the speaker whose interval is nearest, or in a tie, before it."""
    if not view.speakers:
        return next(iter(view.sources.values()))
    distances = np.maximum(span[0] - view.ends, view.starts - span[1]).clip(0)
    pauses = np.array([is_silence(label) for label in view.labels])
    nearest = int(np.lexsort((pauses, distances))[0])
    return view.sources[view.speakers[nearest]]


def _with_pauses_fitted(changes: Sequence[Change], source: SpanIndex) -> list[Change]:
    """Adds the changes to neighbours that the view does not show, such as a hidden pause."""
    changed = {change.old for change in changes}
    news = SpanIndex(sorted(change.new for change in changes if change.new is not None))
    neighbours: dict[Span, Span] = {}
    for old, new in changes:
        if old is None or new is None:
            continue
        for span in source.overlapping(old[0] - 2 * SAME_SECONDS, old[1] + 2 * SAME_SECONDS):
            if span in changed or not is_silence(span[2]) or not span[2]:
                continue
            start, end, label = neighbours.get(span, span)
            if span[1] == old[0] and new[0] > old[0] and not news.overlapping(old[0], new[0]):
                end = new[0]
            if span[0] == old[1] and new[1] < old[1] and not news.overlapping(new[1], old[1]):
                start = new[1]
            neighbours[span] = start, end, label
    fitted = [Change(old, new) for old, new in neighbours.items() if old != new]
    return [*changes, *fitted]
