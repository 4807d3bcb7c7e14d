"""The project's datasets, and the current one, which the views show and the next run uses."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from phonotope.data.corpus import corrections
from phonotope.data.corpus.anchors import anchored
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, AnnotationLayer, Annotations
from phonotope.data.corpus.editing import replayed
from phonotope.data.corpus.overlay import changed_records, reannotated
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.data.corpus.settling import name_as_read
from phonotope.data.rows.columns import column_names
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.store.project import Project
from phonotope.store.records import ProjectDataset
from phonotope_app.state import tasks
from phonotope_app.state.filters import Filters
from phonotope_app.state.messages import Messages
from phonotope_app.state.tasks import DataSummary
from phonotope_app.state.undo import UndoStack

_MAX_CACHED = 8


def reading_key(dataset: ProjectDataset) -> str:
    """Differs whenever the dataset's paths, options, label or annotations do."""
    parts = [dataset.paths, corrections.options_digest(dataset.options), dataset.label]
    if dataset.annotations:
        parts.append(dataset.annotations.digest)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


class Data:
    """Files are read in a worker. Every change to a dataset goes through the undo stack."""

    changed = Signal()
    """Another dataset is current, or its files were read, or it has other tiers or classes."""
    annotations_changed = Signal(ProjectDataset, dict)
    """Labels were edited. It carries the dataset, and the changed tiers of each recording."""
    list_changed = Signal()
    generated = Signal()
    """A model's tier was brought up to date, which changes the project but is no step to undo."""
    reloading = Signal(ProjectDataset)
    """A dataset's files are being read again, so any changes to them count as accepted."""
    extended = Signal(ProjectDataset)
    """A folder has been added to a dataset, which is now being read."""
    recording_changed = Signal()

    def __init__(self, project: Project, queue: Queue, messages: Messages, undo: UndoStack) -> None:
        self._project = project
        self._queue = queue
        self._messages = messages
        self._undo = undo
        self.current: ProjectDataset | None = None
        self.opened = DataSummary()
        """What was found in the current dataset's files; empty until they have been read."""
        self.recording: Recording | None = None
        """The recording that the speech strip shows."""
        self.job: Job | None = None
        """The reading in progress."""
        self.revision = 0
        """Counts the times that files were read again, after which no view may reuse its data."""
        self.filters = Filters(undo, lambda: self.current, lambda: self.opened)
        self._cache: dict[tuple[tuple[str, ...], str], DataSummary] = {}
        self._last_read: dict[str, Corpus] = {}
        """By the dataset's id: its files without annotations, as they were last shown."""
        self._waiting: list[Callable[[], object]] = []
        self._withdraw: Callable[[], None] | None = None
        """Takes back the correction for which the files are being read."""

    @property
    def every(self) -> list[ProjectDataset]:
        return self._project.datasets

    @property
    def name(self) -> str:
        return self.current.name if self.current else ""

    @property
    def paths(self) -> tuple[str, ...]:
        return self.current.paths if self.current else ()

    @property
    def options(self) -> dict[str, Any]:
        return self.current.options if self.current else {}

    @property
    def annotations(self) -> Annotations:
        if self.current:
            return self.current.annotations
        return NO_ANNOTATIONS

    @property
    def label(self) -> str | None:
        return self.current.label if self.current else None

    @property
    def corpus(self) -> Corpus | None:
        return self.opened.corpus

    def opened_of(self, dataset: ProjectDataset) -> DataSummary | None:
        """What its files hold, if they have been read lately."""
        return self._cache.get((dataset.paths, reading_key(dataset)))

    def with_paths(self, paths: Sequence[str]) -> ProjectDataset | None:
        return next((dataset for dataset in self.every if dataset.paths == tuple(paths)), None)

    def reset(self, project: Project) -> None:
        self._project = project
        self._cache = {}
        self._last_read = {}
        self.filters.reset(project.view)
        self.revision += 1
        self.list_changed.emit()
        self.choose(None)

    def choose(self, dataset: ProjectDataset | None) -> None:
        """Make a dataset current at once. Its files are read if they have not been."""
        self._stop_reading()
        if dataset is not self.current:
            self._messages.clear("data")
            self.current = dataset
            self.opened = DataSummary()
        if dataset is None or (opened := self.opened_of(dataset)):
            self._show(opened if dataset and opened else DataSummary())
        else:
            self._read(dataset, self._show, self._reading_failed)
            self.changed.emit()

    def open(
        self,
        paths: Sequence[str],
        options: Mapping[str, Any] | None = None,
        label: str | None = None,
        then: Callable[[], object] = lambda: None,
        *,
        name: str = "",
        annotations: Annotations = NO_ANNOTATIONS,
    ) -> None:
        """Add a dataset once its files have been read, and call `then`.

        Paths that the project already has are read again, with the choices made for them, unless
        other `options` are given.
        """
        dataset = self._project.new_dataset(paths, options, label, annotations)
        alike = (known for known in self.every if reading_key(known) == reading_key(dataset))
        if options is None:
            known = self.with_paths(paths)
        else:
            known = next(alike, None)
        if known is not None:
            self.read_again(known)
            self.when_open(then)
            return
        if name and all(dataset.name != name for dataset in self.every):
            dataset.name = name

        def add(_: DataSummary) -> None:
            insert = partial(self._insert, dataset, len(self.every))
            self._undo.do("add dataset", insert, partial(self._remove, dataset, self.current))
            then()

        self._read(dataset, add, lambda _: self.choose(self.current) if not self.opened else None)

    def when_open(self, then: Callable[[], object]) -> None:
        """Call `then` once the reading in progress has succeeded, or now if there is none."""
        if self.job is None:
            then()
        else:
            self._waiting.append(then)

    def read_again(self, dataset: ProjectDataset) -> None:
        """Take up changes to its files. Its options, label and filters stay as they are."""
        paths = set(dataset.paths)
        self._cache = {key: kept for key, kept in self._cache.items() if paths.isdisjoint(key[0])}
        self.revision += 1
        self.choose(dataset)
        self.reloading.emit(dataset)

    def correct(self, title: str, **fields: Any) -> None:
        """Change the current dataset's paths, options or label, if it can be read that way.

        The change is made at once and withdrawn if the reading fails, so that nothing that the
        user does during a long reading can lose it.
        """
        dataset = self.current
        if dataset is not None:
            self.edit(title, dataset, **fields)
            if self.job:
                self._withdraw = self._undo.withdrawal_of_latest()
            else:
                self._withdraw = None

    def add_folder(self, folder: str, dataset: ProjectDataset | None = None) -> None:
        """Join a folder to a dataset, by default the current one, keeping the user's work on it."""
        dataset = dataset or self.current
        assert dataset is not None
        before = reading_key(dataset)
        target = "phonotope.data.joining:joined_work"
        call = (
            tasks.reporting,
            target,
            dataset.paths,
            dataset.options,
            dataset.annotations,
            [folder],
        )
        job = Job(f"Adding {Path(folder).name}", *call)

        def ended() -> None:
            self._messages.job_failed("data", job)
            if job.state != "done" or dataset not in self.every:
                return
            self.choose(dataset)
            if reading_key(dataset) == before:
                # The folders' names may become classes, which must not displace the user's tier.
                files, corpus = self.opened.files, self.corpus
                own_tier = None
                if files and corpus and files.label is None:
                    own_tier = corpus.label
                paths = (*dataset.paths, folder)
                label = dataset.label or own_tier
                self.opened = (
                    DataSummary()
                )  # No edit may be stored under a recording's former name.
                options, annotations = job.result
                self.correct(
                    "add folder", paths=paths, options=options, annotations=annotations, label=label
                )
                self.extended.emit(dataset)
            else:  # It was edited meanwhile.
                self.add_folder(folder, dataset)

        job.on_end = ended
        self._queue.add(job)

    def edit(self, title: str, dataset: ProjectDataset, **fields: Any) -> None:
        """Change fields of a dataset at once, and read it again in the background."""

        def notify() -> None:
            self.list_changed.emit()
            self.choose(dataset)

        self._undo.assign(title, dataset, fields, notify)

    def annotate(self, title: str, annotations: Annotations) -> None:
        """Replace the current dataset's annotations, as one step to undo called `title`.

        Runs that were trained earlier keep the annotations that they used.
        """
        dataset, files = self.current, self.opened.files
        assert dataset is not None
        before = dataset.annotations
        after = anchored(annotations, files) if files else annotations
        # A generated layer is large, so a step that leaves it alone does not keep a copy.
        keeps_generated = before.only_generated() == after.only_generated()
        if keeps_generated:
            before = before.without_generated()
            after = after.without_generated()

        def change(start: Annotations, end: Annotations) -> None:
            generated = (dataset.annotations if keeps_generated else end).only_generated()
            files_now = self._last_read.get(dataset.id)
            if files is not None and files_now is not None and files_now is not files:
                # The files have been read again, and after an export they hold the edit.
                end = replayed(dataset.annotations, files_now, (start, end), files)
            layers = generated.layers + end.without_generated().layers
            self._put_annotations(dataset, Annotations(layers))

        self._undo.do(title, partial(change, before, after), partial(change, after, before))

    def show_generated(self, layer: AnnotationLayer, dataset: ProjectDataset | None = None) -> None:
        """Replace a generated layer, by default of the current dataset. An empty one removes it."""
        dataset = dataset or self.current
        if dataset is None:
            return

        def put() -> None:
            annotations = dataset.annotations.with_generated(layer)
            if dataset is self.current:
                self._put_annotations(dataset, annotations)
            else:
                dataset.annotations = annotations
            self.generated.emit()

        if dataset is self.current:
            self.when_open(put)
        else:
            put()

    def remove(self, dataset: ProjectDataset) -> None:
        """Take a dataset out of the project. Its files, and the runs that used it, stay."""
        insert = partial(self._insert, dataset, self.every.index(dataset))
        self._undo.do("remove dataset", partial(self._remove, dataset, None), insert)

    def show(self, recording: Recording | None) -> None:
        if recording is not self.recording:
            self.recording = recording
            self.recording_changed.emit()

    def find(self, path: Path) -> Recording | None:
        recordings = self.corpus.recordings if self.corpus else ()
        return next((recording for recording in recordings if recording.path == path), None)

    def _put_annotations(self, dataset: ProjectDataset, annotations: Annotations) -> None:
        """Give a dataset new annotations, and tell the views.

        They are laid over the corpus that is in memory, so an edit is drawn without reading any
        file.
        """
        old = dataset.annotations
        cached = self._cache.pop((dataset.paths, reading_key(dataset)), None)
        # While the files are being read, the next edit must build on this one.
        opened = cached or (self.opened if dataset is self.current else DataSummary())
        files = opened.files
        corpus = opened.corpus
        edited = None
        if files:
            dataset.annotations = anchored(annotations, files)
        else:
            dataset.annotations = annotations
        if files is not None and corpus is not None:
            corpus = reannotated(files, corpus, old, dataset.annotations)
            if cached and (dataset.label is None or dataset.label in column_names(corpus)):
                edited = tasks.opened_corpus(files, corpus, dataset.label)
                edited = replace(edited, digest=cached.digest)
                self._cache[dataset.paths, reading_key(dataset)] = edited
            elif not cached:
                self.opened = replace(opened, corpus=corpus)
        if edited and opened is self.opened and self.job is None and edited.offers_same(opened):
            self.opened = edited
            self._show_same_recording()
        else:
            # The reading starts again, and what was to follow it, such as an alignment, still does.
            waiting = self._waiting if dataset is self.current else []
            self.choose(dataset)
            for callback in waiting:
                self.when_open(callback)
        self.annotations_changed.emit(dataset, changed_records(old, dataset.annotations))

    def _insert(self, dataset: ProjectDataset, index: int) -> None:
        self.every.insert(index, dataset)
        self.list_changed.emit()
        self.choose(dataset)

    def _remove(self, dataset: ProjectDataset, instead: ProjectDataset | None) -> None:
        self.every.remove(dataset)
        self.list_changed.emit()
        if dataset is self.current:
            self.choose(instead if instead in self.every else next(reversed(self.every), None))

    def _read(
        self,
        dataset: ProjectDataset,
        done: Callable[[DataSummary], object],
        failed: Callable[[str], object],
    ) -> None:
        self._stop_reading()
        job = self.job = Job(f"Opening {dataset.name}", tasks.open_data, replace(dataset))
        job.urgent = True

        def ended() -> None:
            self.job, waiting, self._waiting = None, self._waiting, []
            if job.state != "done":
                self.changed.emit()
                failed(job.error or "Reading was stopped.")
                self._messages.job_failed("data", job)
                return
            if job.result.files is not None:
                self._settle_edits(dataset, job.result.files)
                self._follow_label(dataset, job.result.files, job.result.label_choices)
            key = dataset.paths, reading_key(dataset)
            self._cache = dict([*self._cache.items()][1 - _MAX_CACHED :]) | {key: job.result}
            done(job.result)
            self._report(job.result)
            for callback in waiting:
                callback()

        job.on_end = ended
        self._messages.clear("data")
        self._queue.add(job)

    def _settle_edits(self, dataset: ProjectDataset, files: Corpus) -> None:
        """Bring the corrections and annotations up to date with the files that were just read."""
        dataset.options = corrections.anchored(dataset.options, files)
        dataset.settle(files)

    def _follow_label(self, dataset: ProjectDataset, files: Corpus, choices: Sequence[str]) -> None:
        """Give up a chosen label that the files no longer have under that name."""
        chosen = dataset.label
        if chosen is not None and chosen not in choices:
            dataset.label = name_as_read(files, chosen)
            if dataset.label is None:
                text = f"{dataset.name} no longer has the label “{chosen}”. Choose another."
                self._messages.say("label", text)

    def _stop_reading(self) -> None:
        if self.job is not None:
            self.job.on_end = lambda: None
            self.job.stop()
        self.job = None
        self._waiting = []
        self._withdraw = None

    def _reading_failed(self, cause: str) -> None:
        if self._withdraw is not None:
            self._withdraw()
        else:
            self._show(DataSummary(fault=cause))

    def _report(self, opened: DataSummary) -> None:
        problems = opened.corpus.problems if opened.corpus else ()
        if opened.fault:
            self._messages.fail("data", opened.fault)
        elif len(problems) == 1:
            self._messages.say("data", f"A file was left out. {problems[0].cause}")
        elif problems:
            text = f"{len(problems):,} files were left out, and are listed on the left."
            self._messages.say("data", f"{text} {problems[0].cause}")

    def _show(self, opened: DataSummary) -> None:
        self.opened = opened
        if self.current is not None and opened.files is not None:
            self._last_read[self.current.id] = opened.files
        self.changed.emit()
        self._show_same_recording()

    def _show_same_recording(self) -> None:
        same = self.find(self.recording.path) if self.recording else None
        self.show(same or (self.corpus.recordings[0] if self.corpus else None))
