"""The project's datasets, and the current one, which the views show and the next run uses."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from psygnal import Signal

from phonotope.data.corpus import anchors, annotations, corrections
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.data.rows.columns import column_names
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.store.project import Project
from phonotope.store.records import ProjectDataset
from phonotope_app.state import tasks
from phonotope_app.state.messages import Messages
from phonotope_app.state.tasks import Opened
from phonotope_app.state.undo import UndoStack

Filter = Literal["speakers", "classes"]
FILTERS: tuple[Filter, ...] = ("speakers", "classes")

Layers = anchors.Layers

_MAX_CACHED = 8
_LEFT_OUT = "left_out"


def reading_key(dataset: ProjectDataset) -> str:
    """Differs whenever the dataset's paths, options or label do."""
    text = json.dumps([dataset.paths, annotations.digest(dataset.options), dataset.label])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _layers(dataset: ProjectDataset) -> Layers:
    return list(dataset.options.get(annotations.OPTION) or ())


def _split(layers: Layers) -> tuple[Layers, Layers]:
    """The generated layers, and the others."""
    generated = [each for each in layers if each["origin"] == "generated"]
    return generated, [each for each in layers if each["origin"] != "generated"]


class Data:
    """Files are read in a worker. Every change to a dataset goes through the undo stack."""

    changed = Signal()
    """Another dataset is current, or the current one has been edited or read."""
    list_changed = Signal()
    generated = Signal()
    """A model's tier was brought up to date, which changes the project but is no step to undo."""
    reloading = Signal(ProjectDataset)
    """Its files are being read again, and are from now on wanted as they are."""
    extended = Signal(ProjectDataset)
    """It is being read with a further folder."""
    filters_changed = Signal()
    recording_changed = Signal()

    def __init__(self, project: Project, queue: Queue, messages: Messages, undo: UndoStack) -> None:
        self._project, self._queue, self._messages, self._undo = project, queue, messages, undo
        self.current: ProjectDataset | None = None
        self.opened = Opened()
        """What was found in the current dataset's files; empty until they have been read."""
        self.recording: Recording | None = None
        """The one in the strip."""
        self.job: Job | None = None
        """The reading in progress."""
        self.revision = 0
        """Counts the times that files were read again, after which no view may reuse its data."""
        self._left_out: dict[tuple[str, Filter], frozenset[str]] = {}
        self._cache: dict[tuple[tuple[str, ...], str], Opened] = {}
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
    def label(self) -> str | None:
        return self.current.label if self.current else None

    @property
    def corpus(self) -> Corpus | None:
        return self.opened.corpus

    def opened_of(self, dataset: ProjectDataset) -> Opened | None:
        """What its files hold, if they have been read lately."""
        return self._cache.get((dataset.paths, reading_key(dataset)))

    def with_paths(self, paths: Sequence[str]) -> ProjectDataset | None:
        return next((each for each in self.every if each.paths == tuple(paths)), None)

    def reset(self, project: Project) -> None:
        self._project, self._cache = project, {}
        self._left_out = {
            (dataset, kind): frozenset(names)
            for dataset, kind, names in project.view.get(_LEFT_OUT, ())
        }
        self.revision += 1
        self.list_changed.emit()
        self.choose(None)

    def choose(self, dataset: ProjectDataset | None) -> None:
        """Make a dataset current at once. Its files are read if they have not been."""
        self._abandon()
        if dataset is not self.current:
            self._messages.clear("data")
            self.current, self.opened = dataset, Opened()
        if dataset is None or (opened := self.opened_of(dataset)):
            self._show(opened if dataset and opened else Opened())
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
    ) -> None:
        """Add a dataset once its files have been read, and call `then`.

        Paths that the project already has are read again, with the choices made for them, unless
        other `options` are given.
        """
        dataset = self._project.new_dataset(paths, options, label)
        alike = (each for each in self.every if reading_key(each) == reading_key(dataset))
        known = self.with_paths(paths) if options is None else next(alike, None)
        if known is not None:
            self.read_again(known)
            self.when_open(then)
            return
        if name and all(each.name != name for each in self.every):
            dataset.name = name

        def add(_: Opened) -> None:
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
        if (dataset := self.current) is not None:
            self.edit(title, dataset, **fields)
            self._withdraw = self._undo.withdrawal_of_latest() if self.job else None

    def add_folder(self, folder: str, dataset: ProjectDataset | None = None) -> None:
        """Join a folder to a dataset, by default the current one, keeping the user's work on it."""
        dataset = dataset or self.current
        assert dataset is not None
        before = reading_key(dataset)
        target = "phonotope.data.joining:joined_options"
        call = tasks.reporting, target, dataset.paths, dataset.options, [folder]
        job = Job(f"Adding {Path(folder).name}", *call)

        def ended() -> None:
            self._messages.job_failed("data", job)
            if job.state != "done" or dataset not in self.every:
                return
            self.choose(dataset)
            if reading_key(dataset) == before:
                # The folders' names may become classes, which must not displace the user's tier.
                files, corpus = self.opened.files, self.corpus
                own_tier = corpus.label if files and corpus and files.label is None else None
                paths, label = (*dataset.paths, folder), dataset.label or own_tier
                self.opened = Opened()  # No edit may be stored under a recording's former name.
                self.correct("add folder", paths=paths, options=job.result, label=label)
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

    def annotate(self, title: str, layers: Layers) -> None:
        """Replace the current dataset's annotation layers. Earlier runs keep theirs."""
        dataset = self.current
        assert dataset is not None
        if self.opened.files is not None:
            layers = anchors.anchored(layers, self.opened.files)
        (old_generated, old), (new_generated, new) = _split(_layers(dataset)), _split(layers)
        # The undo stack must not hold on to a large generated layer with every answer.
        generated_layers: Sequence[Layers | None] = (
            (None, None) if old_generated == new_generated else (new_generated, old_generated)
        )

        def put(generated: Layers | None, edited: Layers) -> None:
            under = _split(_layers(dataset))[0] if generated is None else generated
            self._put_layers(dataset, [*under, *edited])

        self._undo.do(
            title, partial(put, generated_layers[0], new), partial(put, generated_layers[1], old)
        )

    def show_generated(
        self, layer: Mapping[str, Any], dataset: ProjectDataset | None = None
    ) -> None:
        """Replace a generated layer, by default of the current dataset. An empty one removes it."""
        if (dataset := dataset or self.current) is None:
            return

        def put() -> None:
            options = annotations.with_generated(dataset.options, layer)
            if dataset is self.current:
                self._put_layers(dataset, options[annotations.OPTION])
            else:
                dataset.options = options
            self.generated.emit()

        if dataset is self.current:
            self.when_open(put)
        else:
            put()

    def remove(self, dataset: ProjectDataset) -> None:
        """Its files, and the runs that used it, stay."""
        insert = partial(self._insert, dataset, self.every.index(dataset))
        self._undo.do("remove dataset", partial(self._remove, dataset, None), insert)

    def left_out(self, kind: Filter) -> frozenset[str]:
        """The speakers or classes that the next run is not to use."""
        names = self._left_out.get((self.current.id, kind)) if self.current else None
        return (names or frozenset()).intersection(getattr(self.opened, kind))

    def leave_out(self, kind: Filter, names: frozenset[str]) -> None:
        assert self.current is not None
        values = {"_left_out": self._left_out | {(self.current.id, kind): names}}
        self._undo.assign(f"choice of {kind}", self, values, self.filters_changed.emit)

    def stored_view(self) -> dict[str, Any]:
        """What `reset` reads from a project's view: the speakers and classes left out of each."""
        return {
            _LEFT_OUT: [[*key, sorted(names)] for key, names in self._left_out.items() if names]
        }

    def filters(self) -> dict[str, Any]:
        """The fields of a RunSpec that leave those out."""
        return {
            kind: tuple(each for each in getattr(self.opened, kind) if each not in unwanted)
            for kind in FILTERS
            if (unwanted := self.left_out(kind))
        }

    def show_filters(self, kept: Mapping[str, Sequence[str] | None]) -> None:
        """The inverse of `filters`. It shows earlier choices, so it is no change to be undone."""
        for kind in FILTERS if self.current else ():
            assert self.current is not None
            every = frozenset(getattr(self.opened, kind))
            names = every - set(kept.get(kind) or every)
            self._left_out = self._left_out | {(self.current.id, kind): names}
        self.filters_changed.emit()

    def show(self, recording: Recording | None) -> None:
        if recording is not self.recording:
            self.recording = recording
            self.recording_changed.emit()

    def find(self, path: Path) -> Recording | None:
        recordings = self.corpus.recordings if self.corpus else ()
        return next((each for each in recordings if each.path == path), None)

    def _put_layers(self, dataset: ProjectDataset, layers: Layers) -> None:
        """The files are not read again, so that an edit is drawn at once."""
        old, opened = dataset.options, self._cache.pop((dataset.paths, reading_key(dataset)), None)
        if opened is not None and opened.files is not None:
            # Layers from the undo stack may be older than a change to the files.
            layers = anchors.anchored(layers, opened.files)
        dataset.options = annotations.without_layers(old) | (
            {annotations.OPTION: list(layers)} if layers else {}
        )
        if opened is not None and opened.files is not None and opened.corpus is not None:
            corpus = annotations.reannotated(opened.files, opened.corpus, old, dataset.options)
            if dataset.label is None or dataset.label in column_names(corpus):
                edited = tasks.opened_corpus(opened.files, corpus, dataset.label)
                self._cache[dataset.paths, reading_key(dataset)] = replace(
                    edited, digest=opened.digest
                )
        elif dataset is self.current and self.opened.files and self.opened.corpus:
            # The files are being read, and meanwhile the next edit must build on this one.
            files, earlier = self.opened.files, self.opened.corpus
            corpus = annotations.reannotated(files, earlier, old, dataset.options)
            self.opened = replace(self.opened, corpus=corpus)
        self.choose(dataset)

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
        done: Callable[[Opened], object],
        failed: Callable[[str], object],
    ) -> None:
        self._abandon()
        arguments = dataset.paths, dataset.options, dataset.label
        job = self.job = Job(f"Opening {dataset.name}", tasks.open_data, *arguments)
        job.urgent = True

        def ended() -> None:
            self.job, waiting, self._waiting = None, self._waiting, []
            if job.state != "done":
                self.changed.emit()
                failed(job.error or "Reading was stopped.")
                self._messages.job_failed("data", job)
                return
            if job.result.files is not None:
                self._anchor(dataset, job.result.files)
            key = dataset.paths, reading_key(dataset)
            self._cache = dict([*self._cache.items()][1 - _MAX_CACHED :]) | {key: job.result}
            done(job.result)
            self._report(job.result)
            for each in waiting:
                each()

        job.on_end = ended
        self._messages.clear("data")
        self._queue.add(job)

    def _anchor(self, dataset: ProjectDataset, files: Corpus) -> None:
        """Store layers and corrections under the names that the reading found for their sound."""
        dataset.options = corrections.anchored(dataset.options, files)
        layers = anchors.anchored(old := _layers(dataset), files)
        layers = anchors.settled(layers, anchors.outdated(layers, files)[1], files)
        if any(before is not after for before, after in zip(old, layers, strict=True)):
            dataset.options = dataset.options | {annotations.OPTION: layers}

    def _abandon(self) -> None:
        if self.job is not None:
            self.job.on_end = lambda: None
            self.job.stop()
        self.job, self._waiting, self._withdraw = None, [], None

    def _reading_failed(self, cause: str) -> None:
        if self._withdraw is not None:
            self._withdraw()
        else:
            self._show(Opened(fault=cause))

    def _report(self, opened: Opened) -> None:
        problems = opened.corpus.problems if opened.corpus else ()
        if opened.fault:
            self._messages.fail("data", opened.fault)
        elif len(problems) == 1:
            self._messages.say("data", f"A file was left out. {problems[0].cause}")
        elif problems:
            text = f"{len(problems):,} files were left out, and are listed on the left."
            self._messages.say("data", f"{text} {problems[0].cause}")

    def _show(self, opened: Opened) -> None:
        self.opened = opened
        self.changed.emit()
        same = self.find(self.recording.path) if self.recording else None
        self.show(same or (opened.corpus.recordings[0] if opened.corpus else None))
