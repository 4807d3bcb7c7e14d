"""Brings annotations up to date with label files that have changed, and resolves conflicts.

`files` is always the corpus as it was read, without annotations.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from phonotope.base.outputs import ANNOTATIONS, is_unedited_export, is_unedited_output
from phonotope.data.corpus.anchors import anchored, former_name, sound_of, withheld
from phonotope.data.corpus.annotations import Annotations, TierRecord, tier_digest
from phonotope.data.corpus.changes import (
    changes_of_edit,
    changes_to_match,
    moved_times,
    with_same_boundaries,
)
from phonotope.data.corpus.editing import Records, record_if_needed, records_with_changes
from phonotope.data.corpus.merge import merged
from phonotope.data.corpus.model_names import model_name, plain_name
from phonotope.data.corpus.overlay import agree, annotated_recording, annotated_tier, base_tier
from phonotope.data.corpus.recordings import EXPORTED_FORMATS, Change, Corpus, Recording, Span, Tier
from phonotope.data.corpus.spans import SpanIndex, same_times
from phonotope.errors import InputError
from phonotope.results import counted, first_names

Side = Literal["mine", "files"]

_MAX_NAMED = 3
_NUMBER = re.compile(r"_\d+$")


class Conflict(NamedTuple):
    """An interval that the user has edited here, and that has also changed in its label file."""

    recording: str
    tier: str
    change: Change
    in_file: Span | None

    def __str__(self) -> str:
        mine = self.change.new
        start = (mine or self.change.old or (0.0,))[0]
        timed = mine is None or self.in_file is None or not same_times(mine, self.in_file)
        return (
            f"In {self.recording}, the tier {self.tier} has changed at {start:.3f} s both here and "
            f"in its label file. You have {_described(mine, timed=timed)}, and the file has "
            f"{_described(self.in_file, timed=timed)}."
        )


def settled(annotations: Annotations, files: Corpus) -> Annotations:
    """The annotations anchored to the files, and without what the files now hold themselves.

    After an export into the label files, the exported edits are thus forgotten, and those files
    can be edited elsewhere without a conflict.
    """
    annotations = with_present_names(annotations, files)
    recordings = {recording.name: recording for recording in files.recordings}
    annotations = _with_corrections_in_files(annotations, files)
    records, whole = Records(), []
    for tier, name, record in annotations.records():
        if name not in recordings:
            continue
        if record.spans is not None and not record.by_model:
            records[tier, name] = None
            whole.append((tier, recordings[name], record))
            continue
        remainder = _remainder(record, recordings[name], tier)
        if remainder != record:
            records[tier, name] = remainder
    if not records:
        return annotations
    order = annotations.tier_names
    annotations = annotations.with_records(records)
    for tier, recording, record in whole:
        annotations = annotations.with_records(_as_changes(annotations, recording, tier, record))
    # The first of the user's tiers may be the default label, so the order must not change.
    position = {tier: index for index, tier in enumerate(order)}
    layers = sorted(annotations.layers, key=lambda layer: position.get(layer.tier, len(order)))
    return Annotations(tuple(layers))


def conflicts_in(corpus: Corpus) -> list[Conflict]:
    """The conflicts of an annotated corpus. Until they are resolved, it shows the user's edits."""
    conflicts = []
    for recording in corpus.recordings:
        if awaited_files(corpus, recording):
            continue
        for name, tier in recording.tiers.items():
            if tier.conflicts and not tier.derived:
                theirs = SpanIndex(sorted(change.old for change in tier.changes if change.old))
                for change in tier.conflicts:
                    start, end, _ = change.old or change.new or (0.0, 0.0, "")
                    in_file = theirs.best_match(start, end)
                    conflicts.append(Conflict(recording.name, name, change, in_file))
    return conflicts


def awaited_files(corpus: Corpus, recording: Recording) -> list[Path]:
    """The label files that could not be read, if the recording has edits that were made to one.

    Such edits are no conflict. They wait until the file is mended.
    """
    in_files = {version.key for version in recording.file_tiers}
    if not any(tier.conflicts for name, tier in recording.tiers.items() if name not in in_files):
        return []
    return unreadable_files(corpus, recording)


def unreadable_files(corpus: Corpus, recording: Recording) -> list[Path]:
    """The recording's label files that could not be read."""
    opening = f"{recording.path.stem.casefold()}."
    paths = (problem.path for problem in corpus.problems)
    return [path for path in paths if path.name.casefold().startswith(opening)]


