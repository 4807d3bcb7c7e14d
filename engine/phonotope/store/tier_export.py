"""Writes the tiers of a whole corpus as label files.

Where a recording has a label file in the chosen format, the export is that file with the user's
changes, and all else in it stays as it is.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import starmap
from pathlib import Path

from phonotope.base.arrays import Report, unreported
from phonotope.base.atomic import writing
from phonotope.base.outputs import (
    ANNOTATIONS,
    CORRECTED_ANNOTATIONS,
    OutputExistsError,
    OutputKind,
    check_output,
    is_unedited_export,
    is_unedited_output,
    writing_output,
)
from phonotope.base.readers import reader_for, reading
from phonotope.data.corpus.generated_tiers import note_generated_tiers
from phonotope.data.corpus.label_file import LabelFile, divided, label_file, own_label_files
from phonotope.data.corpus.label_text import clean_label
from phonotope.data.corpus.model_names import other_aligned_name, plain_name
from phonotope.data.corpus.recordings import Corpus, Recording, Span, Tier
from phonotope.data.corpus.settling import awaited_files, conflict_note, conflicts_in
from phonotope.data.corpus.spans import SAME_SECONDS, SpanIndex
from phonotope.data.corpus.tier_times import FileAtExport, note_export
from phonotope.errors import InputError
from phonotope.results import first_names
from phonotope.store.export import find_exporter


@dataclass
class ExportPlan:
    """What an export will do to each file."""

    harmless: list[LabelFile] = field(default_factory=list)
    """New files, and earlier exports whose replacement loses no label that a person made."""
    updated: list[LabelFile] = field(default_factory=list)
    """The dataset's own label files, which get the user's changes."""
    replaced: list[LabelFile] = field(default_factory=list)
    """Files that hold labels which would be lost."""
    losing: dict[Path, list[str]] = field(default_factory=dict)
    """The names of the tiers with those labels, where they are known."""
    unchanged: list[Path] = field(default_factory=list)
    """Files that already are as they should be."""
    unreadable: list[Path] = field(default_factory=list)
    """Label files that could not be read or used. They are always left alone."""

    @property
    def needs_consent(self) -> bool:
        return bool(self.updated or self.replaced)

    @property
    def to_write(self) -> list[LabelFile]:
        return [*self.harmless, *self.updated, *self.replaced]

    @property
    def losses(self) -> list[str]:
        """Each file that would lose labels, with the tiers that hold them."""
        places = []
        for file in self.replaced:
            tiers = self.losing.get(file.target)
            places.append(
                f"{file.target.name} ({first_names(tiers)})" if tiers else file.target.name
            )
        return places

    @property
    def note(self) -> str:
        if not self.unreadable:
            return ""
        names = first_names([path.name for path in self.unreadable])
        return f"Label files that could not be read were left alone: {names}."


def export_tiers(
    corpus: Corpus,
    folder: Path,
    suffix: str = ".TextGrid",
    *,
    overwrite: bool = False,
    report: Report = unreported,
) -> list[Path]:
    """Write the tiers of each recording into `folder`, in the corpus's layout; return the paths.

    `suffix` chooses the format: ".TextGrid" or ".eaf". If any of the user's files would change
    and `overwrite` is not set, nothing is written.
    """
    plan = plan_export(corpus, folder, suffix, report)
    write_export(plan, overwrite=overwrite, report=report)
    return sorted([*(file.target for file in plan.to_write), *plan.unchanged])


def plan_export(
    corpus: Corpus, folder: Path, suffix: str, report: Report = unreported
) -> ExportPlan:
    """Compare each label file that would be written with what is there. Nothing is written.

    Intervals that changed both here and in a label file must have been resolved first.
    """
    if not any(recording.tiers or recording.file_tiers for recording in corpus.recordings):
        raise InputError("The recordings have no tiers to export.")
    conflicts = conflicts_in(corpus)
    if conflicts:
        raise InputError(f"{conflict_note(conflicts)} Choose which to keep before you export.")
    plan = ExportPlan()
    content_of = _exporter(Path(f"labels{suffix}"))
    failed = {problem.path.resolve() for problem in corpus.problems}
    for done, file in enumerate(_label_files(corpus, folder, suffix)):
        report(done / len(corpus.recordings), "Comparing label files")
        target = file.target
        awaited = awaited_files(corpus, file.recording)
        if awaited:
            plan.unreadable += awaited
            continue
        if file.source is None and not file.added:
            continue  # The recording has no tiers, and Praat cannot open a TextGrid without one.
        if not target.exists():
            plan.harmless.append(file)
            continue
        check_output(target, ANNOTATIONS, overwrite=True)
        with reading(target):
            content, in_place = target.read_bytes(), _is_in_place(file)
        if target.resolve() in failed:
            plan.unreadable.append(target)
        elif (in_place and not _has_edits(file)) or content == content_of(file):
            plan.unchanged.append(target)
        else:
            _classify(plan, file, in_place=in_place)
    return plan


def write_export(plan: ExportPlan, *, overwrite: bool = False, report: Report = unreported) -> None:
    """Write the files of a plan. Without `overwrite`, one that changes a user's file is refused."""
    if plan.replaced and not overwrite:
        raise OutputExistsError(
            f"{plan.replaced[0].target} holds labels that this export would replace. Nothing was "
            "written; choose another folder, or add --overwrite."
        )
    if plan.updated and not overwrite:
        raise OutputExistsError(
            f"{plan.updated[0].target} is the dataset's own label file. Nothing was written; add "
            "--overwrite to make your changes in it, or choose another folder."
        )
    files = plan.to_write
    for done, file in enumerate(files):
        report(done / len(files), "Writing labels")
        with writing(file.target.parent):
            file.target.parent.mkdir(parents=True, exist_ok=True)
        may_replace = overwrite or (file.target.exists() and is_unedited_export(file.target))
        with writing_output(file.target, _output_kind(file), overwrite=may_replace) as temporary:
            temporary.write_bytes(_exporter(file.target)(file))
        note_export(file.recording, file.target)
        note_generated_tiers(file.recording.sound, file.recording.tiers)


