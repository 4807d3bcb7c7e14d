"""The life of a window's project: opening, saving, relinking and recovery."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from phonotope.errors import InputError
from phonotope.store import links, recovery
from phonotope.store.project import SUFFIX, Project, open_project, save_project
from phonotope_app.state.events import Event
from phonotope_app.state.recent import remember_project

if TYPE_CHECKING:
    from phonotope_app.state.workspace import Workspace


class Document:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._saver = workspace, workspace.saver
        self._messages, self._data, self._runs = workspace.messages, workspace.data, workspace.runs
        self.project = Project()
        self._edits = self._saved_edits = 0
        self.changed, self.replaced, self.before_save = Event(), Event(), Event()
        self._runs.every = self.project.runs
        self._runs.edited.connect(self.edited)

    @property
    def unsaved(self) -> bool:
        worth = self.project.runs or self.project.path or self.project.own_files()
        recording = self._workspace.recorder.capture is not None
        return bool(self._edits != self._saved_edits and worth) or recording

    def new(self) -> None:
        self._adopt(Project())

    def open(self, path: Path) -> None:
        if self.project.path is not None and self.project.path.resolve() == path.resolve():
            self.new()
        self._saver.do(partial(open_project, path), self._adopt)

    def save(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        path = path if path.suffix.lower() == SUFFIX else path.with_name(path.name + SUFFIX)
        self._workspace.recorder.finish()
        self._note_state()
        project, edits = self.project, self._edits

        def saved(_: None) -> None:
            self._saved_edits = edits if project is self.project else self._saved_edits
            remember_project(path)
            self._messages.clear("project")
            self.changed()
            then()

        self._saver.do(partial(save_project, project, path), saved)

    def edited(self) -> None:
        self._edits += 1
        self._note_state()
        self._saver.do(partial(recovery.keep, self.project))
        self.changed()

    def follow_data(self) -> None:
        opened, project = (self._data.paths, self._data.options), self.project
        if self._data.paths and opened != (project.paths, project.options):
            project.paths, project.options = opened
            self.edited()

    def look_for_unsaved_work(self) -> None:
        self._saver.do(recovery.abandoned, self._offer_recovery)

    def _note_state(self) -> None:
        current, recording = self._runs.current, self._data.recording
        self.project.view |= {
            "run": current and current.id,
            "label": self._data.label,
            "settings": {k: v for k, v in self._workspace.settings.items() if k != "start"},
            "recording": recording and recording.name,
        }
        self.before_save()

    def _adopt(self, project: Project, *, unsaved: bool = False) -> None:
        self._workspace.recorder.finish()
        self._workspace.output.stop()
        old, self.project, view = self.project, project, project.view
        self._saver.do(old.close)
        self._edits, self._saved_edits = int(unsaved), 0
        for topic in [each for each in self._messages.shown if not each.startswith("recover")]:
            self._messages.clear(topic)
        self._data.close()
        current = next((run for run in project.runs if run.id == view.get("run")), None)
        self._runs.reset(project.runs, current or (project.runs[-1] if project.runs else None))
        self.replaced()
        self.changed()
        if project.path is not None:
            remember_project(project.path)
        if project.notes:
            self._messages.say("project", " ".join(project.notes))
        self._check_links(project)
        if isinstance(view.get("settings"), dict) and "method" in view["settings"]:
            self._workspace.set_settings(view["settings"])

    def _check_links(self, project: Project) -> None:
        self._saver.do(partial(links.broken_links, project), partial(self._reopen, project))

    def _reopen(self, project: Project, broken: list[links.BrokenLink]) -> None:
        def show_recording() -> None:
            for each in self._data.corpus.recordings if self._data.corpus else ():
                if each.name == project.view.get("recording"):
                    self._data.show(each)

        if project is not self.project:
            return
        missing = {link.path for link in broken if not link.changed}
        if project.paths and not missing.intersection(project.paths):
            label = project.view.get("label")
            self._data.open(project.paths, project.options, label, show_recording)
        if broken:
            text = f"{broken[0].message} The models are whole; to hear them, show where it is now."
            self._messages.say("links", text, **{"Relink…": partial(self._relink, broken[0].path)})

    def _relink(self, old: str) -> None:
        project = self.project

        def linked(same: bool) -> None:
            if not same:
                text = "That data differs from what the runs were trained on."
                self._messages.say("project", text)
            self.edited()
            self._runs.choose(self._runs.current)
            self._check_links(project)

        if new := self._workspace.choose_path(not Path(old).suffix):
            self._saver.do(partial(links.relink, project, old, new), linked)

    def _offer_recovery(self, found: list[recovery.Abandoned]) -> None:
        def recover(work: recovery.Abandoned) -> None:
            if self.unsaved:
                self._offer_recovery([work])
                raise InputError("Save this window's work first, or start a new project.")
            self._saver.do(partial(recovery.recover, work), partial(self._adopt, unsaved=True))

        for work in found[:3]:
            self._messages.say(
                f"recover {work.folder}",
                f"Phonotope ended without saving {work.description}.",
                Recover=partial(recover, work),
                Discard=partial(self._saver.do, partial(recovery.discard, work)),
            )
