"""A model's answers for every recording or table of a dataset, beside the rows' own columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.base.arrays import Report, unreported
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.data.rows.columns import column_names, labels_of
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.extraction import CachedFrames
from phonotope.data.rows.recording_rows import CorpusRows
from phonotope.data.sources import are_tables, resolve, without_label_files
from phonotope.errors import InputError
from phonotope.evaluation.labels import label_mapping
from phonotope.evaluation.model_data import data_notes, open_for, rows_for
from phonotope.model.model import Model
from phonotope.model.stage import Analysis


@dataclass(frozen=True)
class Source:
    """One recording or table."""

    path: Path
    stem: str
    """What a file made from it is called: its path within its corpus, without the suffix."""
    analyse: Callable[[], Analysis]
    rows: CorpusRows | None = None
    index: int = 0
    """The recording's, in the corpus of `rows`."""

    @property
    def recording(self) -> Recording | None:
        return None if self.rows is None else self.rows.corpus.recordings[self.index]


class DatasetAnswers(Mapping[str, Analysis]):
    """By the name of each source. One is analysed when it is read, so memory holds only that one.

    `items` passes over a recording that turns out to be unreadable, and adds a note.
    """

    def __init__(
        self,
        model: Model,
        paths: Sequence[str],
        *,
        options: Mapping[str, Any] | None = None,
        label: str | None = None,
        label_mapping: Mapping[str, str] | None = None,
        report: Report = unreported,
    ) -> None:
        self.model, self.notes = model, list[str]()
        self.sources: dict[str, Source] = {}
        self._options, self._label, self._mapping = options, label, label_mapping
        self._report, self._done = report, 0
        self._column_names: dict[str, None] = {}
        self._labelled = False
        paths = without_label_files(paths)
        if are_tables(paths):
            for path in paths:
                self._add_table(path)
            return
        # Loose files are opened together, so that their folder is searched for labels once.
        for is_folder, group in groupby(paths, lambda path: resolve(path).is_dir()):
            for together in [[path] for path in group] if is_folder else [list(group)]:
                self._add_recordings(together)

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __getitem__(self, name: str) -> Analysis:
        self._report(min(1, self._done / len(self)), "Applying")
        self._done += 1
        analysis = self.sources[name].analyse()
        self.note(*analysis.notes)
        # Every source gets the same columns, so that all fit one table.
        blank = np.full(1 if analysis.verdict is not None else len(analysis.rows), "", dtype=object)
        analysis.columns = {key: analysis.columns.get(key, blank) for key in self._column_names}
        if self._labelled and analysis.truth is None:
            analysis.truth = blank
        return analysis

    def items(self) -> Iterator[tuple[str, Analysis]]:  # type: ignore[override]
        failures = []
        for name in self:
            try:
                yield name, self[name]
            except _Unreadable as error:
                failures.append(error)
                self.note(f"{name} was left out: {error}")
        if len(failures) == len(self):
            raise failures[0]

    def values(self) -> Iterator[Analysis]:  # type: ignore[override]
        return (analysis for _, analysis in self.items())

    def note(self, *notes: str) -> None:
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes]

    def _open(self, paths: Sequence[str]) -> tuple[Corpus | Dataset, str | None]:
        data, label = open_for(
            self.model, paths, self._options, label=self._label, report=self._report
        )
        self.note(*data_notes(self.model, data))
        self._labelled |= label is not None
        return data, label

    def _add_table(self, path: str) -> None:
        table, label = self._open([path])
        data = rows_for(self.model, table, label)
        names = [name for name in data.columns if name != label]
        self._column_names |= dict.fromkeys([*names, "line"] if data.line is not None else names)

        def analyse() -> Analysis:
            analysis = self.model.analyse_rows(data.X, confidence=True)
            analysis.columns = {name: data.columns[name].texts() for name in names}
            if data.line is not None:
                analysis.columns.setdefault("line", data.line)
            if data.label is not None:
                analysis.truth = data.label.renamed(self._known_classes(data.label.names)).texts()
            return analysis

        self.sources[path] = Source(resolve(path), resolve(path).stem, analyse)

    def _add_recordings(self, paths: Sequence[str]) -> None:
        corpus, label = self._open(paths)
        assert isinstance(corpus, Corpus)
        rows, settings = self.model.rows_of(corpus), self.model.row_settings
        plain = (settings.per, settings.normalise) == ("frame", "none")
        names = [
            name for name in (column_names(corpus) if plain else rows.column_names) if name != label
        ]
        self._column_names |= dict.fromkeys(names)
        classes = self._known_classes(labels_of(corpus, label))
        given = {resolve(path): path for path in paths}
        order = {file: position for position, file in enumerate(given)}
        numbered = sorted(enumerate(corpus.recordings), key=lambda each: order.get(each[1].path, 0))
        for index, recording in numbered:
            name, stem = given.get(recording.path), recording.path.stem
            if name is None:
                below = recording.path.is_relative_to(corpus.root)
                within = Path(paths[0], recording.path.relative_to(corpus.root)) if below else None
                name, stem = str(within or recording.path), recording.name
            analyse = partial(self._analyse_recording, rows, index, label, classes)
            self.sources[name] = Source(recording.path, stem, analyse, rows, index)

    @cached_property
    def cached(self) -> CachedFrames:
        assert self.model.features is not None
        return CachedFrames(self.model.features)

    def _analyse_recording(
        self, rows: CorpusRows, index: int, label: str | None, classes: dict[str, str]
    ) -> Analysis:
        if rows.unmeasured:
            rows.measure(self.cached, self._report)
            self.note(*rows.notes)
        own = rows[index]
        try:
            frames = self.cached.get(own.recording)
            analysis = self.model.analyse_recording(own, frames, confidence=True)
        except InputError as error:
            raise _Unreadable(error) from None
        times = np.asarray(analysis.times)
        if analysis.verdict is not None:
            times = np.array([own.recording.seconds / 2])
        columns = own.columns(times)
        wanted = self._column_names.keys() & columns.keys()
        analysis.columns = {name: columns[name].texts() for name in wanted}
        if label in columns:
            analysis.truth = columns[str(label)].renamed(classes).texts()
        return analysis

    def _known_classes(self, labels: Iterable[str]) -> dict[str, str]:
        """All labels of a dataset are mapped at once, since a few may not show their notation."""
        mapping = label_mapping(labels, self.model.classes, self._mapping)
        return {label: name for label, name in mapping.items() if name}


class _Unreadable(InputError):
    """A fault of one recording, which need not stop the others."""
