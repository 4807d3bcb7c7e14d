"""Puts an alignment into a dataset's annotations, and finds the user's corrections there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import structs

from phonotope.alignment.corrections import CorrectedTier, Corrections, composed
from phonotope.alignment.folder_record import FolderRecord, as_written
from phonotope.alignment.result import Alignment
from phonotope.alignment.transcripts import PHONES, WORDS, owner_of, tier_name
from phonotope.base.outputs import ANNOTATIONS, is_unedited_output
from phonotope.data.corpus.annotations import Annotations, TierRecord
from phonotope.data.corpus.changes import changes_to_match, snapped
from phonotope.data.corpus.editing import Records, model_tier_name, with_model_tiers
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.errors import InputError
from phonotope.results import first_names


@dataclass(frozen=True, eq=False)
class Alignable:
    """The recordings that a new alignment may change."""

    corpus: Corpus
    corrections: dict[tuple[str, str], Corrections]
    """What the user has changed in their aligned tiers, by recording and speaker."""
    notes: tuple[str, ...]


def alignable(corpus: Corpus, annotations: Annotations) -> Alignable:
    """`corpus` has `annotations` laid over it.

    A recording is left out if the user has vouched for its aligned tiers, or if there is no record
    of how they were aligned, without which corrections cannot be told from the aligner's work.
    """
    checked = {
        recording
        for tier, recording, record in annotations.records()
        if record.checked
        and (owner_of(tier, PHONES) is not None or owner_of(tier, WORDS) is not None)
    }
    folder_records: dict[Path, FolderRecord] = {}
    corrections: dict[tuple[str, str], Corrections] = {}
    recordings, unrecorded = [], []
    for recording in corpus.recordings:
        if recording.name not in checked:
            own = _corrections_in(recording, annotations, folder_records)
            if own is None:
                unrecorded.append(recording.name)
            else:
                recordings.append(recording)
                corrections |= own
    notes = []
    if unrecorded:
        notes.append(
            "These recordings keep their alignment, which may hold corrections that this project "
            f"does not know of: {first_names(unrecorded)}. To align them again, open the project "
            "in which they were aligned, or remove their words and phones from the label files."
        )
    if not recordings:
        all_checked = "You have marked every recording as checked, so none is aligned again."
        raise InputError(notes[0] if notes else all_checked)
    return Alignable(corpus.only(recordings), corrections, tuple(notes))


def with_alignment(annotations: Annotations, files: Corpus, alignment: Alignment) -> Annotations:
    """With the alignment's tiers in place of earlier ones. They hide none of the user's tiers."""
    corpus = annotated(files, annotations)
    by_name: dict[str, dict[str, Tier]] = {}
    for recording, tiers in alignment.tiers.items():
        for name, tier in tiers.items():
            # The readers give each accented letter one spelling, which typed labels share.
            labels = tuple(map(composed, tier.labels))
            by_name.setdefault(name, {})[recording] = replace(tier, labels=labels)
    for wanted, tiers in by_name.items():
        name, earlier = model_tier_name(corpus, wanted), annotations
        annotations = with_model_tiers(annotations, files, name, tiers)
        records = Records()
        for recording, tier in tiers.items():
            record = annotations.record(name, recording)
            if record is not None:
                record = structs.replace(record, placed_boundaries=tier.placed_boundaries)
                if (recording, wanted) in alignment.merged:
                    as_made = tuple(alignment.as_made(recording, wanted))
                    record = structs.replace(record, as_made=as_made)
                in_file = files.recording(recording).tiers.get(name)
                before = earlier.record(name, recording)
                if in_file is not None and in_file.origin == "model" and not in_file.derived:
                    record = _as_changes(record, in_file, before)
                elif before is not None and before.spans and before.corrected:
                    # Corrections must stay changes, to outlast a label file that appears later.
                    changed = _as_changes(record, Tier.of_spans(before.spans), before)
                    record = structs.replace(
                        changed,
                        spans=before.spans,
                        by_model=True,
                        speaker=record.speaker,
                        replaces=record.replaces,
                    )
                records[name, recording] = record
        annotations = annotations.with_records(records)
    return annotations


def _as_changes(record: TierRecord, in_file: Tier, earlier: TierRecord | None) -> TierRecord:
    """A new alignment as changes to the one in the label file.

    A whole tier would give way to the file when that is next edited, and the corrections that
    are not yet exported would go with it.
    """
    tier, stored = Tier.of_spans(record.spans or ()), np.union1d(in_file.starts, in_file.ends)
    tier = replace(tier, starts=snapped(tier.starts, stored), ends=snapped(tier.ends, stored))
    return TierRecord(
        sound=record.sound,
        changes=tuple(changes_to_match(in_file, tier)),
        corrected=earlier is not None and earlier.corrected,
        placed_boundaries=record.placed_boundaries,
        as_made=record.as_made or record.spans,
        corrections=record.corrections,
    )


def _corrections_in(
    recording: Recording, annotations: Annotations, folder_records: dict[Path, FolderRecord]
) -> dict[tuple[str, str], Corrections] | None:
    """By recording and speaker. None if they cannot be told."""
    corrections = {}
    for owner, names in _aligned_tiers(recording):
        words, phones = (
            _corrected_tier(recording, name, annotations, folder_records) for name in names
        )
        if words is None or phones is None:
            return None
        if words.has_corrections or phones.has_corrections:
            corrections[recording.name, owner] = Corrections(words, phones)
    return corrections


def _corrected_tier(
    recording: Recording,
    name: str,
    annotations: Annotations,
    folder_records: dict[Path, FolderRecord],
) -> CorrectedTier | None:
    """A tier beside its last alignment, whether the window or the command made that."""
    tier, record = recording.tiers[name], annotations.record(name, recording.name)
    if tier.origin != "model" or not len(tier):  # No alignment can take anything from it.
        return CorrectedTier.uncorrected(tier)
    if record is not None and record.spans is not None:
        return CorrectedTier.compared(tier, record.as_made or record.spans)
    as_made = None if record is None else record.as_made
    sources = [source for source in recording.file_tiers if source.key == name]
    for source in sorted(sources, key=lambda source: source.superseded):
        # The command's TextGrid is superseded when its tiers are exported to another file.
        if not (source.superseded and as_made):
            written = as_written(source, folder_records)
            if written is not None:
                placed = np.union1d(tier.placed_boundaries, written.placed_boundaries)
                tier = replace(tier, placed_boundaries=tuple(placed.tolist()))
                since_command = CorrectedTier.compared(tier, written.spans)
                if as_made:
                    return CorrectedTier.compared(tier, as_made).shared_with(since_command)
                return since_command
    if as_made:
        return CorrectedTier.compared(tier, as_made)
    for source in sources:
        if not source.superseded and is_unedited_output(source.path, ANNOTATIONS):
            return CorrectedTier.compared(tier, source.tier.spans())
    return None


def _aligned_tiers(recording: Recording) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each speaker, with the names of the tiers of words and phones that an aligner made.

    One of the two may be the user's own by now, if it was checked and exported.
    """
    tiers = {name: tier for name, tier in recording.tiers.items() if not tier.derived}
    by_model = [name for name, tier in tiers.items() if tier.origin == "model"]

    def partner(owner: str, kind: str) -> str | None:
        plain = tier_name(owner, kind)
        made = (name for name in (plain, f"{plain} (model)") if name in by_model)
        return next(made, plain if plain in tiers else None)

    for name in by_model:
        if (owner := owner_of(name, PHONES)) is not None:
            if words := partner(owner, WORDS):
                yield owner, (words, name)
        elif (owner := owner_of(name, WORDS)) is not None:
            phones = partner(owner, PHONES)
            if phones and phones not in by_model:
                yield owner, (name, phones)
