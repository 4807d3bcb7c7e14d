"""A model's analysis of every recording or table in some paths, beside the rows' own columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.base.arrays import Array, Report, unreported
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.recordings import Recording
from phonotope.data.rows.columns import labels_of
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.recording_rows import CorpusRows
from phonotope.data.rows.stream import Rows
from phonotope.data.sources import are_tables, resolve, source_notes, without_label_files
from phonotope.data.tables.column_names import LABEL_SOURCE, SPEAKER_SOURCE
from phonotope.data.tables.feature_table import label_source, speaker_source
from phonotope.errors import InputError
from phonotope.evaluation.labels import label_mapping
from phonotope.model.inference import analyse, keep_confidence
from phonotope.model.inputs import corpus_rows, open_for, rows_for, table_rows
from phonotope.model.model import Model
from phonotope.model.stage import Analysis
from phonotope.results import first_names


@dataclass(frozen=True, eq=False, kw_only=True)
class InputFile(ABC):
    path: Path
    stem: str
    """What a file made from it is called: its path within its corpus, without the suffix."""
    label: str | None
    classes: Mapping[str, str]
    """The model's class for each label that has one."""
    recording: Recording | None = None

    def prepare(self, report: Report) -> None:  # noqa: B027
        """Do the work that it shares with other files, so that a fault there is not its own."""

    @abstractmethod
    def blocks(self) -> Iterable[Rows]: ...

    @abstractmethod
    def own_columns(self, analysis: Analysis) -> tuple[dict[str, Array], Column | None]:
        """The named columns of the analysed rows, and their labels."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TableFile(InputFile):
    table: Dataset
    rows: Rows

    def blocks(self) -> Iterable[Rows]:
        return [self.rows]

    def own_columns(self, analysis: Analysis) -> tuple[dict[str, Array], Column | None]:
        named = {**self.table.columns, **_evidence(self.table)}
        columns = {name: column.texts() for name, column in named.items()}
        if self.table.line is not None:
            columns.setdefault("line", self.table.line)
        return columns, self.table.label


@dataclass(frozen=True, eq=False, kw_only=True)
class SpeechFile(InputFile):
    recording: Recording
    corpus_rows: CorpusRows
    index: int
    """The recording's, in the corpus of `corpus_rows`."""
    evidence: Mapping[str, Column]
    """With a row for each recording of that corpus."""

    def prepare(self, report: Report) -> None:
        self.corpus_rows.measure(report)

    def blocks(self) -> Iterable[Rows]:
        return self.corpus_rows.blocks(self.index)

    def own_columns(self, analysis: Analysis) -> tuple[dict[str, Array], Column | None]:
        times = analysis.times
        if analysis.verdict is not None:
            times = np.array([self.recording.seconds / 2])
        columns = self.corpus_rows[self.index].columns(times)
        names = [name for name in self.corpus_rows.column_names if name != self.label]
        texts = {name: columns[name].texts() for name in names if name in columns}
        assert times is not None
        for name, column in self.evidence.items():
            texts[name] = column.take(np.full(len(times), self.index)).texts()
        return texts, columns.get(self.label or "")


