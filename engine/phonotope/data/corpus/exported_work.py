"""Notices when a label file has lost work that was exported into it, and brings the work back.

Praat and ELAN do not reload a file that they have open. Saving there after an export puts the
file back as it was, and by then the dataset's annotations have dropped the exported edits. A
dataset therefore keeps a second `Annotations`, called `exported`, which is never laid over the
corpus. Its records have the `changes` that reached the file, `checked` if the file has the tier as
a person's, and `spans` if the export added the whole tier.

`files` is always the corpus as it was read, without annotations.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from phonotope.data.corpus.anchors import anchored, sound_of
from phonotope.data.corpus.annotations import Annotations, TierRecord, tier_digest
from phonotope.data.corpus.changes import changed_spans, composed, in_time_order, touches
from phonotope.data.corpus.editing import Records
from phonotope.data.corpus.merge import merged
from phonotope.data.corpus.recordings import Change, Corpus, Recording, Tier
from phonotope.data.corpus.settling import holder_of, unreadable_files, with_present_names
from phonotope.data.corpus.spans import SAME_SECONDS, SpanIndex
from phonotope.results import first_names

TierKey = tuple[str, str]
"""The names of a tier and of its recording."""


def remembered(exported: Annotations, annotations: Annotations, files: Corpus) -> Annotations:
    """`exported`, with the work of `annotations` that the files now hold.

    Call it before `settled` drops that work. What was since edited again in a file is forgotten.
    """
    recordings = {recording.name: recording for recording in files.recordings}
    exported = _following_renamed_tiers(anchored(exported, files), recordings)
    annotations = with_present_names(annotations, files)
    lost = set(lost_work(exported, annotations, files))
    keys = {(tier, name) for one in (exported, annotations) for tier, name, _ in one.records()}
    records = Records()
    for tier, name in sorted(keys):
        in_file = recordings[name].tiers.get(tier) if name in recordings else None
        if in_file is None or in_file.derived:
            continue
        earlier, own = exported.record(tier, name), annotations.record(tier, name) or TierRecord()
        if earlier is not None and (tier, name) in lost:
            # What the user has taken back in any case is not to be restored.
            agreed = changed_spans(merged(in_file, own.changes).done)
            changes = tuple(one for one in earlier.changes if not touches(one, agreed))
            record = replace(earlier, changes=changes)
        else:
            record = _updated(earlier or TierRecord(), own, in_file)
        if record.changes or record.spans or record.checked:
            records[tier, name] = replace(record, sound=sound_of(recordings[name].sound))
        elif earlier is not None:
            records[tier, name] = None
    return exported.with_records(records)


def lost_work(exported: Annotations, annotations: Annotations, files: Corpus) -> list[TierKey]:
    """The tiers whose exported work is neither in the label files nor in the annotations."""
    recordings = {recording.name: recording for recording in files.recordings}
    lost = []
    for tier, name, record in exported.records():
        if name in recordings and not unreadable_files(files, recordings[name]):
            own = annotations.record(tier, name) or TierRecord()
            if _is_lost(record, own, recordings[name].tiers.get(tier)):
                lost.append((tier, name))
    return lost


def lost_note(lost: Sequence[TierKey]) -> str:
    places = first_names([f"{tier} in {recording}" for tier, recording in lost])
    return (
        f"The label files no longer have work that you exported into them: {places}. Praat or "
        "ELAN may have saved a copy that it had opened before the export."
    )


def restored(
    exported: Annotations, annotations: Annotations, files: Corpus, lost: Sequence[TierKey]
) -> Annotations:
    """The annotations with the lost work as edits again, beside whatever the files have gained."""
    recordings = {recording.name: recording for recording in files.recordings}
    records = Records()
    # An alignment's other tier is not remembered if it held no work, but its record has its spans.
    names = {name for _, name in lost}
    for tier, name, own in annotations.records():
        in_file = recordings[name].tiers.get(tier) if name in names else None
        if name in names and own.as_made and own.spans is None and not in_file:
            records[tier, name] = _as_whole_tier(own, TierRecord(spans=own.as_made), in_file)
    for tier, name in lost:
        record, in_file = exported.record(tier, name), recordings[name].tiers.get(tier)
        assert record is not None
        own = annotations.record(tier, name) or TierRecord(record.sound)
        if record.spans and not in_file:
            records[tier, name] = _as_whole_tier(own, record, in_file)
        elif in_file is not None:
            is_models = in_file.origin == "model"
            missing = _missing_changes(_untouched(record.changes, own, in_file), in_file)
            records[tier, name] = replace(
                own,
                changes=tuple(_combined(own.changes, missing, in_file)),
                corrected=is_models and (own.corrected or bool(missing)),
                checked=is_models and (own.checked or record.checked),
            )
    return annotations.with_records(records)


def _following_renamed_tiers(
    exported: Annotations, recordings: dict[str, Recording]
) -> Annotations:
    records = Records()
    for tier, name, record in exported.records():
        if name in recordings and record.spans and not recordings[name].tiers.get(tier):
            holder = holder_of([span[:2] for span in record.spans], recordings[name])
            if holder is not None:
                records[tier, name], records[holder, name] = None, record
    return exported.with_records(records)


def _updated(record: TierRecord, own: TierRecord, in_file: Tier) -> TierRecord:
    """What to remember of a tier that has lost nothing. `own` is its record in the annotations."""
    is_persons = in_file.origin != "model"
    holds_work = own.corrected or own.checked or is_persons
    if not holds_work and record == TierRecord():
        return record
    if own.spans is None:
        arrived = merged(in_file, own.changes).done if holds_work else []
        inserted = sum(old is None for old, _ in arrived)
        is_added = inserted >= len(in_file) > 0
    else:
        is_added = holds_work and own.replaces != tier_digest(in_file)
        # An older copy may have the same speech uncorrected, under a speaker's earlier name.
        arrived = list(own.changes) if is_added else []
    # An editor may have been opened before any of the exports, so each earlier state is kept.
    new = in_time_order(set(arrived).difference(record.changes))
    changes = list(dict.fromkeys([*record.changes, *composed(record.changes, new), *new]))
    index = SpanIndex(in_file.spans_with_blanks())
    is_aligned = own.as_made is not None and holds_work
    return TierRecord(
        changes=tuple(change for change in changes if _is_made(change, index)),
        spans=tuple(in_file.spans()) if is_added or is_aligned or record.spans else None,
        speaker=in_file.speaker or record.speaker or own.speaker,
        checked=is_persons and (own.checked or record.checked or is_added or is_aligned),
    )


def _is_lost(record: TierRecord, own: TierRecord, in_file: Tier | None) -> bool:
    if record.spans and not in_file:
        is_emptied_here = in_file is not None and own.spans is None and _are_clearings(own.changes)
        return own.spans != record.spans and not is_emptied_here
    if in_file is None or in_file.derived or own.spans is not None:
        return False
    if record.checked and in_file.origin == "model" and not own.checked:
        return True
    index = SpanIndex(in_file.spans_with_blanks() if record.changes else ())
    return any(_is_reverted(change, index) for change in _untouched(record.changes, own, in_file))


def _are_clearings(changes: Sequence[Change]) -> bool:
    return bool(changes) and all(new is None or not new[2] for _, new in changes)


def _untouched(changes: Sequence[Change], own: TierRecord, in_file: Tier) -> list[Change]:
    """Leaves out what the annotations change again.

    A label still counts if only its interval's boundary has been moved, and not yet exported.
    """
    if not changes:
        return []
    overriding = [*filter(_changes_label, own.changes), *merged(in_file, own.changes).done]
    for_labels, for_times = changed_spans(overriding), changed_spans(own.changes)
    return [
        one for one in changes if not touches(one, for_labels if _changes_label(one) else for_times)
    ]


def _changes_label(change: Change) -> bool:
    return change.old is None or change.new is None or change.old[2] != change.new[2]


def _is_made(change: Change, tier: SpanIndex) -> bool:
    old, new = change
    if new is not None and new[2]:
        return tier.find(new) is not None
    return old is not None and bool(old[2]) and tier.find(old) is None


def _is_reverted(change: Change, tier: SpanIndex) -> bool:
    """Whether the interval has again a label or a boundary that the change had replaced."""
    old, new = change
    if _is_made(change, tier):
        return False
    if old is None or not old[2]:
        if new is None or not new[2]:
            return False
        middle = (new[0] + new[1]) / 2
        return not any(span[2] for span in tier.overlapping(middle, middle, tolerance=0))
    now = tier.best_match(*old[:2])
    if new is None or now is None:
        return tier.find(old) is not None
    has_old_time = any(
        abs(present - earlier) <= SAME_SECONDS < abs(wanted - earlier)
        for present, earlier, wanted in zip(now[:2], old[:2], new[:2], strict=True)
    )
    return has_old_time or now[2] == old[2] != new[2]


def _missing_changes(changes: Sequence[Change], in_file: Tier) -> list[Change]:
    """Of several that lead to one interval, the one that starts from the file's is taken."""
    index = SpanIndex(in_file.spans_with_blanks())
    missing = [change for change in changes if not _is_made(change, index)]
    missing.sort(key=lambda change: _is_reverted(change, index))
    return list({change.new or change.old: change for change in missing}.values())


def _combined(own: Sequence[Change], missing: Sequence[Change], in_file: Tier) -> list[Change]:
    """Where the user has since moved a boundary, the label goes on the interval as it is shown."""
    edited = changed_spans(own)
    on_top = [change for change in missing if touches(change, edited)]
    shown = in_file.with_spans(merged(in_file, own).spans)
    changes = composed(own, merged(shown, on_top).pending)
    return in_time_order([*changes, *set(missing).difference(on_top)])


def _as_whole_tier(own: TierRecord, record: TierRecord, in_file: Tier | None) -> TierRecord:
    return replace(
        own,
        spans=tuple(span for span in record.spans or () if span[2]),
        by_model=True,
        speaker=record.speaker,
        replaces=tier_digest(in_file),
        checked=record.checked,
    )
