"""Puts an alignment into a dataset's annotations, and finds the user's corrections there."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from phonotope.alignment.corrections import CorrectedTier, Corrections, as_stored
from phonotope.alignment.folder_record import FolderRecord, as_written
from phonotope.alignment.result import Alignment
from phonotope.alignment.transcripts import PHONES, WORDS, owner_of, tier_name
from phonotope.data.corpus.annotations import Annotations, TierRecord
from phonotope.data.corpus.changes import SpanIndex, changes_to_match
from phonotope.data.corpus.editing import Records, model_tier_name, with_model_tiers
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Corpus, Recording, Tier


def corrections_in(corpus: Corpus, annotations: Annotations) -> dict[tuple[str, str], Corrections]:
    """What the user has changed in the aligned tiers, by recording and speaker.

    `corpus` has `annotations` laid over it.
    """
    corrected = {}
    folder_records: dict[Path, FolderRecord] = {}
    for recording in corpus.recordings:
        for owner, names in _aligned_tiers(recording):
            words, phones = (
                _corrected_tier(recording, name, annotations, folder_records) for name in names
            )
            if words.has_corrections or phones.has_corrections:
                corrected[recording.name, owner] = Corrections(words, phones)
    return corrected


def without_checked(corpus: Corpus, annotations: Annotations) -> Corpus:
    """Without the recordings for whose aligned tiers the user has vouched."""
    checked = {
        recording
        for tier, recording, record in annotations.records()
        if record.checked
        and (owner_of(tier, PHONES) is not None or owner_of(tier, WORDS) is not None)
    }
    return corpus.only(
        recording for recording in corpus.recordings if recording.name not in checked
    )


def with_alignment(annotations: Annotations, files: Corpus, alignment: Alignment) -> Annotations:
    """With the alignment's tiers in place of earlier ones. They hide none of the user's tiers."""
    corpus = annotated(files, annotations)
    by_name: dict[str, dict[str, Tier]] = {}
    for recording, tiers in alignment.tiers.items():
        for name, tier in tiers.items():
            # The readers give each accented letter one spelling, which typed labels share.
            labels = tuple(unicodedata.normalize("NFC", label) for label in tier.labels)
            by_name.setdefault(name, {})[recording] = replace(tier, labels=labels)
    for wanted, tiers in by_name.items():
        name, earlier = model_tier_name(corpus, wanted), annotations
        annotations = with_model_tiers(annotations, files, name, tiers)
        records = Records()
        for recording, tier in tiers.items():
            record = annotations.record(name, recording)
            if record is not None:
                placed = tier.placed_boundaries
                record = structs.replace(record, placed_boundaries=placed)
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
    tier = replace(tier, starts=as_stored(tier.starts, stored), ends=as_stored(tier.ends, stored))
    return TierRecord(
        sound=record.sound,
        changes=tuple(changes_to_match(in_file, tier)),
        corrected=earlier is not None and earlier.corrected,
        placed_boundaries=record.placed_boundaries,
        as_made=record.spans,
        corrections=record.corrections,
    )


def _corrected_tier(
    recording: Recording,
    name: str,
    annotations: Annotations,
    folder_records: dict[Path, FolderRecord],
) -> CorrectedTier:
    """A tier beside its last alignment, whether the window or the command made that."""
    tier, record = recording.tiers[name], annotations.record(name, recording.name)
    if tier.origin != "model":  # No alignment replaces it.
        return CorrectedTier(tier)
    if record is not None and record.spans is not None:
        return CorrectedTier.compared(tier, record.as_made or record.spans)
    as_made = None if record is None else record.as_made
    for source in sorted(recording.file_tiers, key=lambda source: source.superseded):
        # The command's TextGrid is superseded when its tiers are exported to another file.
        if source.key == name and not (source.superseded and as_made):
            written = as_written(source, folder_records)
            if written is not None:
                placed = np.union1d(tier.placed_boundaries, written.placed_boundaries)
                tier = replace(tier, placed_boundaries=tuple(placed.tolist()))
                since_command = CorrectedTier.compared(tier, written.spans)
                if as_made:
                    return _in_both(CorrectedTier.compared(tier, as_made), since_command)
                return since_command
    return CorrectedTier.compared(tier, as_made)


def _in_both(one: CorrectedTier, other: CorrectedTier) -> CorrectedTier:
    """The differences from both of two alignments, since what either gave is not the user's."""
    index = SpanIndex(other.blanked)
    blanked = [span for span in one.blanked if index.overlapping(*span[:2])]
    return CorrectedTier(one.tier, np.intersect1d(one.placed, other.placed), blanked)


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