class FileAnalyses(Mapping[str, Analysis]):
    """By the name of each file. One is analysed when it is read, so memory holds only that one.

    `items` passes over a recording that turns out to be unreadable, and adds a note.
    """

    def __init__(
        self,
        model: Model,
        paths: Sequence[str],
        *,
        options: Mapping[str, Any] | None = None,
        annotations: Annotations = NO_ANNOTATIONS,
        label: str | None = None,
        label_mapping: Mapping[str, str] | None = None,
        phone_sized: bool = False,
        report: Report = unreported,
    ) -> None:
        self.model = model
        self.files: dict[str, InputFile] = {}
        self._options = options
        self._label = label
        self._mapping = label_mapping
        self._annotations = annotations
        self._phone_sized = phone_sized
        self._report, self._done = report, 0
        self._column_names: dict[str, None] = {}
        self._labelled = False
        self._general_notes: dict[str, None] = {}
        self._notes_of_files: dict[str, Sequence[str]] = {}
        paths = without_label_files(paths)
        if are_tables(paths):
            for path in paths:
                self._add_table(path)
            return
        for is_folder, group in groupby(paths, lambda path: resolve(path).is_dir()):
            if is_folder:
                for path in group:
                    self._add_recordings([path])
            else:
                # Loose files are opened together, so that their folder is searched only once.
                self._add_recordings(list(group))

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __getitem__(self, name: str) -> Analysis:
        file = self.files[name]
        file.prepare(self._report)
        self._report(min(1, self._done / len(self)), "Applying")
        self._done += 1
        try:
            analysis = analyse(
                self.model, file.blocks(), memberships=True, condense=keep_confidence
            )
        except InputError as error:
            if file.recording is None:
                raise
            raise _Unreadable(error) from None
        if self._phone_sized:
            # Imported late, because the segmenter loads parts of SciPy that nothing else needs.
            from phonotope.evaluation.phone_sized import phone_sized_units

            analysis.tiers = {"unit": phone_sized_units(analysis, file.recording), **analysis.tiers}
        self.add_notes_of(name, analysis.notes)
        self._add_own_columns(file, analysis)
        return analysis

    def items(self) -> Iterator[tuple[str, Analysis]]:  # type: ignore[override]
        failures = []
        for name in self:
            try:
                yield name, self[name]
            except _Unreadable as error:
                failures.append(error)
                self.add_notes([f"{name} was left out: {error}"])
        if len(failures) == len(self):
            raise failures[0]

    def values(self) -> Iterator[Analysis]:  # type: ignore[override]
        return (analysis for _, analysis in self.items())

    @property
    def notes(self) -> list[str]:
        """The notes so far. One that concerns only some of the files ends with their names."""
        files_by_note: dict[str, list[str]] = {}
        for name, notes in self._notes_of_files.items():
            for note in notes:
                files_by_note.setdefault(note, []).append(self.files[name].stem)
        all_notes = dict(self._general_notes)
        for note, stems in files_by_note.items():
            if len(stems) < len(self._notes_of_files):
                note = f"{note} This concerns {first_names(stems)}."
            all_notes[note] = None
        return list(all_notes)

    def add_notes(self, notes: Iterable[str]) -> None:
        self._general_notes |= dict.fromkeys(notes)

    def add_notes_of(self, name: str, notes: Sequence[str]) -> None:
        """Record that a file has been analysed, with these notes or none."""
        self._notes_of_files[name] = notes

    def _add_own_columns(self, file: InputFile, analysis: Analysis) -> None:
        """Every file gets the same columns, so that all fit one table."""
        columns, labels = file.own_columns(analysis)
        count = len(analysis.rows)
        if analysis.verdict is not None:
            count = 1
        blank = np.full(count, "", dtype=object)
        analysis.columns = {name: columns.get(name, blank) for name in self._column_names}
        if labels is not None:
            analysis.truth = labels.renamed(file.classes).texts()
        elif self._labelled:
            analysis.truth = blank

    def _open(self, paths: Sequence[str]) -> Dataset:
        data = open_for(
            self.model,
            paths,
            self._options,
            label=self._label,
            annotations=self._annotations,
            report=self._report,
        )
        self._labelled |= data.label_name is not None
        return data

    def _add_table(self, path: str) -> None:
        table = rows_for(self.model, self._open([path]))
        names = [name for name in (*table.columns, *_evidence(table)) if name != table.label_name]
        if table.line is not None:
            names.append("line")
        self._column_names |= dict.fromkeys(names)
        self.files[path] = TableFile(
            path=resolve(path),
            stem=resolve(path).stem,
            label=table.label_name,
            classes=self._known_classes(table.label.names if table.label else ()),
            table=table,
            rows=table_rows(self.model, table),
        )

    def _add_recordings(self, paths: Sequence[str]) -> None:
        opened = self._open(paths)
        corpus, label = opened.corpus, opened.label_name
        if corpus is None:
            raise InputError("Give recordings or tables, not both.")
        self.add_notes(source_notes(opened))
        rows = corpus_rows(self.model, corpus)
        self._column_names |= dict.fromkeys(name for name in rows.column_names if name != label)
        evidence = _evidence(opened)
        self._column_names |= dict.fromkeys(evidence)
        classes = self._known_classes(labels_of(corpus, label))
        named = {resolve(path): path for path in paths}
        order = {file: position for position, file in enumerate(named)}
        numbered = sorted(enumerate(corpus.recordings), key=lambda pair: order.get(pair[1].path, 0))
        for index, recording in numbered:
            if recording.path in named:
                name = named[recording.path]
                stem = recording.path.stem
            elif recording.path.is_relative_to(corpus.root):
                within = recording.path.relative_to(corpus.root)
                name = str(Path(paths[0], within))
                stem = recording.name
            else:
                name = str(recording.path)
                stem = recording.name
            self.files[name] = SpeechFile(
                path=recording.path,
                stem=stem,
                label=label,
                classes=classes,
                recording=recording,
                corpus_rows=rows,
                index=index,
                evidence=evidence,
            )

    def _known_classes(self, labels: Iterable[str]) -> dict[str, str]:
        """All labels of a dataset are mapped at once, since a few may not show their notation."""
        mapping = label_mapping(labels, self.model.classes, self._mapping)
        return {label: name for label, name in mapping.items() if name}


def _evidence(data: Dataset) -> dict[str, Column]:
    """The columns that keep a guess a guess when the table of answers is read back in."""
    columns = {}
    everywhere = np.zeros(len(data), np.int32)
    if source := label_source(data):
        columns[LABEL_SOURCE] = Column(everywhere, (source,))
    if data.speakers_guessed_from:
        columns[SPEAKER_SOURCE] = Column(everywhere, (speaker_source(data),))
    return columns


class _Unreadable(InputError):
    """A fault of one recording, which need not stop the others."""