def conflict_note(conflicts: Sequence[Conflict]) -> str:
    if len(conflicts) == 1:
        return str(conflicts[0])
    return f"{conflicts[0]} There are {len(conflicts):,} such intervals."


def resolved(
    annotations: Annotations, files: Corpus, conflicts: Iterable[Conflict], keep: Side
) -> Annotations:
    """With each of these conflicts decided for the user's edit, or for the label file."""
    annotations = anchored(annotations, files)
    records = Records()
    disputed: dict[tuple[str, str], list[Change]] = {}
    for conflict in conflicts:
        disputed.setdefault((conflict.tier, conflict.recording), []).append(conflict.change)
    for (tier, name), chosen in disputed.items():
        record = annotations.record(tier, name)
        in_file = files.recording(name).tiers.get(tier)
        if record is None:
            continue
        base = base_tier(in_file, record)
        group = with_same_boundaries(set(chosen) & set(record.changes), record.changes)
        changes = [change for change in record.changes if change not in group]
        if keep == "mine":
            others = set(merged(base, changes).pending)
            changes += [step for step in merged(base, record.changes).pending if step not in others]
        records[tier, name] = record_if_needed(replace(record, changes=tuple(changes)), in_file)
    return annotations.with_records(records)


def withheld_note(annotations: Annotations, files: Corpus) -> str:
    """Names the recordings whose labels wait for their sound; empty if there are none."""
    present = {recording.name for recording in files.recordings}
    names = {former_name(name) for _, name in withheld(annotations, files)}
    sentences = []
    if names & present:
        changed = sorted(names & present)
        sentences.append(
            f"The sound of {first_names(changed, _MAX_NAMED)} has changed since you labelled "
            f"{'it' if len(changed) == 1 else 'them'}, so your labels may be at the wrong times. "
            "They are kept, but not used."
        )
    if names - present:
        missing = sorted(names - present)
        sentences.append(
            f"Your labels for {first_names(missing, _MAX_NAMED)} are kept but not used, since "
            f"the dataset lacks {counted(len(missing), 'recording')} with that sound."
        )
    return " ".join(sentences)


def _described(span: Span | None, *, timed: bool) -> str:
    if span is None:
        return "no label there"
    label = repr(span[2][:40]) if span[2] else "a blank"
    if not timed:
        return label
    return f"{label} from {span[0]:.3f} to {span[1]:.3f} s"


def with_present_names(annotations: Annotations, files: Corpus) -> Annotations:
    """With the edits of each tier under the names that the tier and its recording have now."""
    annotations = anchored(annotations, files)
    recordings = {recording.name: recording for recording in files.recordings}
    removed, moved = Records(), Records()
    for tier, name, record in annotations.records():
        if name not in recordings:
            continue
        present = _present_model_name(recordings[name], tier, record)
        if present == tier and record.spans is None:
            present = _present_name(recordings[name], tier, record.changes)
        if present == tier and record.spans is None and tier not in recordings[name].tiers:
            present = _name_by_times(recordings[name], record) or tier
        if present != tier and (present, name) not in moved:
            removed[tier, name] = None
            moved[present, name] = record
    for tier, name in moved:
        if (tier, name) not in removed and annotations.without_generated().record(tier, name):
            return annotations  # That tier has edits of its own, which must not be displaced.
    if moved:
        return annotations.with_records(removed | moved)
    return annotations


def name_as_read(files: Corpus, name: str) -> str | None:
    """What the reader calls the tier that has this name in the label files."""
    versions = (version for recording in files.recordings for version in recording.file_tiers)
    return next((version.key for version in versions if version.name == name), None)


def _with_corrections_in_files(annotations: Annotations, files: Corpus) -> Annotations:
    """A generated tier is no longer made again where it has been corrected in its label file."""
    own, records = annotations.without_generated(), Records()
    for recording in files.recordings:
        for name, tier in recording.tiers.items():
            if tier.corrected and own.record(name, recording.name) is None:
                records[name, recording.name] = TierRecord(
                    sound_of(recording.sound), corrected=True
                )
    return annotations.with_records(records) if records else annotations