def _output_kind(file: LabelFile) -> OutputKind:
    """How to record the file among Phonotope's outputs: as holding a person's work, or not."""
    if any(tier.corrected for tier in file.recording.tiers.values()):
        return CORRECTED_ANNOTATIONS
    # A model's tier may have been corrected in the file from which it was read.
    sources = {tier.path for tier in file.recording.file_tiers if tier.tier.origin == "model"}
    if file.source is not None:
        sources.add(file.source)
    if not all(is_unedited_output(path, ANNOTATIONS) for path in sources):
        return CORRECTED_ANNOTATIONS
    return ANNOTATIONS


def _exporter(path: Path) -> Callable[[LabelFile], bytes]:
    content_of: Callable[[LabelFile], bytes] = find_exporter("tiers", path).load()
    return content_of


def _label_files(corpus: Corpus, folder: Path, suffix: str) -> Iterator[LabelFile]:
    """What to write for each recording, and where."""
    placeholders = _placeholder_tiers(corpus)
    real_folder = folder.resolve()
    into_corpus = real_folder == corpus.root.resolve()

    def is_exported_in_place(source: Path) -> bool:
        """Whether a label file lies in the export's folder, so that it keeps its own path.

        That path may differ from its recording's in name, or in being in a folder of label files.
        """
        home = source.parent.resolve()
        return home == real_folder or (into_corpus and home.is_relative_to(real_folder))

    for recording in corpus.recordings:
        sources = own_label_files(recording, suffix)
        source = sources[0] if sources else None
        usual = folder / f"{recording.name}{suffix}"
        target = source if source is not None and is_exported_in_place(source) else usual
        for path in sources[1:]:
            own_target = path if is_exported_in_place(path) else usual.with_name(path.name)
            if own_target != target:
                part, recording = divided(recording, path)
                yield label_file(part, own_target, path, {})
        file = label_file(recording, target, source, placeholders)
        turns = recording.speaker_tier
        only_listed = turns is not None and not turns.derived and source is None
        if turns and only_listed and not corpus.speakers_guessed and not _lists_turns(recording):
            file = replace(file, added={**file.added, "speaker": turns})
        yield file


def _lists_turns(recording: Recording) -> bool:
    return any(tier.key.lower() in ("speaker", "speakers") for tier in recording.file_tiers)


