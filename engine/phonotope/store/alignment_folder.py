"""The folder of an alignment: its TextGrids, its scores and its guessed pronunciations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from phonotope.alignment.alignable import ALL_CHECKED, checked_note
from phonotope.alignment.aligner import map_with_progress
from phonotope.alignment.corpus import align_corpus
from phonotope.alignment.corrections import CorrectedTier, Corrections
from phonotope.alignment.dictionary import Dictionary, Entries, read_dictionary
from phonotope.alignment.folder_record import FolderRecord, WrittenTier, read_record, write_record
from phonotope.alignment.result import Alignment, dictionary_text
from phonotope.alignment.speakers import Speaker
from phonotope.alignment.transcripts import PHONES, WORDS, TranscriptKind, owner_of, tier_name
from phonotope.base.arrays import Report, unreported
from phonotope.base.atomic import replacing, writing
from phonotope.base.outputs import (
    ANNOTATIONS,
    SPANS,
    OutputExistsError,
    check_output,
    is_unedited_output,
    writing_output,
)
from phonotope.base.readers import reader_for, reading
from phonotope.base.spreadsheet import write_blocks
from phonotope.data.corpus.model_names import model_name
from phonotope.data.corpus.recordings import Corpus, FileTier, Recording, Span, Tier
from phonotope.errors import InputError
from phonotope.results import first_names
from phonotope.store.tier_export import plan_export, write_export

SCORES, GUESSES = "scores.csv", "guessed-words.dict"

_SUFFIX = ".TextGrid"


def align_into_folder(
    corpus: Corpus,
    folder: Path,
    *,
    transcript: TranscriptKind = "words",
    dictionary: Path | None = None,
    tier: str | None = None,
    features: str | None = None,
    force: bool = False,
    overwrite: bool = False,
    report: Report = unreported,
) -> Alignment:
    """Align a corpus, and write a TextGrid for each recording that has a transcript.

    Whatever stands in the way is refused before the work begins.
    """
    output = _Folder(corpus, folder, overwrite)
    entries = read_dictionary(dictionary) if dictionary else {}
    checked, unchecked = [], []
    for recording in corpus.recordings:
        if output.is_checked(recording):
            checked.append(recording.name)
        else:
            unchecked.append(recording)
    if not unchecked:
        raise InputError(ALL_CHECKED)
    alignment = align_corpus(
        corpus.only(unchecked),
        transcript=transcript,
        dictionary=Dictionary(entries, output.corrected_words),
        tier=tier,
        features=features,
        corrected=output.corrections(),
        force=force,
        report=report,
    )
    orphans = output.corrected_orphans()
    output.write(alignment, dictionary, report)
    notes = list(alignment.notes)
    if orphans:
        notes.append(
            f"These TextGrids in {folder} have been edited, but their recordings are not in the "
            f"corpus: {first_names(orphans)}. If you renamed a recording, its corrections are not "
            "in its new TextGrid."
        )
    if checked:
        notes.append(checked_note(checked))
    elsewhere = [
        recording.name
        for recording in corpus.recordings
        if recording.name in alignment.tiers and _has_phones_outside(recording, folder)
    ]
    if elsewhere:
        notes.append(
            f"These recordings already have phones in other label files: {first_names(elsewhere)}. "
            f"Corrections made there are not in {folder}."
        )
    return replace(alignment, notes=tuple(notes))


def pronunciations_in(folders: Sequence[Path]) -> tuple[str, Entries]:
    """The path of the dictionary with which these folders were aligned, and the corrected words."""
    dictionary, corrected = "", Entries()
    for folder in folders:
        record = read_record(folder)
        dictionary = dictionary or record.dictionary
        corrected |= _corrected_words(_listed_words(folder), record)
    return dictionary, corrected


def _listed_words(folder: Path) -> Entries:
    if not (folder / GUESSES).exists():
        return {}
    return read_dictionary(folder / GUESSES, may_be_empty=True)


def _corrected_words(listed: Entries, record: FolderRecord) -> Entries:
    return {
        word: pronunciations
        for word, pronunciations in listed.items()
        if pronunciations != [record.guesses.get(word)]
    }


def _has_phones_outside(recording: Recording, folder: Path) -> bool:
    return any(
        owner_of(source.name, PHONES) is not None
        and len(source.tier) > 0
        and not source.superseded
        and not source.path.resolve().is_relative_to(folder.resolve())
        for source in recording.file_tiers
    )


class _Folder:
    def __init__(self, corpus: Corpus, path: Path, overwrite: bool) -> None:
        self._corpus, self._path, self._overwrite = corpus, path, overwrite
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Name a folder for the TextGrids.")
        if path.exists():
            check_output(path / SCORES, SPANS, overwrite=overwrite)
        self._record = read_record(path)
        self._existing = {
            recording.name: self._read_textgrid(recording) for recording in corpus.recordings
        }
        self._listed = _listed_words(path)
        self.corrected_words = _corrected_words(self._listed, self._record)

    def is_checked(self, recording: Recording) -> bool:
        """Whether the user has made the aligner's phones their own."""
        existing, written = (
            self._existing[recording.name],
            self._record.tiers.get(recording.name, {}),
        )
        return any(
            owner_of(name, PHONES) is not None and existing[name].origin != "model"
            for name in written.keys() & existing.keys()
        )

    def corrected_orphans(self) -> list[str]:
        """The names of the edited TextGrids whose recordings the corpus no longer has."""
        names = [f"{name}{_SUFFIX}" for name in self._record.tiers if name not in self._existing]
        return [
            name
            for name in names
            if (self._path / name).exists()
            and not is_unedited_output(self._path / name, ANNOTATIONS)
        ]

    def corrections(self) -> dict[Speaker, Corrections]:
        corrected = {}
        for recording, tiers in self._existing.items():
            written = self._record.tiers.get(recording, {})
            for name in written.keys() & tiers.keys():
                owner = owner_of(name, PHONES)
                if owner is None or name != self._free_name(recording, tier_name(owner, PHONES)):
                    continue
                words_name = self._free_name(recording, tier_name(owner, WORDS))
                if words_name not in tiers:
                    words_name = tier_name(owner, WORDS)
                corrected[recording, owner] = Corrections(
                    _corrected_tier(tiers.get(words_name), written.get(words_name)),
                    _corrected_tier(tiers[name], written[name]),
                )
        return corrected

    def write(self, alignment: Alignment, dictionary: Path | None, report: Report) -> None:
        recordings = [
            self._with_tiers(recording, alignment)
            for recording in self._corpus.recordings
            if recording.name in alignment.tiers
        ]

        def export(recording: Recording) -> None:
            plan = plan_export(self._corpus.only([recording]), self._path, _SUFFIX)
            write_export(plan, overwrite=True)

        # One file is composed while another waits for the disk.
        map_with_progress(export, recordings, report, task="Writing labels")
        with writing(self._path):
            self._path.mkdir(parents=True, exist_ok=True)
        self._write_guesses(alignment)
        self._record.dictionary = str(dictionary.resolve()) if dictionary else ""
        write_record(self._path, self._record)
        with writing_output(self._path / SCORES, SPANS, overwrite=True) as temporary:
            write_blocks(temporary, [alignment.score_columns()])

    def _target(self, recording: Recording) -> Path:
        return self._path / f"{recording.name}{_SUFFIX}"

    def _read_textgrid(self, recording: Recording) -> dict[str, Tier]:
        """The tiers that the folder already has for a recording, if they may be built on."""
        target = self._target(recording)
        if not target.exists() or not target.stat().st_size:
            return {}
        if recording.name not in self._record.tiers and not self._overwrite:
            raise OutputExistsError(
                f"{target} exists, and is no earlier alignment in this folder. Nothing was "
                "written; choose another folder, or add --overwrite to add the tiers to it."
            )
        with reading(target):
            tiers = reader_for(target, "labels", "label file").load()(target, recording.rate)
        return {name: tier.with_blanks_apart() for name, tier in tiers.items()}

    def _with_tiers(self, recording: Recording, alignment: Alignment) -> Recording:
        """The recording as the export needs it: with the folder's TextGrid as its label file."""
        existing, target = self._existing[recording.name], self._target(recording)
        if not _are_same(existing, self._read_textgrid(recording)):
            raise InputError(f"{target} was changed during the alignment. Align again.")
        existing = {name: replace(tier, blanks=()) for name, tier in existing.items()}
        new, written = {}, {}
        for wanted, tier in alignment.tiers[recording.name].items():
            name = self._free_name(recording.name, wanted)
            as_made = alignment.as_made(recording.name, wanted)
            new[name], written[name] = tier, WrittenTier(as_made, tier.placed_boundaries)
        self._record.tiers.setdefault(recording.name, {}).update(written)
        return replace(
            recording,
            tiers=existing | new,
            file_tiers=tuple(FileTier(target, name, tier, name) for name, tier in existing.items()),
            speaker_tier=None,
        )

    def _free_name(self, recording: str, name: str) -> str:
        """Only a tier that is on record is replaced: in any other, corrections cannot be told."""
        existing, written = self._existing[recording], self._record.tiers.get(recording, {})
        while name in existing and not (name in written and existing[name].origin == "model"):
            name = model_name(name)
        return name

    def _write_guesses(self, alignment: Alignment) -> None:
        """List the guesses for the user to correct, and keep the corrections made so far."""
        path = self._path / GUESSES
        guesses = {word: [phones] for word, phones in alignment.guesses.items()}
        entries = self._listed | guesses | self.corrected_words
        self._record.guesses |= alignment.guesses
        if entries != self._listed:
            with replacing(path) as temporary:
                temporary.write_text(dictionary_text(entries), encoding="utf-8")


def _corrected_tier(tier: Tier | None, written: WrittenTier | None) -> CorrectedTier:
    """Only in a tier that is both in the TextGrid and on record can corrections be told."""
    if tier is None:
        return CorrectedTier(())
    if written is None:
        return CorrectedTier.uncorrected(tier)
    if tier.origin != "model":
        return CorrectedTier.checked(tier)
    tier = replace(tier, placed_boundaries=written.placed_boundaries)
    return CorrectedTier.compared(tier, written.spans)


def _are_same(first: dict[str, Tier], second: dict[str, Tier]) -> bool:
    def spans(tiers: dict[str, Tier]) -> dict[str, Sequence[Span]]:
        return {name: tier.spans() for name, tier in tiers.items()}

    return spans(first) == spans(second)