def _present_model_name(recording: Recording, name: str, record: TierRecord) -> str:
    """The name under which the reader has a model's tier that was exported as `name`.

    Whether it is `phones` or `phones (model)` depends on the other label files of the corpus, which
    may have changed. It is `phones` in any case when it has been checked and exported itself.
    """
    stored = {version.key: version for version in recording.file_tiers if not version.superseded}
    is_generated = record.by_model and record.replaces is None
    if name in stored or is_generated:
        return name
    renamed, plain = stored.get(model_name(name)), plain_name(name)
    if record.by_model and renamed is not None and renamed.name == name:
        return renamed.key
    if plain in stored and stored[plain].tier.origin == "model":
        return plain
    if record.spans is None and record.corrections and not record.changes and plain in stored:
        return plain  # It was checked in Praat or ELAN.
    if record.checked and plain in stored.keys() & recording.tiers.keys():
        in_file = recording.tiers[plain]
        if agree(in_file, annotated_tier(in_file if record.spans is None else None, record)):
            return plain
    return name


def _present_name(recording: Recording, name: str, changes: Sequence[Change]) -> str:
    """The name of the tier to which these changes were made.

    The reader may have given an exported tier its usual name, such as `words` for `Word`. A tier
    that was renamed in Praat or ELAN is known by the intervals that were edited.
    """
    stored = {key: tier for key, tier in recording.tiers.items() if not tier.derived}
    if name not in stored:
        for version in recording.file_tiers:
            if version.name == name and version.key in stored:
                return version.key
    edits = [change for change in changes if change.old is not None and change.old[2]]

    def fitting(key: str) -> int:
        index = SpanIndex(stored[key].spans())
        return sum(any(span and index.find(span) for span in change) for change in edits)

    if not edits or (name in stored and not _has_namesake(recording, name)):
        return name
    if name in stored and fitting(name):
        return name
    holders = [key for key in stored if fitting(key) == len(edits)]
    return holders[0] if len(holders) == 1 else name


def _name_by_times(recording: Recording, record: TierRecord) -> str | None:
    """A renamed tier that has no edits is known by the model's spans, or its corrected tokens."""
    known = [span[:2] for span in record.as_made or ()]
    known = known or [(token.start, token.end) for token in record.corrections]
    return holder_of(known, recording)


def holder_of(known: Sequence[tuple[float, float]], recording: Recording) -> str | None:
    """The name of the one tier that has intervals with most of these starts and ends."""
    holders = []
    for name, tier in recording.tiers.items():
        index = SpanIndex(tier.spans())
        if not tier.derived and 2 * sum(bool(index.at(*times)) for times in known) > len(known):
            holders.append(name)
    return holders[0] if len(holders) == 1 else None


def _has_namesake(recording: Recording, name: str) -> bool:
    """Tiers of one name are numbered in their order, which the user may have changed."""
    stem = _NUMBER.sub("", name)
    return any(key != name and _NUMBER.sub("", key) == stem for key in recording.tiers)


def _remainder(record: TierRecord, recording: Recording, name: str) -> TierRecord | None:
    """What the label files do not hold yet."""
    in_file = recording.tiers.get(name)
    if in_file is None:
        return record
    if record.checked and in_file.origin == "model":
        record = _as_checked(record, recording, name)
    elif record.spans is None and not record.checked and in_file.origin != "model":
        record = _without_aligners_changes(record)
    if record.spans is not None and record.replaces != tier_digest(in_file):
        as_made: tuple[Span, ...] | None = record.as_made or record.spans
        record = replace(
            record, spans=None, by_model=False, speaker="", replaces=None, as_made=as_made
        )
    if record.spans is None:
        record = _without_overtaken(record, recording, name)
        done = set(record.exported)
        for version in recording.file_tiers:
            # Saving that file in Praat or ELAN would bring its version of the tier back into use.
            may_return = version.superseded and version.path.suffix.lower() in EXPORTED_FORMATS
            if version.key == name and may_return and len(version.tier):
                done &= set(merged(version.tier, record.changes).done)
        changes = tuple(change for change in record.changes if change not in done)
        exported = tuple(change for change in record.exported if change not in done)
        record = replace(
            record, exported=exported, exported_to=record.exported_to if exported else ""
        )
        checked = record.checked and in_file.origin == "model"
        corrected = record.corrected and in_file.origin == "model"
        as_made = record.as_made if in_file.origin == "model" else None
        record = replace(
            record,
            changes=changes,
            checked=checked,
            checked_in_file=record.checked_in_file if checked else None,
            corrected=corrected,
            as_made=as_made,
        )
    return record_if_needed(record, in_file)


