"""The project file of a window: opening, saving and recovery after a crash."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from psygnal import Signal

from phonotope.errors import InputError
from phonotope.store import recovery
from phonotope.store.project import Project, open_project, save_project
from phonotope_app.state.messages import Messages
from phonotope_app.state.recent import remember_project
from phonotope_app.state.saver import ProjectSaver

_MAX_RECOVERIES_OFFERED = 3


class Document:
    changed = Signal()
    """The project's path has changed, or whether it has unsaved work."""
    about_to_save = Signal()
    """Listeners put their state into `project.view`."""
    about_to_replace = Signal()
    replaced = Signal()

    def __init__(self, saver: ProjectSaver, messages: Messages) -> None:
        self._saver, self._messages = saver, messages
        self.project = Project()
        self._edits = self._saved_edits = 0
        self._next_recovery_write = math.inf
        """When the working folder is next to be brought up to date."""

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose work. Merely opening data does not count as work."""
        project = self.project
        if self._edits == self._saved_edits:
            return False
        results = project.runs or project.sweeps or project.comparisons
        choices = any(dataset.options or dataset.annotations for dataset in project.datasets)
        return bool(results or choices or project.path or project.embedded_files())

    def new(self) -> None:
        self._adopt(Project())

    def open(self, path: Path) -> None:
        if self.project.path is not None and self.project.path.resolve() == path.resolve():
            self.new()
        self._saver.do(partial(open_project, path), self._adopt)

    def save(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """Write the project on the saver's thread, and call `then` if that succeeds."""
        self.about_to_save.emit()
        project, edits = self.project, self._edits

        def saved(_: None) -> None:
            if project is self.project:
                self._saved_edits = edits
            remember_project(path)
            self._messages.clear("project")
            self._messages.confirm(f"Saved {path.name}.")
            self.changed.emit()
            then()

        self._saver.do(partial(save_project, project, path), saved)

    def edited(self) -> None:
        """Note a change to the project, which is then unsaved and due to be kept for recovery."""
        self._edits += 1
        self._next_recovery_write = 0
        self.changed.emit()

    def keep_for_recovery(self) -> None:
        """Write the latest edits to the working folder. A burst of them costs one write."""

        def kept(all_of_it: bool) -> None:
            if not all_of_it:
                later = time.monotonic() + recovery.GENERATED_LAYER_SECONDS
                self._next_recovery_write = min(self._next_recovery_write, later)

        if time.monotonic() >= self._next_recovery_write and self._saver.idle:
            self._next_recovery_write = math.inf
            self.about_to_save.emit()
            self._saver.do(partial(recovery.keep, self.project), kept)

    def look_for_unsaved_work(self) -> None:
        self._saver.do(recovery.abandoned, self._offer_recovery)

    def _adopt(self, project: Project, *, unsaved: bool = False) -> None:
        """Make this project the window's, in place of the current one."""
        self.about_to_replace.emit()
        old = self.project
        self.project = project
        self._saver.do(old.close)
        self._edits = int(unsaved)
        self._saved_edits = 0
        self._next_recovery_write = math.inf
        for topic in [topic for topic in self._messages.shown if not topic.startswith("recover")]:
            self._messages.clear(topic)
        self.replaced.emit()
        self.changed.emit()
        if project.path is not None:
            remember_project(project.path)
        if project.notes:
            self._messages.say("project", " ".join(project.notes))

    def _offer_recovery(self, abandoned: list[recovery.Abandoned]) -> None:
        def recover(work: recovery.Abandoned) -> None:
            if self.unsaved:
                self._offer_recovery([work])
                raise InputError("Save this window's work first, or start a new project.")
            self._saver.do(partial(recovery.recover, work), partial(self._adopt, unsaved=True))

        for work in abandoned[:_MAX_RECOVERIES_OFFERED]:
            self._messages.say(
                f"recover {work.folder}",
                f"Phonotope ended without saving {work.description}.",
                Recover=partial(recover, work),
                Discard=partial(self._saver.do, partial(recovery.discard, work)),
            )
