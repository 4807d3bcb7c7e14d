"""The commands that open, save and export, with their dialogs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from phonotope.data.sources import resolve, suffixes
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.store.export import exporters
from phonotope.store.project import SUFFIX, Project
from phonotope.store.run import Run
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import ask_save_path

_Button = QMessageBox.StandardButton


class Files:
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        self._workspace, self._parent = workspace, parent
        workspace.choose_path = self._choose

    def open(self, paths: Sequence[str]) -> None:
        if projects := [path for path in paths if path.lower().endswith(SUFFIX)]:
            self.when_safe(lambda: self._workspace.document.open(resolve(projects[0])))
        elif paths:
            self._workspace.open(paths)

    def open_files(self) -> None:
        known = [SUFFIX, ".npz", *suffixes("audio", "corpus", "table", "model")]
        patterns = " ".join(f"*{form}" for each in known for form in (each, each.upper()))
        kinds = f"Recordings, tables, models and projects ({patterns});;All files (*)"
        hidden = QFileDialog.Option.HideNameFilterDetails
        self.open(QFileDialog.getOpenFileNames(self._parent, "Open", "", kinds, options=hidden)[0])

    def open_folder(self) -> None:
        if folder := self._choose(True):
            self.open([folder])

    def new(self) -> None:
        self.when_safe(self._workspace.document.new)

    def save(self, then: Callable[[], object] = lambda: None, *, elsewhere: bool = False) -> None:
        path = self._workspace.project.path
        if path is None or elsewhere:
            path = ask_save_path(
                self._parent, str(path or "project"), {SUFFIX: "Phonotope project"}
            )
        if path is not None:
            self._workspace.document.save(path, then)

    def when_safe(self, then: Callable[[], object]) -> None:
        """Call `then`, once unsaved work is saved or given up."""
        answer = _Button.Discard
        if self._workspace.document.unsaved:
            running = " Runs that are still training will be lost." * bool(
                self._workspace.queue.jobs
            )
            buttons = _Button.Save | _Button.Discard | _Button.Cancel
            box = QMessageBox(
                QMessageBox.Icon.Question,
                "Phonotope",
                f"Save the project first?{running}",
                buttons,
                self._parent,
            )
            box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            answer = _Button(box.exec())
        if answer == _Button.Save:
            self.save(then)
        elif answer == _Button.Discard:
            then()

    def export_model(self) -> None:
        run, model = self._finished()
        if path := self._ask(run, "model"):
            self._write(Job("The export", tasks.export_model, model, path, self._inputs(run)), path)

    def export_answers(self) -> None:
        """For the recording in the strip as a TextGrid; otherwise for all of the data."""
        (run, model), data = self._finished(), self._workspace.data
        if not data.paths:
            raise InputError("Open the recordings or the table to label first.")
        if path := self._ask(run, "analyses"):
            sources = {each: resolve(each) for each in data.paths}
            if data.corpus is not None and data.recording is not None:
                one = path.suffix.lower() == ".textgrid"
                sources = {
                    r.name: r.path for r in ([data.recording] if one else data.corpus.recordings)
                }
            self._write(
                Job("The export", tasks.export_answers, model, sources, path, self._inputs(run)),
                path,
            )

    def copy(self, write: Callable[[RunSpec, Project], str]) -> None:
        if not (run := self.current()).spec.paths:
            raise InputError(f"{run.name} was opened without its data, so it cannot be repeated.")
        QGuiApplication.clipboard().setText(write(run.spec, self._workspace.project))

    def current(self) -> Run:
        if (run := self._workspace.runs.current) is None:
            raise InputError("There is no run yet. Press Train first.")
        return run

    def _finished(self) -> tuple[Run, Model]:
        if (run := self.current()).model is None:
            raise InputError(f"{run.name} has no model yet.")
        return run, run.model

    def _inputs(self, run: Run) -> list[Path]:
        return [resolve(path) for path in (*run.spec.paths, *self._workspace.data.paths)]

    def _ask(self, run: Run, writes: str) -> Path | None:
        kinds = {
            e.suffixes[0].replace(".textgrid", ".TextGrid"): e.title for e in exporters(writes)
        }
        name = "".join(each if each.isalnum() else "-" for each in run.name)
        return ask_save_path(self._parent, name, kinds)

    def _write(self, job: Job, path: Path) -> None:
        self._workspace.run_job(
            job, lambda _: self._workspace.messages.say("job", f"Saved {path}.")
        )

    def _choose(self, folder: bool) -> str:
        if folder:
            return QFileDialog.getExistingDirectory(self._parent, "Choose a folder")
        return QFileDialog.getOpenFileName(self._parent, "Choose a file")[0]