def _as_checked(record: TierRecord, recording: Recording, name: str) -> TierRecord:
    """A checked tier follows a person's edits to its label file, but not a new alignment there."""
    in_file = recording.tiers[name]
    now = tuple(in_file.spans())
    earlier = record.checked_in_file if record.spans is None else record.spans
    if earlier is None or record.checked_in_file == now:
        return replace(record, checked_in_file=now)
    paths = [one.path for one in recording.file_tiers if one.key == name and not one.superseded]
    if not any(map(is_unedited_export, paths)):
        return replace(record, checked_in_file=now)
    checked = annotated_tier(Tier.of_spans(earlier), TierRecord(changes=record.changes))
    changes = () if agree(in_file, checked) else tuple(changes_to_match(in_file, checked))
    if not all(is_unedited_output(path, ANNOTATIONS) for path in paths):
        # The alignment has kept corrections from Praat, which may be newer than the check. Each
        # difference becomes a conflict, as a new interval in the place of another does.
        own = {None, *(new for _, new in record.changes)}
        changes = tuple(one if one.new in own else Change(None, one.new) for one in changes)
    return replace(record, checked_in_file=now, changes=changes, exported=())


def _without_aligners_changes(record: TierRecord) -> TierRecord:
    """For a tier that was checked in Praat or ELAN, after an alignment that was not exported."""
    if record.as_made is None:
        return record
    as_made, placed = SpanIndex(record.as_made), set(record.placed_boundaries)

    def is_users(change: Change) -> bool:
        old, new = change
        if not placed.isdisjoint(moved_times(change)):
            return True
        if new is None:
            return old is not None and as_made.find(old) is not None
        return as_made.find(new) is None

    own = with_same_boundaries(filter(is_users, record.changes), record.changes)
    return replace(record, changes=tuple(change for change in record.changes if change in own))


def _without_overtaken(record: TierRecord, recording: Recording, name: str) -> TierRecord:
    """Drops the changes that the file in use once had, since the user has edited those there.

    In the result, `exported` are the changes that this file has now.
    """
    in_use = (one for one in recording.file_tiers if one.key == name and not one.superseded)
    suffix = next((version.path.suffix for version in in_use), "")
    done = merged(recording.tiers[name], record.changes).done
    overtaken = set(record.exported).difference(done) if suffix == record.exported_to else set()
    changes = tuple(change for change in record.changes if change not in overtaken)
    return replace(record, changes=changes, exported=tuple(done), exported_to=suffix)


def _as_changes(
    annotations: Annotations, as_read: Recording, name: str, record: TierRecord
) -> Records:
    """Format version 2 kept an edited tier whole. Its differences from the file are the edits."""
    in_file = as_read.tiers.get(name)
    edited = Tier.of_spans(sorted(record.spans or ()))
    if in_file is None:
        changes = changes_of_edit(Tier.of_spans(()), edited)
        return {(name, as_read.name): TierRecord(record.sound, tuple(changes))}
    changes = changes_to_match(in_file, edited)
    if record.replaces != tier_digest(in_file) and agree(in_file, edited.with_blanks_apart()):
        changes = []  # They were exported, perhaps with rounded times.
    file_has_changed = record.replaces != tier_digest(in_file)
    if file_has_changed:
        # A label that only the file has may be newer than the edits.
        present = SpanIndex(in_file.spans_with_blanks())
        changes = [Change(old, new) for old, new in changes if new and not present.find(new)]
    recording = annotated_recording(as_read, annotations)
    changes = merged(recording.tiers[name], changes).pending
    try:
        records = records_with_changes(annotations, as_read, recording, name, changes)
    except InputError:  # That version let an edit break ELAN's hierarchy.
        insertions = tuple(changes_of_edit(Tier.of_spans(()), edited))
        return {(f"{name} (edited)", as_read.name): TierRecord(record.sound, insertions)}
    for key, changed in records.items():
        if changed is not None and file_has_changed:
            # Nothing says which side changed an interval, so each difference becomes a conflict.
            disputed = tuple(Change(None, new) for _, new in changed.changes if new is not None)
            records[key] = replace(changed, changes=disputed)
    if in_file.origin == "model":
        checked = records.get((name, as_read.name)) or TierRecord(record.sound)
        records[name, as_read.name] = replace(checked, checked=True)
    return records
