"""Turns edits of tiers into annotations.

In every function, `files` is the corpus as it was read, without annotations, and the result is a
new `Annotations`. A view is a tier that is computed from others, such as the joined phones of
several speakers. An edit of a view is stored for the tier from which it is computed.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from phonotope.data.corpus import views
from phonotope.data.corpus.anchors import anchored, current_names, sound_of
from phonotope.data.corpus.annotations import (
    TYPED,
    Annotations,
    CorrectedToken,
    TierRecord,
    tier_digest,
)
from phonotope.data.corpus.changes import (
    applied,
    changed_spans,
    changes_of_edit,
    composed,
    moved_times,
    touches,
)
from phonotope.data.corpus.hierarchy import with_dependents
from phonotope.data.corpus.label_text import storable_label
from phonotope.data.corpus.merge import merged
from phonotope.data.corpus.overlay import (
    annotated_recording,
    annotated_tier,
    base_tier,
    boundaries_at,
    changed_records,
)
from phonotope.data.corpus.recordings import Change, Corpus, Recording, Span, Tier
from phonotope.data.corpus.spans import SpanIndex, without_needless_boundaries
from phonotope.phonetics.token_correction import TokenCorrection

Records = dict[tuple[str, str], TierRecord | None]
"""By (tier, recording), as `Annotations.with_records` takes them."""


def with_edited_tiers(
    annotations: Annotations, files: Corpus, name: str, tiers: Mapping[str, Tier]
) -> Annotations:
    """The annotations after the user has edited or added the tier `name`.

    `tiers` has its new state in each edited recording, by the recording's name. Only the intervals
    that differ are stored. A model-labelled tier stays so, since a few corrections do not make the
    rest the user's.
    """
    annotations = anchored(annotations, files)
    records = Records()
    for as_read in files.recordings:
        if as_read.name in tiers:
            recording = annotated_recording(as_read, annotations)
            before = recording.tiers.get(name, Tier.of_spans(()))
            changes = changes_of_edit(before, _with_storable_labels(tiers[as_read.name], before))
            records |= records_with_changes(annotations, as_read, recording, name, changes)
    return annotations.with_records(records)


def with_model_tiers(
    annotations: Annotations, files: Corpus, name: str, tiers: Mapping[str, Tier]
) -> Annotations:
    """With a model-labelled tier added to some recordings, or put in place of an earlier one.

    Where the new tier has the boundaries that the user placed, they still count as the user's.
    """
    annotations = anchored(annotations, files)
    records = Records()
    for recording in files.recordings:
        if recording.name in tiers:
            tier = tiers[recording.name]
            earlier = annotations.record(name, recording.name) or TierRecord()
            records[name, recording.name] = TierRecord(
                sound=sound_of(recording.sound),
                spans=tuple(span for span in tier.spans() if span[2]),
                by_model=True,
                speaker=tier.speaker,
                replaces=tier_digest(recording.tiers.get(name)),
                placed_boundaries=earlier.placed_boundaries,
                corrections=earlier.corrections,
            )
    return annotations.with_records(records)


def with_tier_checked(
    annotations: Annotations, files: Corpus, recording_name: str, name: str
) -> Annotations:
    """The annotations after the user has checked a model-labelled tier in one recording."""
    annotations = anchored(annotations, files)
    as_read = files.recording(recording_name)
    records = Records()
    for source in annotated_recording(as_read, annotations).tiers[name].sources.values() or [name]:
        record = _editable_record(annotations, as_read, source)
        in_file = as_read.tiers.get(source)
        checked_in_file = None if in_file is None else tuple(in_file.spans())
        records[source, recording_name] = replace(
            record, checked=True, checked_in_file=checked_in_file
        )
    return annotations.with_records(records)


def with_correction(
    annotations: Annotations,
    files: Corpus,
    recording_name: str,
    name: str,
    index: int,
    correction: TokenCorrection | None,
) -> Annotations:
    """With a correction to the measurements of one interval of a tier. None removes it."""
    annotations = anchored(annotations, files)
    as_read = files.recording(recording_name)
    recording = annotated_recording(as_read, annotations)
    source, index = views.source_of(recording, name, index)
    tier = recording.tiers[source]
    tokens = [
        CorrectedToken(float(tier.starts[at]), float(tier.ends[at]), value)
        for at, value in sorted({**tier.corrections, index: correction}.items())
        if value is not None
    ]
    record = replace(_editable_record(annotations, as_read, source), corrections=tuple(tokens))
    kept = record_if_needed(record, as_read.tiers.get(source))
    return annotations.with_records({(source, recording_name): kept})


def replayed(
    annotations: Annotations,
    files: Corpus,
    step: tuple[Annotations, Annotations],
    files_then: Corpus,
) -> Annotations:
    """Make an undo or a redo on label files that have changed since the edit.

    `step` has the annotations before and after it, and `files_then` the corpus to which those
    refer. After an export the files hold the edit, so going back to the earlier annotations would
    change nothing; the opposite edit must be made.
    """
    start, end = (anchored(state.without_generated(), files_then) for state in step)
    changed = changed_records(start, end)
    earlier = {recording.name: recording for recording in files_then.recordings}
    present = {recording.name: recording for recording in files.recordings}
    names = current_names(
        {name: earlier[name].sound for name in changed if name in earlier},
        {name: recording.sound for name, recording in present.items()},
    )
    annotations = anchored(annotations, files)
    records = Records()
    for name, tier_names in changed.items():
        for tier in tier_names:
            first = start.record(tier, name)
            last = end.record(tier, name)
            if name not in names:
                records[tier, name] = last
                continue
            recording = present[names[name]]
            in_file = earlier[name].tiers.get(tier)
            if _is_same_in_files(in_file, recording.tiers.get(tier)):
                records[tier, recording.name] = last
            else:
                ends = first or TierRecord(), last or TierRecord()
                records[tier, recording.name] = _replayed_record(
                    annotations, recording, tier, ends, in_file
                )
    return anchored(annotations.with_records(records), files)


def records_with_changes(
    annotations: Annotations,
    as_read: Recording,
    recording: Recording,
    name: str,
    changes: Sequence[Change],
) -> Records:
    """The records after changes to a tier of `recording`, which is `as_read` with annotations."""
    tier = recording.tiers.get(name)
    if tier is None:
        by_tier = {name: list(changes)}
    elif not tier.derived:
        by_tier = with_dependents(recording.tiers, name, changes)
    else:
        by_tier = {}
        for source, steps in views.source_changes(recording, name, changes).items():
            by_tier |= with_dependents(recording.tiers, source, steps)
    records = Records()
    for source, steps in by_tier.items():
        in_file = as_read.tiers.get(source)
        record = _with_changes(_editable_record(annotations, as_read, source), in_file, steps)
        records[source, as_read.name] = record_if_needed(record, in_file)
    return records


def record_if_needed(record: TierRecord, in_file: Tier | None) -> TierRecord | None:
    """The record, or None if the tier is the same without it."""
    if in_file is None or record.spans is not None or record.holds_work:
        return record
    if record.corrected or record.placed_boundaries or record.as_made:
        return record
    return None


def _with_storable_labels(tier: Tier, before: Tier) -> Tier:
    """The tier with its new labels in the form in which a label file will give them back."""
    typed = {label: storable_label(label) for label in set(tier.labels) - set(before.labels)}
    return dataclasses.replace(tier, labels=tuple(typed.get(label, label) for label in tier.labels))


def _editable_record(annotations: Annotations, as_read: Recording, name: str) -> TierRecord:
    """The record to which an edit is added. A generated tier then stops being generated again."""
    record = annotations.record(name, as_read.name) or TierRecord()
    in_file = as_read.tiers.get(name)
    if record.spans is not None and record.replaces is None:
        if base_tier(in_file, record) is in_file:
            record = TierRecord()
        else:
            record = replace(record, replaces=tier_digest(in_file))
    return replace(record, sound=sound_of(as_read.sound))


def _with_changes(
    record: TierRecord, in_file: Tier | None, changes: Sequence[Change]
) -> TierRecord:
    """The record with further changes, combined with those that it already holds."""
    base = base_tier(in_file, record)
    before = merged(base, record.changes)
    wanted = without_needless_boundaries(applied(before.spans, changes), base)
    # An exported change is kept while another label file lacks it, unless it is edited again.
    edited = changed_spans(changes)
    outdated = {change for change in before.done if touches(change, edited)}
    combined = composed([change for change in record.changes if change not in outdated], changes)
    if before.conflicts and merged(base, combined).spans != wanted:
        # The user has edited a disputed interval as it is shown, which decides the dispute.
        combined = composed(before.pending, changes)
    placed = set(record.placed_boundaries)
    if base.origin == "model":
        placed.update(time for change in changes for time in moved_times(change))
        # An ELAN file has rounded the times that were placed before the export.
        placed = set(boundaries_at(sorted(placed), Tier.of_spans(wanted)))
    return replace(
        record,
        changes=tuple(combined),
        corrected=base.origin == "model" and (record.corrected or bool(changes)),
        placed_boundaries=tuple(sorted(placed)),
        corrections=tuple(_moved_corrections(record, in_file, changes)),
        as_made=record.as_made and _without_retyped_labels(record.as_made, changes),
    )


def _without_retyped_labels(as_made: Sequence[Span], changes: Sequence[Change]) -> tuple[Span, ...]:
    """The model's spans, with `TYPED` for each label that the changes replace.

    A label that is typed back to the one in the label file leaves no change on record. Without
    this mark, the next alignment would not know that it is the user's.
    """
    retyped = sorted(new for old, new in changes if old and new and new[2] not in (old[2], ""))
    if not retyped:
        return tuple(as_made)
    index = SpanIndex(retyped)
    return tuple((*span[:2], TYPED) if index.at(*span[:2]) else span for span in as_made)


def _moved_corrections(
    record: TierRecord, in_file: Tier | None, changes: Iterable[Change]
) -> Iterable[CorrectedToken]:
    """The corrected tokens at their new times, without those of deleted or blanked intervals."""
    if not record.corrections:
        return
    tier, moves = annotated_tier(in_file, record), dict(changes)
    spans = tier.spans()
    for index, correction in tier.corrections.items():
        span = moves.get(spans[index], spans[index])
        if span is not None and span[2]:
            yield CorrectedToken(span[0], span[1], correction)


def _is_same_in_files(earlier: Tier | None, present: Tier | None) -> bool:
    if earlier is None or present is None:
        return earlier is present
    return earlier.spans_with_blanks() == present.spans_with_blanks()


def _replayed_record(
    annotations: Annotations,
    as_read: Recording,
    name: str,
    step: tuple[TierRecord, TierRecord],
    earlier: Tier | None,
) -> TierRecord | None:
    """The record of one tier after a step, when the file's tier is no longer `earlier`."""
    first, last = step
    in_file = as_read.tiers.get(name)
    if last.spans is not None and last.spans != first.spans:
        return replace(last, replaces=tier_digest(in_file))
    start, end = (base_tier(earlier, record) for record in step)
    back = [change.reversed() for change in merged(start, first.changes).pending]
    if first.spans != last.spans:
        back = composed(back, changes_of_edit(start, end))
    changes = composed(back, merged(end, last.changes).pending)
    record = _editable_record(annotations, as_read, name)
    present = annotated_tier(in_file, record)
    record = _with_changes(record, in_file, merged(present, changes).pending)
    record = replace(
        record,
        checked=last.checked,
        corrected=last.corrected,
        placed_boundaries=last.placed_boundaries,
        as_made=last.as_made or record.as_made,
        corrections=last.corrections,
    )
    return record_if_needed(record, in_file)
