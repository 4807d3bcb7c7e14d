"""Lays a dataset's annotations over the tiers that were read from its label files."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from phonotope.data.corpus.anchors import anchored
from phonotope.data.corpus.annotations import (
    Annotations,
    CorrectedToken,
    TierRecord,
    tier_digest,
)
from phonotope.data.corpus.label_text import are_sentences
from phonotope.data.corpus.merge import merged
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.corpus.spans import SAME_SECONDS, SpanIndex, overlap, snapped
from phonotope.data.corpus.views import with_views
from phonotope.phonetics.token_correction import TokenCorrection


def annotated(files: Corpus, annotations: Annotations) -> Corpus:
    """The corpus with the user's edits and the models' tiers.

    If the files have no tier that serves as the label, the user's first own tier does, unless it
    holds sentences.
    """
    if not annotations:
        return files
    annotations = anchored(annotations, files)
    recordings = (annotated_recording(recording, annotations) for recording in files.recordings)
    return _with_label(files.only(recordings), annotations)


def reannotated(files: Corpus, earlier: Corpus, old: Annotations, new: Annotations) -> Corpus:
    """`annotated(files, new)`, made quickly from `earlier`, which is `annotated(files, old)`.

    Both annotations must have passed through `anchored`, which matches them with the recordings by
    their sound. A tier whose record is the same stays the same object.
    """
    changed = changed_records(old, new)
    recordings = []
    for original, recording in zip(files.recordings, earlier.recordings, strict=True):
        if original.name in changed:
            unchanged = {
                name: tier
                for name, tier in recording.tiers.items()
                if name not in changed[original.name] and not tier.derived
            }
            start = replace(
                original, tiers={**original.tiers, **unchanged}, tiers_as_read=original.tiers
            )
            # A view may hide an emptied tier, whose record must then be laid over the file again.
            views = {name for name, tier in recording.tiers.items() if tier.derived}
            recording = annotated_recording(start, new, changed[original.name] | views)
        recordings.append(recording)
    return _with_label(files.only(recordings), new)


def as_read(corpus: Corpus) -> Corpus:
    """The corpus without its annotations."""
    recordings = []
    for recording in corpus.recordings:
        if recording.tiers_as_read is not None:
            restored = replace(recording, tiers=recording.tiers_as_read, tiers_as_read=None)
            recording = with_views(restored)
        recordings.append(recording)
    return corpus.only(recordings)


def changed_records(old: Annotations, new: Annotations) -> dict[str, set[str]]:
    """For each recording whose annotations differ, the names of the tiers in which they do."""

    def identities(annotations: Annotations, other: Annotations) -> set[tuple[str, str, int]]:
        # A record is never changed, so its identity stands for its content.
        shared = set(map(id, other.layers))
        return {
            (name, layer.tier, id(record))
            for layer in annotations.layers
            if id(layer) not in shared
            for name, record in layer.recordings.items()
        }

    changed: dict[str, set[str]] = {}
    for name, tier, _ in identities(old, new) ^ identities(new, old):
        changed.setdefault(name, set()).add(tier)
    return changed


def annotated_recording(
    recording: Recording, annotations: Annotations, only: Collection[str] | None = None
) -> Recording:
    """One recording with its anchored annotations, or `only` those of some tiers."""
    tiers = {}
    for name in annotations.tier_names:
        record = annotations.record(name, recording.name)
        if record is not None and (only is None or name in only):
            tiers[name] = annotated_tier(recording.tiers.get(name), record)
    if not tiers and only is None:
        return recording
    if recording.tiers_as_read is None:
        in_files = recording.tiers
    else:
        in_files = recording.tiers_as_read
    tiers = {**recording.tiers, **tiers}
    return with_views(replace(recording, tiers=tiers, tiers_as_read=in_files))


def annotated_tier(in_file: Tier | None, record: TierRecord) -> Tier:
    """A tier as the user sees it, from the label file's tier of that name, if there is one."""
    tier = base_tier(in_file, record)
    if record.changes:
        result = merged(tier, record.changes)
        tier = replace(
            tier.with_spans(result.spans),
            origin="model" if tier.origin == "model" else "edit",
            changes=tuple(result.pending) if record.spans is None else (),
            conflicts=tuple(result.conflicts),
            derived=False,
        )
    if record.checked:
        tier = replace(tier, origin="edit")
    if record.corrected:
        tier = replace(tier, corrected=True)
    if record.placed_boundaries:
        tier = replace(tier, placed_boundaries=boundaries_at(record.placed_boundaries, tier))
    if record.corrections:
        tier = replace(tier, corrections=corrections_by_index(record.corrections, tier))
    return tier


def base_tier(in_file: Tier | None, record: TierRecord) -> Tier:
    """The tier to which a record's changes apply."""
    if record.spans is None:
        if in_file is None:
            return Tier.of_spans((), origin="edit")
        return in_file
    if not record.by_model:
        return Tier.of_spans(sorted(record.spans), origin="edit")
    own = replace(Tier.of_spans(sorted(record.spans), origin="model"), speaker=record.speaker)
    own = own.with_blanks_apart()
    if in_file is None or record.replaces == tier_digest(in_file):
        return own
    if record.replaces is None:  # It is generated, and must not hide a tier that a person made.
        return own if in_file.origin == "model" else in_file
    # The tier has been exported. The file is now the document, and may have been edited since.
    if agree(in_file, own.with_spans(merged(own, record.changes).spans)):
        return own
    return in_file


def agree(first: Tier, second: Tier) -> bool:
    """Whether both have the same labels at the same times, as far as a label file can tell."""
    if first.labels != second.labels:
        return False
    times = [np.append(tier.starts, tier.ends) for tier in (first, second)]
    return bool(np.allclose(times[0], times[1], rtol=0, atol=SAME_SECONDS))


def corrections_by_index(
    tokens: Sequence[CorrectedToken], tier: Tier
) -> dict[int, TokenCorrection]:
    """Finds each corrected token in a tier, in which Praat may have moved its boundaries."""
    spans = tier.spans()
    index = SpanIndex(spans)
    positions = {span: at for at, span in enumerate(spans)}
    corrections = {}
    for token in tokens:
        span = index.best_match(token.start, token.end)
        if span is None:
            continue
        longer = max(span[1] - span[0], token.end - token.start)
        if 2 * overlap(span, token.start, token.end) >= longer:
            corrections[positions[span]] = token.correction
    return corrections


def boundaries_at(times: Sequence[float], tier: Tier) -> tuple[float, ...]:
    """The tier's boundaries at these times."""
    boundaries = np.union1d(tier.starts, tier.ends)
    return tuple(np.intersect1d(snapped(np.array(times), boundaries), boundaries).tolist())


def _with_label(corpus: Corpus, annotations: Annotations) -> Corpus:
    usable = set(corpus.label_choices) - corpus.model_labels
    if corpus.label in usable:
        return corpus
    for name in annotations.without_generated().tier_names:
        tiers = (
            recording.tiers[name] for recording in corpus.recordings if name in recording.tiers
        )
        if name in usable and not are_sentences(label for tier in tiers for label in tier.labels):
            return replace(corpus, label=name)
    return replace(corpus, label=None)