def _placeholder_tiers(corpus: Corpus) -> dict[str, Tier]:
    """An empty tier for each that is in none of the label files, with the model's last.

    Praat's scripts find a tier by its number, so each file gets the same ones in one order. The
    aligner's tiers are the exception: empty ones would pass for a recording's alignment.
    """
    in_files = {tier.key for recording in corpus.recordings for tier in recording.file_tiers}
    owners: dict[str, set[str]] = {}
    origins = {}
    for recording in corpus.recordings:
        for name, tier in recording.tiers.items():
            if not tier.derived and name not in in_files:
                origins[name] = tier.origin
                owners.setdefault(name, set()).add(tier.speaker)
    by_model = corpus.model_labels
    # A speaker's tier belongs only in the recordings of that speaker.
    shared = {name for name in origins if owners[name] == {""}}
    aligned = {name for name in origins if _is_aligned(name, corpus.recordings)}
    names = sorted(shared - aligned, key=lambda name: (name in by_model, name))
    return {name: Tier.of_spans((), origin=origins[name]) for name in names}


def _is_aligned(name: str, recordings: Iterable[Recording]) -> bool:
    """Whether some recording has this tier as one of a pair of words and phones."""
    other = other_aligned_name(plain_name(name))
    return any(name in recording.tiers and other in recording.tiers for recording in recordings)


def _is_in_place(file: LabelFile) -> bool:
    return file.source is not None and file.target.samefile(file.source)


def _has_edits(file: LabelFile) -> bool:
    """Whether the user's file must change. Empty placeholder tiers are no reason to touch it."""
    marks = {
        tier.name: tier.tier.origin == "model"
        for tier in file.recording.file_tiers
        if tier.path == file.source
    }
    if any(tier.changes or tier.by_model != marks[tier.name] for tier in file.changed):
        return True
    return any(len(tier) or name in file.recording.tiers for name, tier in file.added.items())


def _classify(plan: ExportPlan, file: LabelFile, *, in_place: bool) -> None:
    """Add a file that exists, and that the export would change, to the right list."""
    try:
        with reading(file.target):
            read = reader_for(file.target, "labels", "label file").load()
            if file.target.stat().st_size:
                tiers = read(file.target, file.recording.rate)
            else:
                tiers = {}
    except InputError:
        plan.unreadable.append(file.target)
        return
    # A model's tier can be made again, unless someone has corrected it.
    is_uncorrected = is_unedited_output(file.target, ANNOTATIONS)
    by_people = {
        name: tier for name, tier in tiers.items() if tier.origin != "model" or not is_uncorrected
    }
    at_export = FileAtExport.of(file.target, file.recording.sound) if in_place else FileAtExport()
    recording = file.recording
    newer = {
        source.name: recording.tiers[source.key]
        for source in recording.file_tiers
        if source.path == file.source and source.key in recording.tiers
    }
    at_risk = {
        name: tier
        for name, tier in by_people.items()
        if name not in newer
        # A view has taken the name of a tier whose labels have moved to the speakers' tiers.
        or not (newer[name].derived or at_export.is_only_a_copy(name, tier, newer[name]))
    }
    if losing := _tiers_losing_labels(file, at_risk):
        plan.losing[file.target] = losing
        plan.replaced.append(file)
    elif in_place and by_people:
        plan.updated.append(file)
    elif not tiers or is_unedited_export(file.target):
        plan.harmless.append(file)
    else:
        plan.replaced.append(file)


def _tiers_losing_labels(file: LabelFile, tiers: dict[str, Tier]) -> list[str]:
    """Those that hold a label which would then be neither in the export nor anywhere else.

    The labels that the user has knowingly corrected do not count.
    """
    recording = file.recording
    known: list[Span] = [span for tier in recording.tiers.values() for span in tier.spans()]
    known += [span for tier in file.added.values() for span in tier.spans()]
    known += [old for tier in recording.tiers.values() for old, _ in tier.changes if old]
    for version in recording.file_tiers:
        if version.path.resolve() != file.target.resolve():
            known += version.tier.spans()
    index = SpanIndex(sorted(known))

    def is_lost(start: float, end: float, label: str) -> bool:
        text = clean_label(label)
        # ELAN has a point as an annotation of one millisecond.
        as_point = end - start < 3 * SAME_SECONDS and index.find((start, start, text))
        return bool(text) and not as_point and not index.find((start, end, text))

    return [name for name, tier in tiers.items() if any(starmap(is_lost, tier.spans()))]
