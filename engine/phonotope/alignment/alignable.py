"""Finds the recordings that the window may align again, and the corrections in their tiers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from phonotope.alignment.corrections import CorrectedTier, Corrections
from phonotope.alignment.folder_record import FolderRecord, as_written
from phonotope.alignment.speakers import Speaker
from phonotope.alignment.transcripts import (
    PHONES,
    WORDS,
    aligned_tiers,
    lacks_phones,
    owner_of,
    tier_name,
)
from phonotope.base.outputs import ANNOTATIONS, is_unedited_output
from phonotope.data.corpus.annotations import TYPED, Annotations
from phonotope.data.corpus.recordings import Corpus, Recording, Span
from phonotope.data.corpus.spans import SpanIndex
from phonotope.errors import InputError
from phonotope.results import first_names

ALL_CHECKED = "Every recording has words or phones that you checked or made, so none is aligned."


@dataclass(frozen=True, eq=False)
class Alignable:
    """The recordings that a new alignment may change."""

    corpus: Corpus
    corrections: dict[Speaker, Corrections]
    """Their aligned tiers with the user's corrections, by recording and speaker."""
    notes: tuple[str, ...]
    folders: tuple[Path, ...]
    """Those into which `phonotope align` has aligned some of the recordings."""


def alignable_part(
    corpus: Corpus, annotations: Annotations, with_lost_work: Collection[str] = ()
) -> Alignable:
    """What may be aligned of a `corpus` that has `annotations` laid over it.

    A recording is left out if the user has vouched for its aligned tiers, or if a new alignment
    might undo work of theirs that cannot be told from the aligner's. `with_lost_work` names those
    whose label files have lost exported work, which the user may yet restore.
    """
    checked = _checked_recordings(corpus, annotations)
    folder_records: dict[Path, FolderRecord] = {}
    corrections: dict[Speaker, Corrections] = {}
    recordings, disputed, unrecorded = [], [], []
    for recording in corpus.recordings:
        for source in recording.file_tiers:
            if owner_of(source.name, PHONES) is not None:
                as_written(source, folder_records)  # This finds the command's folders.
        if recording.name in checked:
            continue
        has_conflicts = any(tier.conflicts for tier in recording.tiers.values())
        if has_conflicts or recording.name in with_lost_work:
            disputed.append(recording.name)
        elif (own := _corrections_in(recording, annotations, folder_records)) is None:
            unrecorded.append(recording.name)
        else:
            recordings.append(recording)
            corrections |= own
    notes = []
    if disputed:
        notes.append(
            "These recordings are not aligned until you choose between your edits and those in "
            f"their label files: {first_names(disputed)}."
        )
    if unrecorded:
        notes.append(
            "These recordings keep their alignment, which may hold corrections that this project "
            f"does not know of: {first_names(unrecorded)}. They were aligned in another project, "
            "or their tiers were renamed. If you remove their words and phones from the label "
            "files, they are aligned afresh, without any corrections."
        )
    if not recordings:
        raise InputError(" ".join(notes) or ALL_CHECKED)
    if checked:
        notes.append(checked_note(sorted(checked)))
    folders = tuple(folder for folder, record in folder_records.items() if record.tiers)
    return Alignable(corpus.only(recordings), corrections, tuple(notes), folders)


def checked_note(recordings: list[str]) -> str:
    return (
        f"Recordings with tiers that you checked or made are left alone: {first_names(recordings)}."
    )


def _checked_recordings(corpus: Corpus, annotations: Annotations) -> set[str]:
    checked = {
        recording
        for tier, recording, record in annotations.records()
        if record.checked
        and (owner_of(tier, PHONES) is not None or owner_of(tier, WORDS) is not None)
    }
    # Once exported, checked tiers look like any that a person has labelled. Those are left alone
    # too, unless there is nothing else to align, or the user has aligned beside them before.
    if any(aligned_tiers(one) or lacks_phones(one) for one in corpus.recordings):
        checked.update(one.name for one in corpus.recordings if _has_checked_tier(one))
    return checked


def _has_checked_tier(recording: Recording) -> bool:
    """Whether some speaker's phones, or the words of their phones, are a person's alone."""
    words, phones = (_origins_by_owner(recording, kind) for kind in (WORDS, PHONES))
    origins = [*phones.values(), *(words[owner] for owner in phones if owner in words)]
    # The user may have checked the phones in Praat, and renamed them to `phones-checked`.
    for opening in (tier_name(owner, PHONES) for owner in words.keys() - phones.keys()):
        renamed = (tier for name, tier in recording.tiers.items() if name.startswith(opening))
        origins += [{tier.origin} for tier in renamed if len(tier)]
    return any("model" not in own for own in origins)


def _origins_by_owner(recording: Recording, kind: str) -> dict[str, set[str]]:
    origins: dict[str, set[str]] = {}
    for name, tier in recording.tiers.items():
        owner = owner_of(name, kind)
        if owner is not None and len(tier) and not tier.derived:
            origins.setdefault(owner, set()).add(tier.origin)
    return origins


def _corrections_in(
    recording: Recording, annotations: Annotations, folder_records: dict[Path, FolderRecord]
) -> dict[Speaker, Corrections] | None:
    """By recording and speaker. None if they cannot be told."""
    corrections = {}
    for owner, names in aligned_tiers(recording).items():
        words, phones = (
            _corrected_tier(recording, name, annotations, folder_records) for name in names
        )
        if words is None or phones is None:
            return None
        if words.spans or phones.spans or Corrections(words, phones).has_corrections:
            corrections[recording.name, owner] = Corrections(words, phones)
    return corrections


def _corrected_tier(
    recording: Recording,
    name: str,
    annotations: Annotations,
    folder_records: dict[Path, FolderRecord],
) -> CorrectedTier | None:
    """A tier beside its last alignment, whether the window or the command made that."""
    tier, record = recording.tiers.get(name), annotations.record(name, recording.name)
    if tier is None or tier.derived or not len(tier):
        return CorrectedTier(())
    if tier.origin != "model":
        return CorrectedTier.checked(tier)
    if record is not None and record.spans is not None:
        return CorrectedTier.compared(tier, record.as_made or record.spans)
    as_made = None if record is None else record.as_made
    corrected = _corrected_file_tier(recording, name, as_made, folder_records)
    if corrected is None or not as_made:
        return corrected
    # What the project knows to be typed is so, even if one of the alignments gave the same.
    known = SpanIndex([span for span in as_made if span[2] == TYPED])
    typed = (span for span in corrected.spans if known.at(*span[:2]))
    return replace(corrected, typed=corrected.typed.union(typed))


def _corrected_file_tier(
    recording: Recording,
    name: str,
    as_made: Sequence[Span] | None,
    folder_records: dict[Path, FolderRecord],
) -> CorrectedTier | None:
    """Of a tier that is read from a label file. `as_made` is the project's record of it."""
    tier = recording.tiers[name]
    sources = [source for source in recording.file_tiers if source.key == name]
    in_use = [source for source in sources if not source.superseded]
    is_unedited = bool(in_use) and is_unedited_output(in_use[0].path, ANNOTATIONS)
    # The file may hold a later alignment than the project, which was then not saved.
    if is_unedited and not (as_made and tier.changes):
        return CorrectedTier.compared(tier, in_use[0].tier.spans())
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
    return CorrectedTier.compared(tier, as_made) if as_made else None
