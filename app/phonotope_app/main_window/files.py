"""The commands that open, save and export, with their dialogs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QFileOpenEvent, QGuiApplication
from PySide6.QtWidgets import QWidget

from phonotope.base.readers import suffixes
from phonotope.data.sources import resolve
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.spec import RunSpec
from phonotope.store.export import exporters, find_exporter, holds_units
from phonotope.store.project import SUFFIX, Project
from phonotope.store.run import Run
from phonotope_app.charts.views.chart import ChartView
from phonotope_app.state import exports
from phonotope_app.state.opening import open_paths
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.dialogs import (
    Button,
    ask,
    ask_open_path,
    ask_open_paths,
    ask_path_and_kind,
    ask_save_path,
    may_write,
    show_code,
)
from phonotope_app.widgets.table import SortableTable

_DEDUPE = (
    "Write each run of one unit once?\n\nLanguage models are usually trained on such units. "
    "HuBERT's training targets need a unit for every frame."
)


class _TableExport(NamedTuple):
    """One kind of table that can be exported."""

    title: str
    suffix: str
    name: str
    """The file name that the dialog suggests."""
    write: Callable[[Path], object]


class Files:
    def __init__(
        self, workspace: Workspace, parent: QWidget, front_page: Callable[[], Any]
    ) -> None:
        self._workspace, self._parent, self._front_page = workspace, parent, front_page

    def open(self, paths: Sequence[str]) -> None:
        if projects := [path for path in paths if path.lower().endswith(SUFFIX)]:
            self.when_safe(lambda: self._workspace.document.open(resolve(projects[0])))
        elif paths:
            open_paths(self._workspace, paths)

    def open_files(self) -> None:
        self.open(ask_open_paths(self._parent, SUFFIX, ".npz", *suffixes("model")))

    def open_folder(self) -> None:
        if folder := ask_open_path(self._parent, True):
            self.open([folder])

    def extend_dataset(self) -> None:
        data = self._workspace.data
        if (folder := ask_open_path(self._parent, True)) and str(resolve(folder)) not in data.paths:
            data.add_folder(str(resolve(folder)))

    def new(self) -> None:
        self.when_safe(self._workspace.document.new)

    def save(self, then: Callable[[], object] = lambda: None, *, elsewhere: bool = False) -> None:
        path = self._workspace.project.path
        if path is None or elsewhere:
            path = ask_save_path(
                self._parent, str(path or "project"), {SUFFIX: "Phonotope project"}
            )
        if path is not None:
            self._workspace.recorder.finish()
            self._workspace.document.save(path, then)

    def when_safe(self, then: Callable[[], object]) -> None:
        """Call `then`, once unsaved work is saved or given up."""
        answer = Button.Discard
        if self._workspace.unsaved:
            question = "Save the project first?"
            if self._workspace.queue.jobs:
                question += " Runs that are still training will be lost."
            answer = ask(
                self._parent, question, Button.Save | Button.Discard | Button.Cancel, Button.Save
            )
        if answer == Button.Save:
            self.save(then)
        elif answer == Button.Discard:
            then()

    def export_model(self) -> None:
        run = self._run()
        assert run.model is not None
        kinds = {title: suffix for suffix, title in _kinds("model").items()}
        of_audio = {}
        if run.model.features is not None and run.model.row_settings.per != "segment":
            of_audio = {title: suffix for suffix, title in _kinds("model_of_audio").items()}
        # Phonotope's own format stays first. A typed ".onnx" gets the first kind that fits it.
        kinds = dict([next(iter(kinds.items())), *of_audio.items()]) | kinds
        answer = ask_path_and_kind(self._parent, _file_name(run), kinds)
        if answer is None:
            return
        path, title = answer
        if title in of_audio:
            self._export_model_of_audio(run, path)
            return
        companion = find_exporter("model", path).companion
        with_rows = bool(companion and run.spec.paths)
        if not with_rows or may_write(self._parent, path.with_suffix(companion)):
            spec = run.spec if with_rows else None
            self._write(path, exports.export_model, run.model, spec, path, self._inputs(run))

    def _export_model_of_audio(self, run: Run, path: Path) -> None:
        assert run.model is not None and run.model.features is not None
        features = run.model.features

        def done(_: None) -> None:
            text = f"Saved {path.name}. These lines use it, without Phonotope:"
            show_code(self._parent, text, exports.onnx_script(path, features.build().rate))

        call = exports.export_model_of_audio, run.model, path, self._inputs(run)
        job = Job(f"Saving {path.name}", *call)
        self._workspace.with_weights(features, lambda: self._workspace.run_job(job, done))

    @property
    def has_answers(self) -> bool:
        """Whether there is a model, and data to apply it to."""
        workspace = self._workspace
        if workspace.model is None:
            return False
        return bool(workspace.other_dataset or self._run().spec.paths)

    def export_table(self, preferred: str = "") -> None:
        """The dialog's file types are the tables on offer. Those named `preferred` come first."""
        tables = sorted(self._tables(), key=lambda table: not table.title.startswith(preferred))
        if not tables:
            raise InputError("Open recordings or a table first.")
        kinds = {table.title: table.suffix for table in tables}
        answer = ask_path_and_kind(self._parent, tables[0].name, kinds)
        if answer is not None:
            path, title = answer
            next(table for table in tables if table.title == title).write(path)

    def _tables(self) -> list[_TableExport]:
        tables = []
        page = None if self._workspace.layout.on_start_page else self._front_page()
        if page is not None and getattr(page, "has_rows", False):
            tables.append(_TableExport("Rows as they are listed", ".csv", "rows", page.export_to))
        for widget in page.findChildren(SortableTable) if page else ():
            if widget.isVisible() and widget.rowCount():
                title, write = widget.accessibleName(), partial(self._write_cells, widget.values)
                tables.append(_TableExport(title, ".csv", title.lower().replace(" ", "-"), write))
        if isinstance(page, ChartView) and page.scene.table:
            title, lines = page.drawn.title, page.scene.table
            write = partial(self._write_cells, lambda: lines)
            name = title.lower().replace(" ", "-")
            tables.append(_TableExport(f"{title}: its numbers", ".csv", name, write))
        if self.has_answers:
            run = self._run()
            kinds = dict(sorted(_kinds("analyses").items(), key=lambda kind: kind[0] != ".csv"))
            if run.model is not None and run.model.answer == "units":
                kinds |= _kinds("units")
            name = f"{_file_name(run)}-answers"
            for suffix, title in kinds.items():
                tables.append(_TableExport(f"Answers: {title}", suffix, name, self._write_answers))
        if self._workspace.data.current is not None:
            tables.append(
                _TableExport("Features of every row", ".csv", "features", self._write_features)
            )
        return tables

    def _write_cells(self, lines: Callable[[], Sequence[Sequence[Any]]], path: Path) -> None:
        self._write(path, exports.export_cells, lines(), path, self._inputs())

    def _write_answers(self, path: Path) -> None:
        """For every row of the data that the views show, read with the same options."""
        run, shown_run = self._run(), self._workspace.shown_run()
        assert shown_run is not None
        companion = holds_units(path) and find_exporter("units", path).companion
        if companion and not may_write(self._parent, path.with_suffix(companion)):
            return
        answer = Button.No
        if holds_units(path):
            answer = ask(self._parent, _DEDUPE, Button.Yes | Button.No | Button.Cancel, Button.No)
        if answer != Button.Cancel:
            recording, scores = self._workspace.data.recording, self._workspace.scores()
            mapping = scores.label_mapping if scores else {}
            call = run.model, shown_run.spec, mapping, recording and recording.path, path
            write = partial(exports.export_answers, dedupe=answer == Button.Yes)
            self._write(path, write, *call, self._inputs(run))

    def _write_features(self, path: Path) -> None:
        """The rows that the next run would learn from."""
        spec = self._workspace.spec()
        features = spec.chosen_features() if self._workspace.data.corpus else None
        if features is not None:
            spec = replace(spec, features=features.name, feature_settings=features.settings)
        call = exports.export_features, replace(spec, preset=None), path, self._inputs()
        self._workspace.with_weights(features, lambda: self._write(path, *call))

    def copy(self, write: Callable[[RunSpec, Project], str]) -> None:
        QGuiApplication.clipboard().setText(write(self._run().spec, self._workspace.project))
        self._workspace.messages.confirm("Copied to the clipboard.")

    def _run(self) -> Run:
        assert self._workspace.runs.current is not None
        return self._workspace.runs.current

    def _inputs(self, run: Run | None = None) -> list[Path]:
        """The project's data, which no export may replace."""
        every = [path for dataset in self._workspace.data.every for path in dataset.paths]
        return [resolve(path) for path in (*every, *(run.spec.paths if run else ()))]

    def _write(self, path: Path, work: Callable[..., list[str]], *arguments: object) -> None:
        def done(notes: list[str]) -> None:
            self._workspace.messages.confirm(f"Saved {path}.")
            if notes:
                self._workspace.messages.say("job", " ".join(notes))

        self._workspace.run_job(Job(f"Saving {path.name}", work, *arguments), done)


class FileOpener(QObject):
    """An event filter for macOS, which hands over a double-clicked file as an event."""

    def __init__(self, files: Files, parent: QObject) -> None:
        super().__init__(parent)
        self._files = files

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Cocoa also reports the command line's arguments, which have been dealt with.
        if isinstance(event, QFileOpenEvent) and event.file().lower().endswith(SUFFIX):
            self._files.open([event.file()])
            return True
        return False


def _kinds(writes: str) -> dict[str, str]:
    """The exporters' titles by suffix. Of two that write the same pair of files, the first."""
    kinds: dict[str, str] = {}
    for exporter in exporters(writes):
        if exporter.companion not in kinds:
            kinds[exporter.suffixes[0].replace(".textgrid", ".TextGrid")] = exporter.title
    return kinds


def _file_name(run: Run) -> str:
    return (
        "-".join("".join(letter if letter.isalnum() else " " for letter in run.name).split())
        or "run"
    )
