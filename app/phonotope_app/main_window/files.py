"""The commands that open, save and export, with their dialogs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QFileOpenEvent, QGuiApplication
from PySide6.QtWidgets import QWidget

from phonotope.base.readers import suffixes
from phonotope.data.sources import resolve
from phonotope.jobs.job import Job
from phonotope.spec import RunSpec
from phonotope.store.export import exporters, find_exporter, holds_units
from phonotope.store.project import SUFFIX, Project
from phonotope.store.run import Run
from phonotope_app.state import exports
from phonotope_app.state.opening import open_paths
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.dialogs import (
    Button,
    ask,
    ask_open_path,
    ask_open_paths,
    ask_save_path,
    may_write,
)

_DEDUPE = (
    "Write each run of one unit once?\n\nLanguage models are usually trained on such units. "
    "HuBERT's training targets need a unit for every frame."
)


class Files:
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        self._workspace, self._parent = workspace, parent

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
        if (path := ask_save_path(self._parent, _file_name(run), _kinds("model"))) is None:
            return
        companion = find_exporter("model", path).companion
        with_rows = bool(companion and run.spec.paths)
        if not with_rows or may_write(self._parent, path.with_suffix(companion)):
            spec = run.spec if with_rows else None
            self._write(path, exports.export_model, run.model, spec, path, self._inputs(run))

    def export_answers(self) -> None:
        """For every row of the data that the views show, read with the same options."""
        run, context = self._run(), self._workspace.context()
        assert context is not None
        kinds = dict(sorted(_kinds("analyses").items(), key=lambda kind: kind[0] != ".csv"))
        if run.model is not None and run.model.answer == "units":
            kinds |= _kinds("units")
        path = ask_save_path(self._parent, f"{_file_name(run)}-answers", kinds)
        companion = path and holds_units(path) and find_exporter("units", path).companion
        if not path or (companion and not may_write(self._parent, path.with_suffix(companion))):
            return
        answer = Button.No
        if holds_units(path):
            answer = ask(self._parent, _DEDUPE, Button.Yes | Button.No | Button.Cancel, Button.No)
        if answer != Button.Cancel:
            recording, scores = self._workspace.data.recording, self._workspace.scores()
            mapping = scores.label_mapping if scores else {}
            call = run.model, context.spec, mapping, recording and recording.path, path
            write = partial(exports.export_answers, dedupe=answer == Button.Yes)
            self._write(path, write, *call, self._inputs(run))

    def export_features(self) -> None:
        """The rows that the next run would learn from."""
        spec = self._workspace.spec()
        features = spec.chosen_features() if self._workspace.data.corpus else None
        if features is not None:
            spec = replace(spec, features=features.name, feature_settings=features.settings)
        if path := ask_save_path(self._parent, "features", {".csv": "Table of features"}):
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
    return {e.suffixes[0].replace(".textgrid", ".TextGrid"): e.title for e in exporters(writes)}


def _file_name(run: Run) -> str:
    return "-".join("".join(each if each.isalnum() else " " for each in run.name).split()) or "run"
